package sched

import (
	"cmp"
	"slices"

	"gangway/gres"
	"gangway/proto"
)

// slot is a time and place for one copy of a job.
type slot struct {
	entry *entry
	route *route
	terms *terms
	from  proto.Time
	limit proto.Duration
	parts []part
	use   use
	// version and gains are the scheduler's when this was found the earliest.
	version, gains uint64
	// firm is true for a promise that later passes hold before any other.
	firm bool
	// A claim holds its room from now on, while its victims stop. They are gone by ready.
	ready   proto.Time
	victims []*tenure
	// standing is the job's when it was promised.
	standing standing
	// held is its booking, while a pass holds it.
	held *booking
}

func (sl *slot) isClaim() bool { return sl.ready != 0 }

func (sl *slot) start() proto.Time { return max(sl.from, sl.ready) }

func (sl *slot) until() proto.Time { return after(sl.start(), sl.limit) }

// newSlot accepts offers for a start at t. It returns nil if a limit forbids that.
func (p *pass) newSlot(c *class, r *route, t proto.Time, offers []offer) *slot {
	sl := &slot{route: r, terms: c.termsOn(r), from: t, parts: make([]part, len(offers)), version: p.version, gains: p.gains}
	for i, o := range offers {
		// A timed reservation takes the devices that come free last, leaving the
		// rest to backfill. One for someday takes those that it need not wait for.
		var prefer gres.Set
		if t == someday {
			prefer = o.node.freeAt(p.now, someday).devices
		} else if t > p.now {
			prefer = ^o.node.freeAt(p.now, t-1).devices
		}
		sl.parts[i] = r.take(o, prefer)
	}
	sl.use = useOf(sizeOf(sl.parts))
	return p.stretch(c, sl)
}

// stretch gives a slot the longest time limit that delays no reservation and
// passes no limit. It returns nil if there is none.
func (p *pass) stretch(c *class, sl *slot) *slot {
	if sl.from == someday {
		sl.limit = c.acceptable(sl.route, p.now)
	} else {
		p.fillGap(c, sl)
	}
	if p.allows(sl) {
		return sl
	}
	if sl.limit = c.timeMin; sl.limit > 0 && p.allows(sl) {
		return sl
	}
	return nil
}

func (p *pass) fillGap(c *class, sl *slot) {
	sl.limit = c.longest(sl.route, sl.from)
	if c.timeMin == 0 {
		return
	}
	until := sl.from.Add(sl.limit)
	end := gapEnd(sl.parts, p.now, sl.from, until)
	for _, part := range sl.parts {
		closes, _ := sl.route.openUntil(part.node, sl.from)
		end = min(end, closes)
	}
	switch end {
	case until:
	case someday:
		sl.limit = c.timeMin
	default:
		sl.limit = max(wholeSeconds(end.Sub(sl.from)), c.timeMin)
	}
}

// renew returns an earlier pass's reservation if it still stands. Keeping a
// job on the nodes that it was promised keeps the promises behind it too.
func (p *pass) renew(c *class, old *slot) *slot {
	if old == nil {
		return nil
	}
	i := slices.IndexFunc(c.routes, func(r *route) bool { return r.partitionName == old.route.partitionName })
	if i < 0 {
		return nil
	}
	sl, r := *old, c.routes[i]
	sl.route, sl.terms, sl.from = r, c.termsOn(r), max(old.from, p.now)
	if sl.isClaim() && !p.renewClaim(&sl) {
		return nil
	}
	until := after(sl.start(), c.acceptable(r, min(sl.start(), c.lastStart())))
	for _, part := range sl.parts {
		n := part.node
		if closes, _ := r.openUntil(n, sl.from); n.changed > sl.version || !n.available || !r.admits(n) || closes < until {
			return nil
		}
		if sl.from != someday && !sl.isClaim() && !n.freeDuring(p.now, sl.from, until).covers(part.amount) {
			return nil
		}
	}
	if !sl.isClaim() {
		return p.stretch(c, &sl)
	}
	if len(sl.victims) > 0 {
		return &sl
	}
	// With its victims gone, a claim is a promise whose time has come.
	due := sl
	due.from, due.ready = p.now, 0
	return cmp.Or(p.renew(c, &due), &sl)
}

// accept makes a slot of offers. A job that would take all the nodes it can,
// but may not, is placed again on as few as will do.
func (p *pass) accept(c *class, r *route, t proto.Time, offers []offer, again func(*route) []offer) *slot {
	sl := p.newSlot(c, r, t, offers)
	if sl == nil && r.wide {
		if offers = again(r.narrow()); offers != nil {
			return p.newSlot(c, r, t, offers)
		}
	}
	return sl
}
