package sched

// sweep brings the next slice of a long queue up to date. It goes backwards,
// since the last class takes the place of any that leaves.
func (p *pass) sweep() {
	if p.now < p.pace.rested {
		return
	}
	classes, began := p.queue.classes, p.work
	for left := len(classes); left > 0 && p.work-began < p.bounds.sweepWork; left-- {
		if p.pace.swept--; p.pace.swept < 0 || p.pace.swept >= len(classes) {
			p.pace.swept = len(classes) - 1
		}
		if c := classes[p.pace.swept]; !c.heard {
			p.revise(c)
		}
		p.pace.unswept = max(p.pace.unswept-1, 0)
	}
}

// absorb returns the fresh classes if they are few enough to be tried in
// turn. Otherwise it seats them, and they are drawn like any others.
func (p *pass) absorb(fresh []*class) []*class {
	if len(fresh) <= p.bounds.shortlist {
		return fresh
	}
	p.standUp(p.now)
	p.reservations = p.promises
	for _, c := range fresh {
		p.examine(c)
	}
	p.shares.Rank(p.now)
	for _, c := range fresh {
		p.revise(c)
	}
	// What was found of the routes holds only with those reservations.
	p.serial++
	p.id = p.serial
	return nil
}

// revise ranks and seats a class, and says why it waits, without trying to start it.
func (p *pass) revise(c *class) {
	h := p.examine(c)
	if p.rank(&h); !h.closed {
		p.judge(&h)
		h.closed, h.refused = true, true
	}
	if p.record(&h) && h.holder == nil {
		p.rouse(c.bay)
	}
}
