package sched

import (
	"slices"

	"gangway/proto"
)

// review decides afresh which jobs are in front, and starts, preempts or
// reserves for them. Of a long queue it sees only the front, and leaves the
// backfill to the next top-up.
func (p *pass) review() {
	whole, fresh := p.isShort(), p.queue.takeFresh()
	if !whole {
		fresh = p.absorb(fresh)
	}
	before, began := slices.Concat(p.promises, p.pledges), p.work
	p.walkFront(fresh)
	p.keepPromises()
	switch {
	case p.over():
		p.gainFrom(before)
	case whole:
		p.pace.unswept = 0
		p.lull(nil)
	default:
		p.gainFrom(before)
		p.sweep()
		p.dueAt(p.ledger.end) // for the jobs that wait for GPU-hours, of which it may have seen none
	}
	p.rollback(0)
	p.reviewed(whole, p.work-began)
}

// walkFront is all of a review that a rehearsal shares.
func (p *pass) walkFront(classes []*class) {
	l, futile := p.front(classes), 0
	p.visit = func(t *turn) outcome {
		outcome := p.decide(t)
		if outcome != served && !t.overdue {
			futile++
		}
		return outcome
	}
	if l.draw != nil {
		// Without backfill no top-up follows, to try what a limit no longer holds back, or what was not reached.
		final := !p.rules.Backfill.Enabled
		l.draw.wants = func(b *bay, at int) bool {
			switch {
			case final && b.meter != nil && p.hasHeadroom(b, b.seats[at].shortest):
				return true
			case futile >= p.bounds.front:
				return p.mayReserveAmong(b, 1)
			}
			return p.takesPrecedence(b, &b.seats[at]) || p.mayReserveAmong(b, p.mostRivals(true))
		}
		l.draw.halted = func() bool { return !final && futile >= 4*p.bounds.front }
	}
	p.walk(l)
}

// front lines up all of a short queue. Of a long one it lines up some classes
// and those with promises, and the caller says which others are to be drawn.
func (p *pass) front(classes []*class) *line {
	p.standDown()
	p.reservations = nil
	p.plan.jobs, p.owed, p.firm = map[proto.JobID]note{}, map[*entry][]*slot{}, map[*class]int{}
	var d *draw
	if p.isShort() {
		classes = p.queue.classes
		for _, c := range classes {
			c.backlog.oldest = nil
		}
	} else {
		for _, sl := range p.promises {
			classes = append(classes, sl.entry.class)
		}
		d = newDraw(p.bays, func(*bay) bool { return true })
	}
	hearings := p.summon(classes)
	p.shares.Rank(p.now)
	l := p.lineUp(hearings)
	if l.draw = d; d != nil || len(l.turns.items) > 0 {
		p.markWindows()
	}
	p.honour()
	return l
}

// takesPrecedence reports whether a seat, or one below it, might preempt or have a limit kept for it.
func (p *pass) takesPrecedence(b *bay, s *seat) bool {
	if b.meter != nil {
		return s.overdue
	}
	return p.rules.preempts && p.hunts.count < maxHunts && (s.overdue || s.entitled || s.clout != clout{})
}

func (p *pass) mayReserveAmong(b *bay, rivals int) bool {
	return p.mayReserveOn(b.ways, rivals) && slices.ContainsFunc(b.ways, func(r *route) bool { return r.away == "" })
}

// decide starts, preempts or reserves for each copy of a job.
func (p *pass) decide(t *turn) outcome {
	c := t.class
	for ; t.copies > 0 && !p.over(); t.copies-- {
		inFront := p.firm[c] > 0 || p.mayReserve(c)
		promise, kept := p.recall(t.entry)
		waits, putOff := p.deferral(promise == nil && !inFront)
		if putOff && p.hasFitted(c) {
			return waits
		}
		var sl *slot
		if inFront || p.rules.Backfill.Enabled {
			sl = p.startNow(c, kept)
		}
		if sl != nil && putOff {
			return waits
		}
		if sl == nil {
			sl = p.preempt(t.entry, kept)
		}
		if sl == nil && inFront {
			sl = p.reserve(c, kept)
		}
		if promise != nil && (sl == nil || sl != kept || sl.from != promise.from) {
			p.gains++
		}
		switch {
		case p.subject != nil && p.subject.entry == t.entry:
			p.subject.decided, p.subject.slot = true, sl
		case sl == nil:
			p.turnAway(t)
			return turnedAway
		case sl.from == p.now:
			p.start(t.entry, sl)
			t.hearing.started = true
		default:
			p.promise(t, sl)
			t.hearing.refuse(p.capped)
		}
	}
	return served
}

// deferral says whether a job that finds room must wait for others to be tried, and how.
func (p *pass) deferral(backfills bool) (_ outcome, must bool) {
	switch {
	case !backfills || !p.rules.Backfill.Enabled:
		return served, false
	case p.subject == nil && !p.isShort():
		// It must not pass the jobs that this review does not see.
		return passedOn, true
	}
	return later, p.mayPutOff()
}
