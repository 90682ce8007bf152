package sched

import (
	"cmp"
	"fmt"
	"slices"

	"gangway/proto"
)

// explain says why a job that has this reservation, or none, did not start.
func (p *pass) explain(c *class, r *route, reserved *slot) note {
	if reserved != nil && reserved.isClaim() {
		return note{on: reserved.parts, Wait: Wait{Reason: proto.ReasonResources, Start: reserved.start(),
			Detail: fmt.Sprintf("%s; it waits for %s to stop, and has the room on ", r.needs, nameJobs(reserved.victims))}}
	}
	w := p.shutOut(c, r)
	if w == nil {
		w = r.behind(p.rivalry(r).rival)
	}
	n := note{Wait: *w}
	switch {
	case reserved == nil:
	case reserved.from == someday:
		n.Detail, n.on = n.Detail+"; it waits for jobs without a time limit on ", reserved.parts
	default:
		n.Start, n.Detail, n.on = reserved.from, n.Detail+"; room is kept for it on ", reserved.parts
	}
	return n
}

// behind returns the reason of the jobs that wait for room on r, after another job or after none.
func (r *route) behind(rival *entry) *Wait {
	var id proto.JobID
	if rival != nil {
		id = rival.id
	}
	if r.said == nil || r.saidRival != id {
		r.said, r.saidRival = &Wait{Reason: proto.ReasonResources, Detail: r.needs}, id
		if rival != nil {
			r.said.Reason, r.said.Detail = proto.ReasonPriority, r.needs+"; job "+id.String()+" is ahead of it for the same nodes"
		}
	}
	return r.said
}

// hindrance returns a route on which no limit keeps c's jobs from starting,
// or else the limit on the first.
func (p *pass) hindrance(c *class) (*route, excess) {
	for _, r := range c.routes {
		if p.limitOn(c, r).meter == nil {
			return r, excess{}
		}
	}
	return c.routes[0], p.limitOn(c, c.routes[0])
}

// judge says why a class gets no room, and on which route. It reports whether only other jobs are in the way.
func (p *pass) judge(h *hearing) (r *route, x excess, queued bool) {
	c := h.class
	if r, x = p.hindrance(c); x.meter != nil {
		h.wait = x.wait(p.rules.LimitPeriod)
		if h.capped = true; !slices.ContainsFunc(c.ways, func(r *route) bool { return p.limitOn(c, r).meter != x.meter }) {
			h.holder = x.meter
		}
		return r, x, false
	}
	if h.wait = p.shutOut(c, r); h.wait != nil {
		return r, x, false
	}
	tried := p.rivalry(r)
	h.wait = r.behind(cmp.Or(tried.first, tried.rival))
	h.share()
	return r, x, true
}

// turnAway records why a job and all behind it in its class get no reservation.
// Only the first on a route can be waiting for resources alone.
func (p *pass) turnAway(t *turn) {
	h := t.hearing
	h.priority = t.priority()
	h.refuse(p.capped)
	r, x, queued := p.judge(h)
	if x.meter != nil {
		p.awaitLimit(t, r, x)
	}
	if !queued {
		return
	}
	if n, ok := p.ripens(t.entry, nil); ok {
		p.note(t, n)
	}
	if h.wait.Reason == proto.ReasonResources {
		p.note(t, note{Wait: *h.wait})
		p.attempt(r).first, h.wait = t.entry, r.behind(t.entry)
	}
}

// note records why a job waits, unless an earlier copy of it has.
func (p *pass) note(t *turn, n note) {
	if _, ok := p.plan.jobs[t.id]; !ok {
		n.Priority, n.class = int64(t.priority()), t.class
		p.plan.jobs[t.id] = n
	}
}
