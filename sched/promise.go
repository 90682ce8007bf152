package sched

import (
	"cmp"
	"slices"

	"gangway/proto"
)

// extraReservations bounds how many more than the policy's number a pass
// makes, for jobs that wait for different nodes.
const extraReservations = 64

// honour holds the firm promises before any job is served, so that no change
// of order can take them: those of preemptors, and the starts promised to
// overdue jobs. Once one of the latter has slipped it holds no more of them,
// lest the later ones close ranks ahead of it.
func (p *pass) honour() {
	var firm []*slot
	for _, sl := range p.promises {
		e := sl.entry
		if !e.queued {
			continue
		}
		if p.obstacle(e.class) == nil && sl.from != someday && (sl.firm || p.isFirm(e, len(p.owed[e]))) {
			firm = append(firm, sl)
		}
		p.owed[e] = append(p.owed[e], sl)
	}
	slices.SortStableFunc(firm, func(a, b *slot) int { return cmp.Compare(p.urgency(a), p.urgency(b)) })
	slipped := false
	for _, old := range firm {
		if slipped && !old.isClaim() {
			continue
		}
		sl := p.renew(old.entry.class, old)
		if sl == nil {
			slipped = slipped || !old.isClaim()
			continue
		}
		if sl.from != old.from && !sl.isClaim() {
			p.gains++
		}
		// A longer limit could run into a promise that is yet to be held.
		owed := p.owed[old.entry]
		owed[slices.Index(owed, old)], sl.firm, sl.limit = sl, true, min(sl.limit, old.limit)
		p.hold(sl)
		p.firm[old.entry.class]++
	}
}

// urgency orders promises by when they take their room. Those that can start
// now come before the claims, which count twice what their victims still hold.
func (p *pass) urgency(sl *slot) proto.Time {
	switch {
	case !sl.isClaim():
		return max(sl.from, p.now)
	case slices.ContainsFunc(sl.victims, func(v *tenure) bool { return !v.gone }):
		return p.now + 1
	}
	return p.now - 1
}

// isFirm reports whether e's nth promise is to be kept whatever comes. A deep
// backlog gets one at a time.
func (p *pass) isFirm(e *entry, nth int) bool {
	return p.overdueAt(e) <= p.now && (nth == 0 || !p.isDeep(e.class.backlog))
}

// recall returns the promise made to the next copy of e, if any, and what is
// left of it now. One that has been held all along stands as it is.
func (p *pass) recall(e *entry) (promise, kept *slot) {
	if e.promised == 0 || len(p.owed[e]) == 0 {
		return nil, nil
	}
	promise, p.owed[e] = p.owed[e][0], p.owed[e][1:]
	if promise.held == nil {
		return promise, p.renew(e.class, promise)
	}
	p.letGo(promise)
	p.firm[e.class]--
	return promise, promise
}

// promise reserves a slot for a copy of a job.
func (p *pass) promise(t *turn, sl *slot) {
	e := t.entry
	if n, ok := p.ripens(e, sl); ok {
		p.note(t, n)
	} else if t.reserved == 0 {
		p.note(t, p.explain(e.class, sl.route, sl))
	}
	sl.entry, sl.standing, sl.firm = e, t.standing, sl.isClaim() || p.isFirm(e, t.reserved)
	p.hold(sl)
	p.dueAt(sl.start())
	t.reserved++
	p.reservations = append(p.reservations, sl)
}

// keepPromises hands the promises on. A pass that was cut short also hands on
// those that it did not come to.
func (p *pass) keepPromises() {
	promises := slices.Clone(p.reservations)
	for _, sl := range p.promises {
		e := sl.entry
		if owed := p.owed[e]; p.over() {
			promises = append(promises, owed...)
		} else if len(owed) > 0 {
			p.gains++
		}
		e.promised = 0
		delete(p.owed, e)
	}
	for _, sl := range promises {
		sl.entry.promised++
	}
	p.promises, p.pledges = promises, p.pledged
}

// mayReserve reports whether, for any of c's routes, fewer jobs than the
// policy allows have reserved the nodes.
func (p *pass) mayReserve(c *class) bool {
	return p.mayReserveOn(c.routes, p.mostRivals(p.isDeep(c.backlog)))
}

func (p *pass) mayReserveOn(routes []*route, rivals int) bool {
	return len(p.reservations) < p.mostRivals(true)+extraReservations &&
		slices.ContainsFunc(routes, func(r *route) bool { return p.rivalry(r).rivals < rivals })
}

// mostRivals is higher for a job of a deep backlog. In a saturated cluster some
// small job fills every gap, so large ones get their share only by reserving it.
func (p *pass) mostRivals(deep bool) int {
	switch b := p.rules.Backfill; {
	case !b.Enabled:
		return 1
	case deep:
		return max(b.Reservations, b.BacklogReservations)
	default:
		return b.Reservations
	}
}

// rivalry counts the reservations on nodes that r could use, as far as matters.
func (p *pass) rivalry(r *route) *attempt {
	tried := p.attempt(r)
	for ; tried.seen < len(p.reservations) && tried.rivals < p.mostRivals(true); tried.seen++ {
		if other := p.reservations[tried.seen]; r.contends(other) {
			tried.rivals, tried.rival = tried.rivals+1, cmp.Or(tried.rival, other.entry)
		}
	}
	return tried
}

func (r *route) contends(other *slot) bool {
	return other.route.reservation == r.reservation &&
		slices.ContainsFunc(other.parts, func(part part) bool { _, ok := r.bidEmpty(part.node); return ok })
}

// awaitLimit keeps what comes free under a limit for an overdue job, which
// smaller jobs under the same limit could otherwise starve.
func (p *pass) awaitLimit(t *turn, r *route, x excess) {
	switch {
	case x.key == gpuHoursLimit:
		p.dueAt(p.ledger.end)
	case t.overdue && !slices.ContainsFunc(x.pledges, func(sl *slot) bool { return sl.route == nil }):
		sl := &slot{entry: t.entry, terms: &terms{meters: []*meter{x.meter}}, use: useOf(r.least), from: p.now + 1, ready: someday}
		p.hold(sl)
		p.pledged = append(p.pledged, sl)
	}
}
