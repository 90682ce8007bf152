package attempts

import (
	"gangway/gres"
	"gangway/noded/internal/control"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/link"
)

// begin takes on the attempt that an order assigns, in place of any that was
// left half set up. It needs the lock.
func (t *Table) begin(o link.Order, halfSetUp *Attempt) {
	// Replaced, not reused, since the GPUs' monitor reads the old one's record.
	a, address := t.add(recordOf(o.Job, t.Host.Name)), t.address
	a.lone = len(a.record.Peers) == 1 && o.Job.Job.Spec.Kind == proto.ScriptJob
	t.sys.Kernel.Go(0, func() {
		if halfSetUp != nil {
			t.sys.Hooks.Undo(halfSetUp)
		}
		a.launch(o, address)
	})
}

// launch sets the attempt up, gives it to a supervisor, and follows it to its end.
func (a *Attempt) launch(o link.Order, address control.Address) {
	sys, setup := a.table.sys, control.Setup{Address: address}
	var failure *proto.LaunchFailure
	var s Supervisor
	if setup.Owner, failure = sys.Hooks.Owner(o.Job); failure == nil {
		settleHome(&o.Job.Job, setup.Owner)
		s, failure = a.assign(setup.Owner, o.Job)
	}
	if failure != nil {
		a.note(a.failed(failure)) // no hook has begun
		return
	}
	if failure = sys.Hooks.SetUp(a.wanted, a, &setup); failure != nil || a.wanted.Err() != nil {
		s.Close()
		a.finish(a.failed(failure))
		return
	}
	s.Send(control.Request{Setup: &setup, Order: &o})
	end, reusable := a.follow(s)
	// While there is no journal, the next gnoded takes the record's supervisor to be this attempt's.
	if reusable && end.Failure == nil {
		sys.Supervisors.Put(s)
	} else {
		s.Close()
	}
	a.finish(end)
}

// failed is the end of an attempt of which nothing has run.
func (a *Attempt) failed(failure *proto.LaunchFailure) link.Status {
	end := link.Status{Ref: a.ref(), Phase: link.Ended, Outcome: proto.Cancelled}
	if a.wanted.Err() == nil { // or it was stopped, which is no fault of the node's
		a.table.log.Warn("cannot launch a job", "job", a.record.ID, "op", failure.Op, "cause", failure.Cause)
		end = control.Failed(a.ref(), failure)
	}
	end.At = a.table.sys.Kernel.Now()
	return end
}

// assign plans the attempt and records that, with the supervisor that is to
// have it, before any of it is done.
func (a *Attempt) assign(owner account.Account, assignment *link.Assignment) (Supervisor, *proto.LaunchFailure) {
	sys := a.table.sys
	s, failure := sys.Supervisors.Take()
	if failure != nil {
		return nil, failure
	}
	a.table.mu.Lock()
	a.record.Account, a.record.Boot, a.record.GPUs = owner, sys.Kernel.Boot(), a.table.gpusOf(a.record.Share)
	a.record.Supervisor, a.record.SupervisorPID = s.Address()
	sys.Hooks.Plan(a, assignment)
	a.table.mu.Unlock()
	if err := a.save(a.record); err != nil {
		sys.Supervisors.Put(s)
		return nil, control.NodeFault("write to the spool", string(a.dir), err)
	}
	return s, nil
}

func (t *Table) gpusOf(share proto.Share) (uuids []gres.UUID) {
	gpus := share.GPUs(t.Host.Stocks)
	for i, d := range t.Host.Devices {
		if gpus.Has(i) {
			uuids = append(uuids, d.UUID)
		}
	}
	return uuids
}
