package attempts

import (
	"bytes"

	"gangway/gres"
	"gangway/noded/internal/cgroups"
	"gangway/noded/internal/confine"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/codec"
	"gangway/proto/link"
)

// record is what a new gnoded must know to take an attempt up. It names what
// the hooks will make before they make it. Its file only grows, by whole
// records, and the last counts.
type record struct {
	ID    proto.AttemptID `cbor:"1,keyasint"`
	Owner proto.UserName  `cbor:"2,keyasint"`
	// Peers has the address of each of the attempt's nodes.
	Peers         map[proto.NodeName]string `cbor:"3,keyasint"`
	SupervisorPID int                       `cbor:"4,keyasint"`
	Supervisor    string                    `cbor:"5,keyasint"`
	Share         proto.Share               `cbor:"6,keyasint"`
	Account       account.Account           `cbor:"7,keyasint"`

	Cgroup  cgroups.Group  `cbor:"8,keyasint,omitzero"`
	Limits  confine.Limits `cbor:"9,keyasint,omitzero"`
	TempDir string         `cbor:"10,keyasint,omitempty"`
	// Facts is the environment of the prolog and the epilog, if there was either.
	Facts []string `cbor:"11,keyasint,omitempty"`
	// Boot is the kernel's when the attempt was planned.
	Boot string `cbor:"14,keyasint,omitempty"`
	// GPUs are those that the Share's positions then stood for.
	GPUs []gres.UUID `cbor:"15,keyasint,omitempty"`
	// Lease is the Assignment's.
	Lease proto.Duration `cbor:"30,keyasint,omitempty"`
	// Files is nil in a record that stands in for a lost one.
	Files *files `cbor:"50,keyasint,omitempty"`

	// End is the attempt's last status, as far as the hooks have filled it in.
	// It is Final once they are all done.
	End   *link.Status `cbor:"12,keyasint,omitempty"`
	Final bool         `cbor:"13,keyasint,omitempty"`
}

func recordOf(assignment *link.Assignment, node proto.NodeName) record {
	j := &assignment.Job
	r := record{ID: proto.AttemptID{Job: j.ID, Number: j.Current().Number}, Owner: j.Owner.Name, Lease: assignment.Lease, Peers: map[proto.NodeName]string{}}
	for i, share := range j.Current().Shares {
		if r.Peers[share.Node] = assignment.Peers[i]; share.Node == node {
			r.Share = share
		}
	}
	return r
}

func (r record) frame() []byte {
	var frame bytes.Buffer
	_ = codec.Write(&frame, r) // a buffer takes anything
	return frame.Bytes()
}

// lastRecord passes over one that a crash cut short.
func lastRecord(file []byte) (last record, ok bool) {
	records := codec.NewReader[record](bytes.NewReader(file))
	for r, err := records.Next(); err == nil; r, err = records.Next() {
		last, ok = r, true
	}
	return last, ok
}
