package sched

import (
	"slices"

	"gangway/proto"
)

// tenure is a running job.
type tenure struct {
	*booking
	id proto.JobID
	party
	partition proto.PartitionName
	terms     *terms
	size      proto.Totals
	// saved is its last checkpoint, or its start.
	started, saved proto.Time
	// killWait is zero if it has the site's.
	killWait    proto.Duration
	preemptions int
	requeues    bool
	stopping    bool
	// cut is true once it is cut short, and gone once it is vacated.
	cut, gone bool
	// doomed is true while the pass under way has chosen it as a victim.
	doomed bool
}

// Occupy records that a job runs, in place of what was known of it.
func (s *Scheduler) Occupy(r Run) {
	t := s.running[r.ID]
	if t == nil {
		t = &tenure{id: r.ID, party: partyOf(r.User, r.Spec), partition: r.Partition, size: r.Size}
		s.running[r.ID], s.clock = t, max(s.clock, r.Started)
		s.shares.Start(r.ID, s.rules.settle(t.party).association(), r.Size, r.Started)
	} else {
		s.evacuate(t)
	}
	t.started, t.preemptions, t.stopping = r.Started, r.Preemptions, r.Stopping
	t.saved, t.killWait = max(r.Saved, r.Started), r.Spec.Recovery.Grace
	t.cut = t.cut || r.Cut
	t.requeues = !r.Spec.NoRequeue && r.Spec.Kind != proto.InteractiveJob
	t.booking = &booking{until: r.Until, parts: make([]part, len(r.Held)), tenure: t}
	for i, share := range r.Held {
		t.parts[i] = part{s.node(share.Node), share.Tasks, amountOf(share)}
	}
	s.book(t.booking)
	s.meter(t)
	if s.changed = true; len(s.rules.meters) > 0 {
		s.eased, s.restless = true, true
	}
}

// Release frees one node's share of a job that still holds others.
func (s *Scheduler) Release(id proto.JobID, name proto.NodeName) {
	t, n := s.running[id], s.nodes[name]
	if t == nil {
		return
	}
	if i := slices.IndexFunc(t.parts, func(p part) bool { return p.node == n }); i >= 0 {
		t.parts = slices.Delete(t.parts, i, i+1)
		s.releaseOn(n, t.booking)
		s.gainOn(n)
		s.gains++
		s.changed = true
	}
}

// Vacate frees what a job holds, if anything, and charges for its run. The
// caller stores the records in one commit with the end of that run.
func (s *Scheduler) Vacate(now proto.Time, id proto.JobID) []Record {
	t := s.running[id]
	if t == nil {
		return nil
	}
	delete(s.running, id)
	s.evacuate(t)
	t.gone, s.changed, s.clock = true, true, max(s.clock, now)
	return s.charge(now, t)
}

func (s *Scheduler) meter(t *tenure) {
	t.terms = s.rules.termsOf(t.party, t.partition)
	for _, m := range t.terms.meters {
		m.runs[t], m.used = struct{}{}, m.used.plus(useOf(t.size))
	}
	if t.stopping {
		t.leave(1)
	}
}

func (s *Scheduler) evacuate(t *tenure) {
	s.release(t.booking)
	s.gains++
	s.gain(t.parts, t.terms)
	for _, m := range t.terms.meters {
		delete(m.runs, t)
		m.used = m.used.minus(useOf(t.size))
	}
	if t.stopping {
		t.leave(-1)
	}
}

// leave counts t's GPUs as on their way out, or with -1, as no longer so.
func (t *tenure) leave(sign int) {
	for _, m := range t.terms.meters {
		m.leaving += microGPUs(sign) * gpusOf(t.size)
	}
}

// charge returns the GPU-seconds that t counts for in a period: all that it
// may yet take, if it started then.
func (t *tenure) charge(now, period proto.Time) int64 {
	if t.started < period {
		return 0
	}
	if t.until != proto.Never {
		now = max(now, t.until)
	}
	return gpuSeconds(gpusOf(t.size), now.Sub(t.started))
}

func (t *tenure) blocker() proto.Blocker {
	b := proto.Blocker{Job: t.id, User: t.user, State: proto.Running, Until: t.until}
	if t.stopping {
		b.State = proto.Completing
	}
	return b
}
