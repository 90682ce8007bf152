package sched

import (
	"iter"
	"slices"

	"gangway/proto"
)

// startNow finds a slot that starts now: the kept one, if its time has come.
func (p *pass) startNow(c *class, kept *slot) *slot {
	if kept != nil && kept.from == p.now {
		if kept.route.wide {
			if sl := p.startOn(c, kept.route, kept.limit); sl != nil && len(sl.parts) > len(kept.parts) {
				return sl
			}
		}
		return kept
	}
	for _, r := range c.routes {
		if sl := p.startOn(c, r, c.longest(r, p.now)); sl != nil {
			return sl
		}
	}
	if c.timeMin > 0 {
		for _, r := range c.routes {
			if sl := p.startOn(c, r, c.timeMin); sl != nil {
				return sl
			}
		}
	}
	return nil
}

func (p *pass) startOn(c *class, r *route, limit proto.Duration) *slot {
	tried, until := p.attempt(r), p.now.Add(limit)
	if tried.blocks(until) {
		return nil
	}
	if p.excess(c.termsOn(r), useOf(r.least), p.now, limit).meter != nil {
		p.capped = true
		return nil
	}
	bid := p.bidDuring(r, p.now, until)
	offers := r.lay(p.candidates(r), bid)
	if offers == nil {
		tried.blocked = until
		return nil
	}
	tried.fitted = max(tried.fitted, until)
	sl := p.accept(c, r, p.now, offers, func(r *route) []offer { return r.lay(p.candidates(r), bid) })
	p.capped = p.capped || sl == nil
	return sl
}

// hasFitted reports whether c's jobs have no limits, and this pass has seen room for their like.
func (p *pass) hasFitted(c *class) bool {
	r := c.routes[0]
	return len(c.termsOn(r).meters) == 0 && p.now.Add(c.longest(r, p.now)) <= p.attempt(r).fitted
}

func (p *pass) bidDuring(r *route, from, until proto.Time) bidder {
	return r.during(from, until, r.bid(func(n *node) amount { return n.freeDuring(p.now, from, until) }))
}

// candidates yields the nodes that might have room for some of r now.
func (s *Scheduler) candidates(r *route) iter.Seq[*node] {
	if len(r.pinned) == r.maxNodes {
		return slices.Values(r.pinned)
	}
	least := r.need(r.floor)
	return s.vacant(least.cpus, least.gpus)
}

// start proposes to start a copy of a job in a slot.
func (p *pass) start(e *entry, sl *slot) {
	sl.entry = e
	p.hold(sl)
	p.plan.Starts = append(p.plan.Starts, Start{Job: e.id, Partition: sl.route.partitionName, Shares: sharesOf(sl.parts), TimeLimit: sl.limit})
}
