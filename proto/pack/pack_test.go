package pack

import (
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"gangway/proto"
)

type part struct {
	Text   string
	Digest [4]byte
	Flags  []bool
}

type record struct {
	Small  int8
	Large  int64
	Bits   uint64
	Ratio  float64
	Part   part
	Parts  []*part
	Number *int
	Counts map[string]part
}

// emptied makes empty slices nil, as unpacking does.
func (r *record) emptied() *record {
	empty := func(p *part) {
		if p != nil && len(p.Flags) == 0 {
			p.Flags = nil
		}
	}
	empty(&r.Part)
	for _, p := range r.Parts {
		empty(p)
	}
	for k, p := range r.Counts {
		empty(&p)
		r.Counts[k] = p
	}
	if len(r.Parts) == 0 {
		r.Parts = nil
	}
	return r
}

func TestEveryValueComesBack(t *testing.T) {
	codec := For[record]()
	comesBack := func(want record) bool {
		var got record
		codec.Unpack(codec.Pack(&want), &got)
		return reflect.DeepEqual(&got, want.emptied())
	}
	if err := quick.Check(comesBack, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
	if zero := 0; !comesBack(record{}) || !comesBack(record{Number: &zero}) {
		t.Error("a zero did not come back")
	}
}

func TestOpaqueAndLeftOutFields(t *testing.T) {
	type mixed struct {
		Tasks  proto.IndexSet
		hidden int `pack:"-"`
	}
	codec := For[mixed]()
	var got mixed
	codec.Unpack(codec.Pack(&mixed{proto.SingleIndex(7), 1}), &got)
	if !reflect.DeepEqual(got, mixed{Tasks: proto.SingleIndex(7)}) {
		t.Errorf("got %+v", got)
	}
}

func TestUnpackingUsesTheGivenRoom(t *testing.T) {
	codec, room := For[record](), new(int)
	packed := codec.Pack(&record{Number: new(5), Part: part{Text: "shared"}})
	got := &record{}
	if n := testing.AllocsPerRun(10, func() { *got = record{Number: room}; codec.Unpack(packed, got) }); n > 0 || *room != 5 {
		t.Errorf("%g allocations, and the number is %d", n, *room)
	}
}

func TestWhatWouldBeLostIsRefused(t *testing.T) {
	for name, compile := range map[string]func(){
		"an unexported field": func() { For[struct{ _ int }]() },
		"an interface":        func() { For[struct{ Err error }]() },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it has a codec")
				}
			}()
			compile()
		})
	}
}

func TestLayoutsDifferWhereTheFormsWould(t *testing.T) {
	layouts := map[string]bool{}
	for i, layout := range []string{
		For[struct{ A, B int }]().Layout(), For[struct{ B, A int }]().Layout(), For[struct{ A int }]().Layout(), For[struct{ A string }]().Layout(),
		For[struct{ A []int }]().Layout(), For[struct{ A []part }]().Layout(), For[struct{ A [4]byte }]().Layout(), For[struct{ A [8]byte }]().Layout(),
	} {
		if layouts[layout] {
			t.Errorf("type %d has an earlier one's layout", i)
		}
		layouts[layout] = true
	}
}
