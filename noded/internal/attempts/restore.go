package attempts

import (
	"context"
	"errors"
	"slices"
	"time"

	"gangway/noded/internal/control"
	"gangway/proto"
	"gangway/proto/link"
)

// Restore takes up every attempt that has a record, and returns those that
// have yet to be torn down.
func (t *Table) Restore(ctx context.Context) (live []proto.AttemptID, err error) {
	dirs, err := t.sys.Spool.List()
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		r, ok := lastRecord(t.sys.Spool.ReadRecord(dir))
		if !ok {
			if err := t.sys.Spool.Remove(dir); err != nil {
				t.log.Warn("cannot clear a job's spool", "cause", err)
			}
			continue
		}
		if !r.Final {
			live = append(live, r.ID)
		}
		t.mu.Lock()
		a := t.add(r)
		t.mu.Unlock()
		a.resume(ctx)
	}
	return live, nil
}

func (a *Attempt) resume(ctx context.Context) {
	end, begun := a.replay()
	sys := a.table.sys
	switch {
	case a.record.Final && end.Parcel != nil:
		a.note(*end)
		return
	case a.record.Final:
		a.over = true
		sys.Kernel.Go(0, func() { a.handIn(*end) }) // which may wait for the link
		return
	}
	var s Supervisor
	if end == nil {
		s = sys.Supervisors.Attach(ctx, a.record.Supervisor)
		// The order may still be on its way in. A supervisor that has it speaks, and
		// one that has not exits. One that does neither may yet begin it.
		mayBegin := false
		if s != nil && !begun {
			var news control.News
			if news, mayBegin = s.Next(5 * time.Second); mayBegin {
				a.hear(news)
			}
		}
		end, begun = a.replay()
		begun = begun || mayBegin
	}
	a.table.mu.Lock()
	a.over, a.awaited = end != nil || begun && s == nil, end == nil && !begun
	a.table.mu.Unlock()
	sys.Hooks.Resume(a)
	if s != nil && (a.over || a.awaited) {
		s.Close()
	}
	switch {
	case a.awaited:
	case a.over:
		sys.Kernel.Go(0, func() { a.finish(a.salvage()) })
	default:
		sys.Kernel.Go(0, func() {
			end, _ := a.follow(s)
			s.Close() // it may be of an older release, so it gets no more work
			a.finish(end)
		})
	}
}

// replay takes in the journal, and returns the attempt's end if there is one.
func (a *Attempt) replay() (end *link.Status, begun bool) {
	statuses, begun := a.table.sys.Spool.ReadJournal(a.dir)
	for _, status := range statuses {
		if last := a.hear(control.News{Status: &status}); last != nil {
			end = last
		}
	}
	if a.record.End != nil {
		end = a.record.End
	}
	// A loss of power can take the journal, and leave the record.
	return end, begun || a.record.Boot != a.table.sys.Kernel.Boot()
}

// takeOrder answers the first order for an attempt that was being set up when
// the last gnoded died: it is set up again, or cleaned up after. It needs the lock.
func (a *Attempt) takeOrder(o link.Order) {
	switch {
	case o.Job != nil && slices.Equal(a.record.GPUs, a.table.gpusOf(a.record.Share)):
		a.table.begin(o, a)
	case o.Job != nil: // the controller takes it to have the GPUs that were in those places before
		a.awaited = false
		failure := control.NodeFault("find the job's GPUs", "", errors.New("the node's list of them changed during the launch"))
		a.table.sys.Kernel.Go(0, func() { a.finish(a.failed(failure)) })
	case o.Ref.Step == proto.BatchStep && o.Want != link.Unheard:
		a.awaited = false
		a.table.sys.Kernel.Go(0, func() { a.finish(a.table.neverReached(a.ref())) })
	}
}
