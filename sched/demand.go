package sched

import (
	"iter"
	"math"
	"slices"
	"sort"

	"gangway/proto"
)

// demandStarts bounds the starts that one Demand supposes. What lies beyond
// them is asked for once they have been made.
const demandStarts = 1 << 14

// Demand returns how many more nodes each pool needs, beyond those that it has,
// for all the jobs that could then start now. It leaves out the pools that need
// none, and changes nothing.
func (s *Scheduler) Demand(now proto.Time) map[proto.PoolName]int {
	d := &demand{unused: make([][]*node, len(s.pools)), futile: map[*route]proto.Time{}}
	for i, p := range s.pools {
		d.unused[i] = s.room(p)
	}
	if d.exhausted() {
		return nil
	}
	d.pass = s.begin(now, math.MaxInt)
	defer d.forget()
	d.growing = true
	l := d.front(slices.Clip(s.queue.fresh))
	if l.draw != nil {
		l.draw.wants, l.draw.halted = d.wants, func() bool { return len(d.hearings) >= 2*demandStarts }
	}
	for t := d.next(l); t != nil && !d.exhausted(); t = d.next(l) {
		if d.serve(t) {
			if next := t.next(); next != nil {
				l.turns.push(d.turnIn(t.hearing, next))
			}
		}
	}
	return d.added
}

// demand is a rehearsal in which the pools add a node whenever that starts a
// job. An added node joins the vacancies, so that later jobs fill it.
type demand struct {
	*pass
	// unused has the nodes that each pool could yet add.
	unused [][]*node
	added  map[proto.PoolName]int
	starts int
	// futile holds the earliest end for which no growth would do.
	futile map[*route]proto.Time
}

func (d *demand) exhausted() bool {
	return d.starts >= demandStarts || !slices.ContainsFunc(d.unused, func(nodes []*node) bool { return len(nodes) > 0 })
}

// admitAwaiting opens those of c's routes that wait for a pool, until the pass is rolled back.
func (p *pass) admitAwaiting(c *class) {
	if was := c.access; was.awaiting != nil {
		c.access = &access{version: was.version, ways: was.ways, routes: slices.Concat(was.routes, was.awaiting), home: was.home}
		p.onUndo(func() { c.access = was })
	}
}

// wants reports whether a seat, or any below it, might get room.
func (d *demand) wants(b *bay, at int) bool {
	until := d.endOf(b, at)
	return slices.ContainsFunc(b.ways, func(r *route) bool {
		futile, ok := d.futile[r]
		return (r.away == "" || r.grows) && (!ok || until < futile)
	})
}

// serve finds room for each copy of a job. One that no pool can help reserves
// as it would in a pass, which may leave the jobs behind it to the pools. It
// reports whether the next job of the class stands a chance.
func (d *demand) serve(t *turn) bool {
	c := t.class
	for ; t.copies > 0 && !d.exhausted(); t.copies-- {
		inFront := d.firm[c] > 0 || d.mayReserve(c)
		_, kept := d.recall(t.entry)
		var sl *slot
		if kept != nil && kept.isClaim() {
			sl = kept
		} else if inFront || d.rules.Backfill.Enabled {
			if sl = d.startNow(c, kept); sl == nil {
				sl = d.grow(c)
			}
		}
		if sl == nil && inFront {
			sl = d.reserve(c, kept)
		}
		if sl == nil {
			return false
		}
		sl.entry = t.entry
		if d.hold(sl); sl.from != d.now {
			d.reservations = append(d.reservations, sl)
		}
		d.starts++
	}
	return true
}

// grow starts a job of c on the cheapest new nodes that let it, or returns nil.
func (d *demand) grow(c *class) (best *slot) {
	for _, r := range c.routes {
		if d.limitOn(c, r).meter != nil {
			continue
		}
		if sl := d.growOn(c, r); sl != nil && (best == nil || sl.dearest().compare(best.dearest()) < 0) {
			best = sl
		}
	}
	if best != nil {
		for _, part := range best.parts {
			d.add(part.node)
		}
	}
	return best
}

// growOn offers the gang more and more new nodes, until it has just enough.
func (d *demand) growOn(c *class, r *route) *slot {
	until := d.now.Add(c.acceptable(r, d.now))
	if futile, ok := d.futile[r]; ok && until >= futile {
		return nil
	}
	bid, narrow := d.bidDuring(r, d.now, until), r.narrow()
	var fresh [][]*node
	most := 0
	for _, nodes := range d.unused {
		if len(nodes) == 0 {
			continue
		}
		if _, suits := bid(nodes[0]); suits {
			fresh, most = append(fresh, nodes), most+len(nodes)
		}
	}
	place := func(n int) []offer { return narrow.place(followed(d.candidates(r), fresh, n), bid) }
	for few := 0; few < most; few = 2*few + 1 {
		if enough := 2*few + 1; place(enough) != nil {
			enough -= sort.Search(few, func(spared int) bool { return place(enough-spared-1) == nil })
			return d.newSlot(c, r, d.now, place(enough))
		}
	}
	d.futile[r] = until
	return nil
}

// followed yields some nodes, and then the first n of the fresh ones.
func followed(nodes iter.Seq[*node], fresh [][]*node, n int) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for node := range nodes {
			if !yield(node) {
				return
			}
		}
		left := n
		for _, list := range fresh {
			for _, node := range list {
				if left--; left < 0 || !yield(node) {
					return
				}
			}
		}
	}
}

// dearest returns the worst tier of the planned nodes that a slot takes.
func (sl *slot) dearest() tier {
	worst := tier{weight: math.MinInt}
	for _, part := range sl.parts {
		if n := part.node; n.planned && n.tier.compare(worst) > 0 {
			worst = n.tier
		}
	}
	return worst
}

// add counts a node in, if it is new.
func (d *demand) add(n *node) {
	if !n.planned || len(n.running) > 0 {
		return
	}
	i := slices.IndexFunc(d.pools, func(p *pool) bool { return p.Name == n.info.Pool })
	if d.added == nil {
		d.added = map[proto.PoolName]int{}
	}
	d.added[n.info.Pool]++
	if nodes := d.unused[i]; nodes[0] == n {
		d.unused[i] = nodes[1:]
	} else {
		d.unused[i] = slices.DeleteFunc(slices.Clone(nodes), func(m *node) bool { return m == n })
	}
	d.releases++
	d.onUndo(func() { d.unlist(n) })
}
