package sched

import (
	"slices"

	"gangway/gres"
	"gangway/proto"
)

// changes are what has happened that could let a class in a bay start.
type changes struct {
	// gained are the nodes where something has come free since all bays were last asleep.
	gained []*node
	// eased is true if a node has changed, or something has come free under a limit,
	// since the last top-up. Restless is true if any bay is awake or may have to be woken.
	eased, restless bool
}

// gain notes that parts, and their use of some limits, have come free.
func (s *Scheduler) gain(parts []part, t *terms) {
	for _, part := range parts {
		s.gainOn(part.node)
	}
	for _, m := range t.meters {
		s.ease(m)
	}
}

func (s *Scheduler) gainOn(n *node) {
	if !n.gained {
		n.gained, s.gained = true, append(s.gained, n)
	}
	n.news, s.eased, s.restless = true, true, true
}

func (s *Scheduler) ease(m *meter) {
	s.rouse(&m.bay)
	s.eased, s.restless = true, true
}

func (s *Scheduler) rouse(b *bay) {
	if len(b.seats) > 0 {
		b.state, s.restless = roused, true
	}
}

// stir wakes the bays that the latest changes could serve, and reports whether any may be awake.
func (p *pass) stir() bool {
	if !p.restless {
		return false
	}
	var news []*node
	for _, n := range p.gained {
		if n.news {
			n.news, news = false, append(news, n)
		}
	}
	room := p.reachOf(news)
	for _, b := range p.bays {
		switch {
		case b.capped && p.eased:
			b.state = roused
		case b.state == asleep && b.meter == nil && room.serves(b.floor, p.endOf(b, 0)):
			b.state = stirred
		}
	}
	p.eased = false
	return true
}

// lull puts the bays to sleep, but for those that a draw has left unfinished.
func (p *pass) lull(left []cursor) {
	unfinished := make([]bool, len(p.bays))
	for _, c := range left {
		unfinished[c.bay.index] = true
	}
	for i, b := range p.bays {
		if !unfinished[i] {
			b.state = asleep
		}
	}
	if len(left) == 0 {
		for _, n := range p.gained {
			n.gained, n.news = false, false
		}
		p.changes = changes{gained: slices.Delete(p.gained, 0, len(p.gained))}
	}
}

// footprint is so much of one node.
type footprint struct {
	cpus, gpus int
	memory     proto.MiB
}

// footprintOf returns no more than what any node must have free to be of use to one of some routes.
func footprintOf(routes []*route) footprint {
	f := footprint{maxCount, gres.MaxDevices, maxMemory}
	for _, r := range routes {
		need := r.need(r.floor)
		// On a node without memory, all that depends on the node's size is nothing.
		f = footprint{min(f.cpus, need.cpus), min(f.gpus, need.gpus), min(f.memory, r.memoryFor(&node{}, need.cpus, need.gpus))}
	}
	return f
}

// reach sums up some nodes, so that most bays are ruled out without a look at
// any. For each number of GPUs it has the most that a node with that many free
// has of all else, and the longest that one has them for.
type reach [gres.MaxDevices + 1]struct {
	cpus   int
	memory proto.MiB
	until  proto.Time
}

func (p *pass) reachOf(nodes []*node) *reach {
	r := new(reach)
	widen := func(gpus, cpus int, memory proto.MiB, until proto.Time) {
		at := &r[gpus]
		at.cpus, at.memory, at.until = max(at.cpus, cpus), max(at.memory, memory), max(at.until, until)
	}
	add := func(n *node, until proto.Time) {
		if free := n.freeDuring(p.now, p.now, until); free.cpus > 0 {
			widen((free.devices & n.gpus).Len(), free.cpus, free.memory, until)
		}
	}
	p.work += len(nodes)
	for _, n := range nodes {
		if n.available {
			for _, reserved := range n.reserved {
				add(n, reserved.from)
			}
			add(n, proto.Never)
		}
	}
	for gpus := gres.MaxDevices; gpus > 0; gpus-- {
		widen(gpus-1, r[gpus].cpus, r[gpus].memory, r[gpus].until)
	}
	return r
}

func (r *reach) serves(f footprint, until proto.Time) bool {
	at := &r[f.gpus]
	return f.cpus <= at.cpus && f.memory <= at.memory && until <= at.until
}
