package link

import "testing"

func FuzzUnpack(f *testing.F) {
	packed := (&Order{Job: &Assignment{Peers: []string{"a:1", "b:1"}}}).Pack()
	f.Add([]byte(packed))
	f.Add([]byte(packed[:len(packed)/2]))
	f.Add([]byte{0})
	f.Fuzz(func(t *testing.T, data []byte) {
		o := Order{Packed: data}
		if err := o.Unpack(); err == nil && o.Packed != nil || err != nil && (o.Job != nil || o.Step != nil) {
			t.Errorf("half unpacked: %v, %+v", err, o)
		}
	})
}
