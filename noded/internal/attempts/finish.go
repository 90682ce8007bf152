package attempts

import (
	"cmp"

	"gangway/proto"
	"gangway/proto/link"
)

// salvage returns the end of an attempt whose supervisor has gone: as its
// journal has it or, if that stops short, a failure.
func (a *Attempt) salvage() link.Status {
	if end, _ := a.replay(); end != nil {
		return *end
	}
	a.table.log.Warn("a job's supervisor has gone; killing what is left of the job", "job", a.record.ID)
	stuck := a.table.sys.Hooks.Kill(a)
	return link.Status{
		Ref: a.ref(), Phase: link.Ended, Outcome: proto.NodeFailed, Detail: "the job's supervisor was killed, or the node restarted",
		Stuck: stuck, At: a.table.sys.Kernel.Now(),
	}
}

// finish tears the attempt down, and only then lets its end be known, since
// that frees its share of the node.
func (a *Attempt) finish(end link.Status) {
	a.table.mu.Lock()
	a.over = true
	a.table.mu.Unlock()
	a.table.sys.Hooks.TearDown(a, &end)
	a.keep(end, true)
	a.handIn(end)
}

// handIn lets the end of an attempt that has been torn down be known, once the
// controller has its logs and artifacts. So whoever sees that a job has ended
// finds them there, and no node is let go with them still on it.
func (a *Attempt) handIn(end link.Status) {
	a.table.sys.Hooks.HandIn(a, &end)
	a.note(end)
}

// Foretell is for a hook that may be slow to tear down: the job's other nodes
// need not wait for it to begin to stop.
func (a *Attempt) Foretell(end link.Status) {
	end.Phase = link.Stopping
	a.note(end)
}

// Keep is for a hook that has added to the attempt's end what a gnoded that
// comes after could not learn again.
func (a *Attempt) Keep(end link.Status) { a.keep(end, false) }

func (a *Attempt) keep(end link.Status, final bool) {
	r := a.record
	r.End, r.Final = &end, final
	if err := a.save(r); err != nil {
		a.table.log.Warn("cannot record a job's end, so a restart would clean up after it again", "job", r.ID, "cause", err)
	}
}

func (a *Attempt) save(r record) error { return a.table.sys.Spool.AppendRecord(a.dir, r.frame()) }

func (a *Attempt) remove() {
	sys := a.table.sys
	err := sys.Hooks.Forget(a)
	// The record goes before the journal, so that a crash cannot leave it alone.
	sys.Spool.RemoveRecord(a.dir)
	if err = cmp.Or(err, sys.Spool.Remove(a.dir)); err != nil {
		a.table.log.Warn("cannot clear a job's spool", "cause", err)
	}
	a.table.mu.Lock()
	defer a.table.mu.Unlock()
	delete(a.table.attempts, a.record.ID)
}
