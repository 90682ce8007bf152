package sched

import (
	"maps"
	"slices"

	"gangway/proto"
)

// topUp is the pass between reviews. The last review's promises stand, and it
// only starts jobs: the fresh ones, and those that what has come free could serve.
type topUp struct {
	*pass
	// redeemed counts the copies that have started on a promise.
	redeemed map[*entry]int
	// alone is true if a single job is to be tried, so that no order matters.
	alone bool
	// progress is true once the next top-up would have less to do.
	progress bool
}

func (p *pass) topUp() {
	p.standUp(p.now)
	u := &topUp{pass: p}
	u.redeem()
	p.reservations, p.visit = p.promises, u.fit
	hearings := p.summon(p.absorb(p.queue.takeFresh()))
	for _, h := range hearings {
		h.fresh = true
	}
	l := p.lineUp(hearings)
	if p.stir() {
		l.draw = u.drawAwake()
	}
	u.alone = l.draw == nil && len(l.turns.items) == 1
	p.walk(l)
	if l.draw != nil && !p.over() {
		p.lull(l.draw.cursors.items)
	}
	u.keepNotes()
	p.toppedUp()
}

// keepNotes hands on the last plan's, but for those about the copies that start.
func (u *topUp) keepNotes() {
	u.plan.jobs = u.last.jobs
	for _, start := range u.plan.Starts {
		if _, ok := u.plan.jobs[start.Job]; ok {
			u.plan.jobs = maps.Clone(u.plan.jobs)
			delete(u.plan.jobs, start.Job)
		}
	}
}

// redeem starts the jobs whose promised room is free, on time or sooner.
func (u *topUp) redeem() {
	for i := 0; i < len(u.promises) && !u.over(); i++ {
		sl := u.promises[i]
		e := sl.entry
		if slices.ContainsFunc(sl.parts, func(part part) bool { return !part.node.free.covers(part.amount) }) || u.obstacle(e.class) != nil {
			continue
		}
		u.letGo(sl)
		due := *sl
		due.from, due.ready = u.now, 0
		kept := u.renew(e.class, &due)
		if kept == nil {
			u.stand(sl, u.now)
			continue
		}
		u.start(e, kept)
		if u.redeemed == nil {
			u.redeemed = map[*entry]int{}
		}
		u.redeemed[e]++
		u.queue.refresh(e.class)
		u.withdraw(i)
		i--
	}
}

// drawAwake draws the classes that might now start, for as long as the pass may take.
func (u *topUp) drawAwake() *draw {
	d := newDraw(u.bays, func(b *bay) bool { return b.state != asleep })
	began, starts := u.work, 0
	d.halted = func() bool { return u.progress && u.work-began > u.allowance() }
	d.skips = func(b *bay, at int) bool { return !u.mightStart(b, b.seats[at].own, false) }
	d.wants = func(b *bay, at int) bool {
		if u.work++; u.mightStart(b, b.seats[at].shortest, at == 0) {
			return true
		}
		if u.progress = u.progress || at == 0; starts != len(u.plan.Starts) {
			// What has started may have left nothing for most of the others.
			starts = len(u.plan.Starts)
			left := u.reachOf(u.gained)
			d.keep(func(b *bay, at int) bool { return b.state == roused || left.serves(b.floor, u.endOf(b, at)) })
		}
		return false
	}
	return d
}

// endOf is the soonest that the job of a seat, or of any below it, would end if it started now.
func (p *pass) endOf(b *bay, at int) proto.Time { return p.now.Add(b.seats[at].shortest.duration()) }

// hasHeadroom reports whether b's meter might allow one of its jobs with that limit.
func (p *pass) hasHeadroom(b *bay, limit span) bool {
	return p.excessOn(b.meter, b.least, p.now, limit.duration()).meter == nil
}

// mightStart reports whether a job of b with that limit stands a chance. To be
// thorough it looks at all nodes, and not only at what is known already.
func (u *topUp) mightStart(b *bay, limit span, thorough bool) bool {
	if b.meter != nil {
		return u.hasHeadroom(b, limit)
	}
	until := u.now.Add(limit.duration())
	return slices.ContainsFunc(b.ways, func(r *route) bool {
		tried := u.attempt(r)
		if tried.blocks(until) || b.state == stirred && !u.gainsOn(r, until) {
			return false
		}
		if thorough && until > tried.fitted && r.place(u.candidates(r), u.bidDuring(r, u.now, until)) == nil {
			tried.blocked = until
			return false
		}
		return true
	})
}

// gainsOn reports whether a node that has gained has some room for r.
func (u *topUp) gainsOn(r *route, until proto.Time) bool {
	tried := u.attempt(r)
	if tried.gainless != 0 && until >= tried.gainless {
		return false
	}
	bid := u.bidDuring(r, u.now, until)
	for _, n := range u.gained {
		if o, ok := bid(n); ok {
			if r.minNodes == 1 && o.covers(r.total()) {
				tried.fitted = max(tried.fitted, until)
			}
			return true
		}
	}
	tried.gainless = until
	return false
}

// isHopeless reports whether c's bay knows that a job like its own, and no longer, has no room.
func (u *topUp) isHopeless(c *class) bool {
	b, limit := c.home, c.briefest(u.now)
	if len(b.seats) == 0 || b.capped || b.state == roused || limit < b.seats[0].shortest.duration() {
		return false
	}
	return b.state == asleep || !slices.ContainsFunc(c.routes, func(r *route) bool { return u.gainsOn(r, u.now.Add(limit)) })
}

// fit starts each copy of a job that there is room for.
func (u *topUp) fit(t *turn) outcome {
	c := t.class
	if n := u.redeemed[t.entry]; n > 0 {
		t.copies -= n
		delete(u.redeemed, t.entry)
	}
	for ; t.copies > 0 && !u.over(); t.copies-- {
		var sl *slot
		if !u.isHopeless(c) {
			putOff := !u.alone && u.mayPutOff() && !u.leads(t)
			if putOff && u.hasFitted(c) {
				u.progress = true
				return later
			}
			if sl = u.startNow(c, nil); sl != nil && putOff {
				u.progress = true
				return later
			}
		}
		if sl == nil && t.hearing.fresh {
			sl = u.overtake(t)
		}
		if sl == nil {
			u.judge(t.hearing)
			t.hearing.refuse(u.capped)
			u.progress = u.progress || t.hearing.bay() != c.bay
			return turnedAway
		}
		u.start(t.entry, sl)
		t.hearing.started, u.progress = true, true
	}
	return served
}

// leads reports whether a review would have the job in front.
func (u *topUp) leads(t *turn) bool {
	last := len(u.promises) - 1
	return last < 0 || t.promised > 0 || t.compare(&u.promises[last].standing) < 0 || u.mayReserve(t.class)
}

// overtake starts a job in the room that is promised to jobs behind it, for
// which the next review then finds other room.
func (u *topUp) overtake(t *turn) *slot {
	mark := len(u.undo)
	for _, sl := range u.promises {
		if !sl.firm && u.overdueAt(sl.entry) > u.now && sl.entry != t.entry && t.compare(&sl.standing) < 0 {
			sl.held.evicted = true
			u.onUndo(func() { sl.held.evicted = false })
		}
	}
	if len(u.undo) == mark {
		return nil
	}
	defer u.rollback(mark)
	u.releases++
	return u.startNow(t.class, nil)
}
