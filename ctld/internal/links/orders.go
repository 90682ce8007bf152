package links

import (
	"io"
	"sync"
	"time"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/link"
)

// order is a state.Order on its way to its node.
type order struct {
	state.Order
	// packed, if set, makes the assignment that it shares with others of a large gang.
	packed func() (link.Packed, error)
}

// largeGang is the size from which packing costs less than encoding for each node.
const largeGang = 32

// packer has the orders of one commit share their assignments.
type packer struct {
	blobs  blobs
	shared map[assignment]func() (link.Packed, error)
}

type assignment struct {
	job  *link.Assignment
	step *link.StepAssignment
}

func newPacker(b blobs) *packer { return &packer{b, map[assignment]func() (link.Packed, error){}} }

// prepare is for the engine's goroutine, and so leaves the work to the first sender.
func (p *packer) prepare(o state.Order) order {
	nodes := 0
	if o.Step != nil {
		nodes = len(o.Step.Step.Shares)
	} else if o.Job != nil && o.Script == (state.Digest{}) && o.Env == (state.Digest{}) { // the first node's has more
		nodes = len(o.Job.Peers)
	}
	if nodes < largeGang {
		return order{Order: o}
	}
	key := assignment{o.Job, o.Step}
	if p.shared[key] == nil {
		p.shared[key] = sync.OnceValues(func() (link.Packed, error) {
			whole, err := p.blobs.complete(o)
			return whole.Pack(), err
		})
	}
	return order{o, p.shared[key]}
}

// send lets an order that only frees a spool wait for one that matters.
func (n *node) send(o order) {
	if o.Want == link.Forgotten {
		n.orders.PutLater(50*time.Millisecond, o)
	} else {
		n.orders.Put(o)
	}
}

// sendOrders welcomes the node and then writes its orders, until that fails.
func (l *Links) sendOrders(n *node, w io.Writer) error {
	if err := codec.Write(w, link.Welcome{}); err != nil {
		return err
	}
	return n.orders.DeliverAll(n.conn.Context(), func(waiting []order) error {
		var ready []link.Order
		for _, o := range waiting {
			order, err := l.blobs.wireForm(o)
			if err != nil {
				l.failLaunch(o.Order, err)
				continue
			}
			// Assignments can be large, so no write has more than one.
			if ready = append(ready, order); o.Job != nil || o.Step != nil {
				if err := link.Write(w, ready...); err != nil {
					return err
				}
				ready = nil
			}
		}
		return link.Write(w, ready...)
	})
}

// failLaunch fails the job, since the node is not at fault, and another would fare no better.
func (l *Links) failLaunch(o state.Order, cause error) {
	l.log.Error("cannot read a job's content from the store", "step", o.Ref, "cause", cause)
	l.engine.Post(state.Report{Node: o.Node, Status: link.Status{
		Ref: o.Ref, Phase: link.Ended, Outcome: proto.Failed,
		Failure: &proto.LaunchFailure{Op: "get its script or environment from the controller", Cause: cause.Error(), Code: 1},
	}})
}

// blobs reads what the machine knows only by its digest.
type blobs func(state.Digest) ([]byte, error)

func (b blobs) wireForm(o order) (wire link.Order, err error) {
	if o.packed == nil {
		return b.complete(o.Order)
	}
	wire = o.Order.Order
	wire.Job, wire.Step = nil, nil
	wire.Packed, err = o.packed()
	return wire, err
}

// complete adds the blobs to a copy of the assignment, which the nodes of a gang share.
func (b blobs) complete(o state.Order) (link.Order, error) {
	if o.Step != nil {
		o.Step = new(*o.Step)
		return o.Order, decode(b, o.Program, &o.Step.Program)
	}
	if o.Job == nil {
		return o.Order, nil
	}
	script, err := b(o.Script)
	if err != nil {
		return o.Order, err
	}
	o.Job = new(*o.Job)
	o.Job.Script = string(script)
	return o.Order, decode(b, o.Env, &o.Job.Env)
}

func decode[T any](b blobs, d state.Digest, into *T) error {
	data, err := b(d)
	if data == nil {
		return err
	}
	return codec.Unmarshal(data, into)
}
