package stepd

import (
	"gangway/proto"
	"gangway/proto/link"
)

// unit is what an attempt and a step have in common: both are prepared, run
// and stopped on order, under a time limit.
type unit struct {
	sup    *supervisor
	status link.Status
	want   link.Phase
	master proto.Endpoint
	// ready is set once it is prepared, calling once it is reaching its first
	// node, and stopping once it must end.
	ready, calling, stopping bool
	limit, kill              timer
	// kills counts the rounds of KILL.
	kills int
	preparation
}

// heed notes what an order asks for.
func (u *unit) heed(o link.Order) {
	u.want = max(u.want, o.Want)
	if o.Master.Port != 0 {
		u.master = o.Master
	}
}

// decide records why the unit stops by itself, unless it already is stopping.
func (u *unit) decide(outcome proto.JobState, detail string) {
	if !u.stopping && u.status.Outcome == "" {
		u.status.Outcome, u.status.Detail = outcome, detail
	}
}

func (u *unit) failed() bool {
	return u.status.Outcome == proto.Failed || u.status.Outcome == proto.OutOfMemory
}

func (u *unit) fail(node proto.NodeName, f *proto.LaunchFailure) {
	f.Node = node
	u.decide(proto.Failed, f.Error())
	u.status.Failure, u.status.Exit = f, proto.Exit{Code: f.Code}
}
