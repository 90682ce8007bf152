package sched

import "gangway/proto"

// hearing is what one pass makes of a class.
type hearing struct {
	class *class
	// first is the standing of its head, and priority what listings are to show.
	first    standing
	priority uint32
	// wait is why the jobs wait that have no note of their own. Holder is the
	// meter whose limits alone would keep them from starting, if there is one.
	wait   *Wait
	holder *meter
	// notice is that of its bay, if the reason would be the same for any class there.
	notice *notice

	// fresh is true if the class is new to a top-up.
	fresh bool
	// Started is true if one of its jobs has, and refused if one could not;
	// capped, if a limit had a part in that. Closed is true once all have been dealt with.
	started, refused, capped, closed bool
}

func (h *hearing) refuse(capped bool) { h.refused, h.capped = true, h.capped || capped }

// share is for a reason that has only to do with the route, if there is just one.
func (h *hearing) share() {
	if c := h.class; len(c.ways) == 1 {
		h.notice = &c.home.notice
	}
}

var (
	tooLate      = &Wait{Reason: proto.ReasonDeadline, Detail: "it can no longer finish by its deadline"}
	windowClosed = &Wait{Reason: proto.ReasonReservation, Detail: "it can no longer finish within its reservation; lower its time limit, or cancel it"}
)

// obstacle returns what keeps c's jobs from starting however much is free.
func (p *pass) obstacle(c *class) *Wait {
	if p.resolve(c); p.growing {
		p.admitAwaiting(c)
	}
	switch {
	case c.stuck != nil && c.awaiting != nil:
		return p.awaitPool(c)
	case c.stuck != nil || p.now <= c.lastStart():
		return c.stuck
	case c.due() == c.closes:
		return windowClosed
	}
	return tooLate
}

// examine begins a hearing, and closes it if the class has an obstacle.
func (p *pass) examine(c *class) hearing {
	h := hearing{class: c, wait: p.obstacle(c)}
	switch b := c.backlog; {
	case h.wait == nil:
		b.consider(c.head)
		return h
	case b.oldest != nil && b.oldest.class == c:
		b.oldest = nil
	}
	// One that only lacks nodes stays in its bay, to be drawn when they come.
	if h.closed, h.refused = true, c.stuck != nil && c.home != nil; h.refused && h.wait == c.stuck {
		h.share()
	}
	return h
}

// summon begins the hearings of those classes that have jobs, and have had none.
func (p *pass) summon(classes []*class) []*hearing {
	first, all := len(p.hearings), make([]hearing, 0, len(classes))
	for _, c := range classes {
		if c.head != nil && !c.heard {
			c.heard, all = true, append(all, p.examine(c))
			p.hearings = append(p.hearings, &all[len(all)-1])
		}
	}
	return p.hearings[first:]
}

// lineUp gives a turn to the first job of each class that stands a chance.
func (p *pass) lineUp(hearings []*hearing) *line {
	turns := make([]*turn, 0, len(hearings))
	for _, h := range hearings {
		if t := p.rank(h); !h.closed {
			turns = append(turns, &t)
		}
	}
	return newLine(turns, byStanding)
}

// hear returns the first turn of a class that has been drawn, if it stands a chance.
func (p *pass) hear(c *class) *turn {
	for _, h := range p.summon([]*class{c}) {
		if t := p.rank(h); !h.closed {
			return &t
		}
	}
	return nil
}

// rank works out the standing of a class's head, unless it can never start as things are.
func (p *pass) rank(h *hearing) turn {
	if h.closed && !h.refused {
		return turn{}
	}
	t := p.turnOf(h.class.head)
	if h.first, t.hearing = t.standing, h; !h.closed {
		h.priority = t.priority()
	}
	return t
}

func (p *pass) turnIn(h *hearing, e *entry) *turn {
	t := p.turnOf(e)
	t.hearing = h
	return &t
}

// bay returns where a class that was refused is to wait.
func (h *hearing) bay() *bay {
	if h.holder != nil {
		return &h.holder.bay
	}
	return h.class.home
}

// record shows the outcome of a hearing, and seats the class for later passes.
// It reports whether that is news to its bay.
func (p *pass) record(h *hearing) (news bool) {
	c := h.class
	if c.priority.Store(h.priority); h.closed {
		c.post(h.wait, h.notice)
	}
	switch {
	case h.started || !h.closed:
		p.queue.refresh(c)
		fallthrough
	case !h.refused:
		p.unseat(c)
		return false
	}
	news = p.seat(h.bay(), h.first, c.briefest(p.now))
	c.bay.capped = c.bay.capped || h.capped && h.holder == nil
	return news
}
