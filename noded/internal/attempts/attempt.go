package attempts

import (
	"context"

	"gangway/noded/internal/control"
	"gangway/noded/internal/lease"
	"gangway/noded/spooldir"
	"gangway/proto"
	"gangway/proto/link"
	"gangway/proto/outbox"
)

// Attempt is this node's share of one attempt.
type Attempt struct {
	table *Table
	// record changes only as the attempt is planned, under the table's lock.
	record   record
	dir      spooldir.Attempt
	requests *outbox.Outbox[control.Request]
	// wanted ends when the controller orders it to stop.
	wanted context.Context
	unwant context.CancelFunc

	// The table's lock guards these.
	// lone is true of a script on one node, of which only the end is urgent.
	lone     bool
	statuses map[proto.StepID]link.Status
	progress *link.Progress
	lease    lease.Watch
	// supervisor is set while it is followed.
	supervisor Supervisor
	// awaited is true if an earlier gnoded left it half set up, until its order
	// comes again. over is true once its supervisor is done with it.
	awaited, over, forgotten bool
	// changed is closed, and replaced, at each status and when a spool grows.
	changed chan struct{}
}

// ID returns which attempt it is.
func (a *Attempt) ID() proto.AttemptID { return a.record.ID }

// Owner returns whose job it is.
func (a *Attempt) Owner() proto.UserName { return a.record.Owner }

// Peer returns the address of one of the attempt's nodes.
func (a *Attempt) Peer(name proto.NodeName) (addr string, ok bool) {
	addr, ok = a.record.Peers[name]
	return addr, ok
}

func (a *Attempt) ref() proto.StepRef {
	return proto.StepRef{Attempt: a.record.ID, Step: proto.BatchStep}
}

// ended needs the lock.
func (a *Attempt) ended() bool { return a.statuses[proto.BatchStep].Phase == link.Ended }

// follow relays between the table and the supervisor until that is done with
// the attempt, and reports whether it can take another.
func (a *Attempt) follow(s Supervisor) (end link.Status, reusable bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a.watch(s)
	defer a.watch(nil)
	s.Relay(ctx, a.requests)
	for news, ok := s.Next(0); ok; news, ok = s.Next(0) {
		if news.Status != nil && news.Status.Ref.Attempt != a.record.ID {
			break // it has moved on, which only a new gnoded can have missed
		}
		if end := a.hear(news); end != nil {
			return *end, len(end.Stuck) == 0
		}
	}
	return a.salvage(), false
}

// hear passes on a supervisor's news, but for the attempt's end, which it returns.
func (a *Attempt) hear(news control.News) (end *link.Status) {
	if news.Progress != nil {
		a.noteProgress(news.Progress)
	}
	switch status := news.Status; {
	case news.Lease != nil:
		a.hearLease(*news.Lease)
	case status == nil:
		a.wake()
	case status.Ref.Attempt != a.record.ID:
	case status.Ref.Step == proto.BatchStep && status.Phase == link.Ended:
		return status
	default:
		a.note(*status)
	}
	return nil
}

// note passes on a status if it is new.
func (a *Attempt) note(status link.Status) {
	a.table.mu.Lock()
	defer a.table.mu.Unlock()
	if status.Phase <= a.statuses[status.Ref.Step].Phase {
		return
	}
	a.statuses[status.Ref.Step] = status
	if a.lone && status.Ref.Step == proto.BatchStep && status.Phase < link.Ended {
		a.table.Reporter.SendSoon(link.Report{Status: &status})
	} else {
		a.table.send(status)
	}
	broadcast(&a.changed)
}

func (a *Attempt) noteProgress(progress *link.Progress) {
	a.table.mu.Lock()
	defer a.table.mu.Unlock()
	if progress.Attempt == a.record.ID {
		a.progress = progress
		a.table.Reporter.Send(link.Report{Progress: progress})
	}
}

func (a *Attempt) wake() {
	a.table.mu.Lock()
	defer a.table.mu.Unlock()
	broadcast(&a.changed)
}
