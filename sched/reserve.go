package sched

import (
	"cmp"
	"iter"
	"slices"

	"gangway/proto"
)

// reserve finds the earliest slot for a job that cannot start now. It gives
// up the kept one only for an earlier one, unless no other promise rests on it.
// A job that a limit holds back gets no new one.
func (p *pass) reserve(c *class, kept *slot) *slot {
	if kept != nil && kept.isClaim() {
		kept = nil
	}
	routes := c.routes
	if len(c.meters) > 0 {
		routes = slices.DeleteFunc(slices.Clone(routes), func(r *route) bool { return p.limitOn(c, r).meter != nil })
	}
	best := kept
	if kept == nil || kept.gains != p.gains {
		for _, r := range routes {
			before := someday
			if best != nil {
				before = best.from
			}
			if best == kept && before != someday && len(p.promises) == 1 {
				before++
			}
			best = cmp.Or(p.earliest(c, r, before), best)
		}
	}
	if best != nil && best.from != someday {
		best.gains = p.gains
		return best
	}
	// Staying on the same nodes lets them drain.
	if kept != nil && p.redrain(c, kept) {
		return kept
	}
	for _, r := range routes {
		if sl := p.drain(c, r, p.nearestFree(r)); sl != nil {
			return sl
		}
	}
	return nil
}

// earliest finds the first start on r that is sooner than before. It walks
// the ends of bookings, and looks again only at the nodes that each one frees.
func (p *pass) earliest(c *class, r *route, before proto.Time) (found *slot) {
	if first, ok := p.ends.Min(); !ok || first.until >= before {
		return nil
	}
	t := p.now
	bidAt := func() bidder { return p.bidDuring(r, t, t.Add(c.acceptable(r, t))) }
	bid, room := bidAt(), newProspects(r)
	for n := range p.candidates(r) {
		room.update(n, bid)
	}
	try := func() bool {
		if room.enough() && p.excess(c.termsOn(r), useOf(r.least), t, c.acceptable(r, t)).meter == nil {
			ranked := room.rank(bid)
			if offers := r.lay(ranked, bid); offers != nil {
				found = p.accept(c, r, t, offers, func(r *route) []offer { return r.lay(ranked, bid) })
			}
		}
		return found != nil
	}
	p.ends.Ascend(func(b *booking) bool {
		if end := max(b.until, p.now+1); end > t {
			if t > p.now && try() || end >= before || end > c.lastStart() {
				return false
			}
			t = end
			bid = bidAt()
		}
		for _, part := range b.parts {
			room.update(part.node, bid)
		}
		return true
	})
	if found == nil && t > p.now {
		try()
	}
	return found
}

// prospects are the nodes that had room when last asked. A reservation may
// since have come into view, so they can overstate it but not understate it.
type prospects struct {
	route  *route
	offers map[*node]offer
	sum    load
	// grown is true if an offer has been made since the last placement.
	grown bool
}

func newProspects(r *route) *prospects { return &prospects{route: r, offers: map[*node]offer{}} }

func (ps *prospects) update(n *node, bid bidder) {
	old := ps.offers[n]
	o, ok := bid(n)
	ps.sum = ps.sum.plus(load{o.tasks - old.tasks, o.gpus - old.gpus})
	if ok {
		ps.offers[n], ps.grown = o, true
	} else {
		delete(ps.offers, n)
	}
}

func (ps *prospects) enough() bool {
	r := ps.route
	return ps.grown && len(ps.offers) >= r.minNodes && ps.sum.covers(r.total()) &&
		!slices.ContainsFunc(r.pinned, func(n *node) bool { return ps.offers[n].node == nil })
}

// rank yields the nodes that do have room, best first. Among equals those that
// are busy now come first, which leaves the idle ones to backfill.
func (ps *prospects) rank(bid bidder) iter.Seq[*node] {
	var ranked []vacancy
	for n := range ps.offers {
		if ps.update(n, bid); ps.offers[n].node != nil {
			ranked = append(ranked, n.vacancy(ps.offers[n].free))
		}
	}
	ps.grown = false
	slices.SortFunc(ranked, func(v, w vacancy) int {
		return cmp.Or(v.compareRoom(w), v.node.free.cpus-w.node.free.cpus, v.node.order-w.node.order)
	})
	return slices.Values(nodesOf(ranked))
}

func nodesOf(ranked []vacancy) []*node {
	nodes := make([]*node, len(ranked))
	for i, v := range ranked {
		nodes[i] = v.node
	}
	return nodes
}

// drain reserves for someday, on top of the jobs that have no time limit.
// Another such job then gets only what is left with all of them still there,
// so the claimed resources drain and are not refilled.
func (p *pass) drain(c *class, r *route, nodes []*node) *slot {
	place := func(r *route) []offer {
		return r.place(slices.Values(nodes), r.during(someday, proto.Never, r.bid((*node).unclaimed)))
	}
	if offers := place(r); offers != nil {
		return p.accept(c, r, someday, offers, place)
	}
	return nil
}

// redrain places a reservation for someday again on its nodes, where it may get
// devices that are nearer to being free. It reports whether there is still room.
func (p *pass) redrain(c *class, kept *slot) bool {
	if first := kept.parts[0]; len(kept.parts) == 1 && first.devices == 0 && first.stock == nil && kept.from == someday && first.node.unclaimed().covers(first.amount) {
		return true
	}
	sl := p.drain(c, kept.route, nodesIn(kept.parts))
	if sl == nil {
		return false
	}
	if slices.Equal(sl.parts, kept.parts) {
		sl.parts = kept.parts // by which a review knows that nothing has come free
	}
	*kept = *sl
	return true
}

// nearestFree returns r's nodes, with those first that jobs without a time
// limit leave the most of.
func (p *pass) nearestFree(r *route) []*node {
	var ranked []vacancy
	for _, n := range p.known {
		if n.available && r.admits(n) {
			v := n.vacancy(n.freeAt(p.now, someday))
			if !r.wantsGPUs() {
				v.gpus = 0
			}
			ranked = append(ranked, v)
		}
	}
	slices.SortStableFunc(ranked, func(v, w vacancy) int { return cmp.Or(w.idle-v.idle, w.gpus-v.gpus, w.cpus-v.cpus) })
	return nodesOf(ranked)
}
