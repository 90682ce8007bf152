package sched

import (
	"cmp"
	"slices"

	"gangway/proto"
	"gangway/sched/priority"
)

// standing is a job's place in the order of the queue.
type standing struct {
	*entry
	score float64
	clout clout
	// An overdue job has waited past the policy's PromiseAfter, and an
	// entitled one would run on its account's guaranteed GPUs.
	overdue, entitled bool
}

// compare is the order of the queue.
func (s *standing) compare(t *standing) int {
	switch {
	case s.overdue != t.overdue:
		return trueFirst(s.overdue)
	case s.overdue:
	case s.entitled != t.entitled:
		return trueFirst(s.entitled)
	case s.clout != t.clout:
		return t.clout.compare(s.clout)
	case s.score != t.score:
		return trueFirst(s.score > t.score)
	}
	return s.entry.compare(t.entry)
}

// priority is the score as listings show it. To Slurm's users zero means held.
func (s *standing) priority() uint32 { return uint32(min(max(s.score, 1), 1<<32-1)) }

// turn is a job's part in one pass.
type turn struct {
	standing
	// copies is how many are still to be served, and reserved how many have been promised room.
	copies, reserved int
	expected         proto.Duration
	hearing          *hearing
}

func byStanding(t, u **turn) int { return (*t).compare(&(*u).standing) }

// byExpected is the order of backfill.
func byExpected(t, u **turn) int {
	return cmp.Or(cmp.Compare((*t).expected, (*u).expected), byStanding(t, u))
}

func trueFirst(first bool) int {
	if first {
		return -1
	}
	return 1
}

// backlog is one user's part of the queue. A deep one earns no waiting time
// while it is being served, or a flood of jobs would in the end outrank everyone.
type backlog struct {
	copies int
	// jumped counts the jobs that have started overdue since it was last empty.
	// They count towards its depth, or a short queue that is always topped up
	// would go first for ever.
	jumped int
	// oldest is the first of the jobs that could start, as far as passes have seen.
	oldest *entry
	// served is when one of the jobs last started, and moved when the oldest did.
	served, moved proto.Time
}

func (p *pass) isDeep(b *backlog) bool {
	return p.rules.Backlog > 0 && b.copies+b.jumped > p.rules.Backlog
}

// consider takes note of a job that could start.
func (b *backlog) consider(e *entry) {
	if b.oldest == nil || !b.oldest.queued || e.compare(b.oldest) < 0 {
		b.oldest = e
	}
}

// noteStart tells a backlog that a copy of one of its jobs starts.
func (p *pass) noteStart(e *entry) {
	b := e.class.backlog
	if p.overdueAt(e) <= p.now {
		b.jumped++
	}
	if b.served = p.now; e == b.oldest {
		b.moved = p.now
	}
}

// overdueAt returns when e goes first.
func (p *pass) overdueAt(e *entry) proto.Time {
	since := e.eligible
	if b := e.class.backlog; p.isDeep(b) {
		if e != b.oldest {
			return proto.Never
		}
		since = max(since, b.moved)
	}
	return since.Add(p.rules.PromiseAfter)
}

// weigh gathers what e's priority depends on. Its class has ways.
func (p *pass) weigh(e *entry) priority.Job {
	c, since := e.class, e.eligible
	if p.isDeep(c.backlog) {
		since = max(since, c.backlog.served)
	}
	j := priority.Job{
		FairShare: p.shares.Factor(c.association()), Nice: c.nice,
		Waited: max(p.now.Sub(since), 0), Expected: p.predictor.Expect(c.user, c.timeLimit),
	}
	for _, r := range c.open() {
		t := c.termsOn(r)
		j.Size = max(j.Size, r.least.AllGPUs()/float64(max(p.capacity.gpus, 1)), fraction(r.least.CPUs, p.capacity.cpus))
		j.Partition, j.QOS = max(j.Partition, t.partitionPriority), t.qosPriority
	}
	return j
}

// turnOf ranks a job by the best of its routes.
func (p *pass) turnOf(e *entry) turn {
	p.work += rankWork
	c, j, overdueAt := e.class, p.weigh(e), p.overdueAt(e)
	factors := priority.Score(p.rules.Weights, j)
	t := turn{
		standing: standing{entry: e, score: factors.Total(), overdue: overdueAt <= p.now, entitled: c.entitled()},
		copies:   e.count, expected: j.Expected,
	}
	for _, r := range c.open() {
		if other := c.termsOn(r).clout; other.compare(t.clout) > 0 {
			t.clout = other
		}
	}
	p.dueAt(overdueAt)
	return t
}

func (c *class) entitled() bool {
	return slices.ContainsFunc(c.open(), func(r *route) bool { return c.termsOn(r).entitled(r.least) })
}
