package sched

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gangway/proto"
)

const (
	// exactVictims is the most candidates of which every set is tried.
	exactVictims = 12
	// nodeSteps bounds the sets tried on each node, when there are more.
	nodeSteps = 256
)

// hunt is one search for the cheapest victims that let a whole gang start. It
// evicts jobs through the pass's undo log, and asks placement whether that will do.
type hunt struct {
	*pass
	right
	route *route
	nodes []*node
	bid   bidder
}

// hunt returns a claim for a job of c that can start at ready, and whom to
// preempt for it. It counts on no job that would outlast latest.
func (p *pass) hunt(c *class, q quest, prey []*tenure, ready, latest proto.Time) (*slot, []*tenure) {
	defer p.rollback(len(p.undo))
	r, from, limit := q.route.narrow(), p.now+1, c.acceptable(q.route, ready)
	until := ready.Add(limit)
	h := &hunt{pass: p, right: q.right, route: r}
	h.bid = r.during(from, until, r.bid(func(n *node) amount { return n.freeDuring(p.now, from, until).intersect(n.unevicted()) }))
	suits := map[*node]bool{}
	for _, n := range p.known {
		if _, ok := r.bidEmpty(n); ok && n.available {
			h.nodes, suits[n] = append(h.nodes, n), true
		}
	}
	for _, t := range p.hunts.runs {
		if p.leaving(t) && p.goneBy(t) <= latest {
			t.evicted = true
			p.onUndo(func() { t.evicted = false })
		}
	}
	victims, ok := h.choose(slices.DeleteFunc(slices.Clone(prey), func(v *tenure) bool {
		return v.evicted || p.goneBy(v) > latest || !slices.ContainsFunc(v.parts, func(part part) bool { return suits[part.node] })
	}))
	if !ok {
		return nil, nil
	}
	h.evict(victims...)
	sl := &slot{route: q.route, terms: c.termsOn(r), from: from, ready: ready, limit: limit, version: p.version}
	for _, o := range h.place() {
		// Idle devices are the surest to be there.
		part := r.take(o, o.node.free.devices)
		sl.parts = append(sl.parts, part)
		for _, u := range o.node.running {
			if u.evicted && !slices.Contains(sl.victims, u.tenure) {
				sl.victims = append(sl.victims, u.tenure)
			}
		}
	}
	size := sizeOf(sl.parts)
	if sl.use = useOf(size); len(sl.victims) == 0 || !p.allows(sl) || q.entitled && !sl.terms.entitled(size) {
		return nil, nil
	}
	return sl, victims
}

// unevicted returns what the jobs that are to stay leave of n.
func (n *node) unevicted() amount {
	free := n.usable
	for _, u := range n.running {
		if !u.evicted {
			free = free.minus(u.amount)
		}
	}
	return free
}

// evict takes jobs off their nodes, but none that a guarantee has come to guard.
func (h *hunt) evict(victims ...*tenure) {
	for _, v := range victims {
		if !v.evicted && !h.guarded(v) {
			v.evicted = true
			v.leave(1)
			h.onUndo(func() {
				v.evicted = false
				v.leave(-1)
			})
		}
	}
}

func (h *hunt) place() []offer { return h.route.place(slices.Values(h.nodes), h.bid) }

func (h *hunt) fits() bool { return h.place() != nil }

// suffice reports whether evicting victims makes enough true.
func (h *hunt) suffice(victims []*tenure, enough func() bool) bool {
	defer h.rollback(len(h.undo))
	h.evict(victims...)
	return enough()
}

func (h *hunt) total(victims []*tenure) (sum float64) {
	for _, v := range victims {
		sum += h.cost(v)
	}
	return sum
}

// choose returns the victims from prey, which comes cheapest first.
func (h *hunt) choose(prey []*tenure) (best []*tenure, ok bool) {
	if h.fits() {
		return nil, true
	}
	if len(prey) <= exactVictims {
		best = h.cheapest(prey, h.fits, math.MaxInt)
		return best, best != nil
	}
	for _, order := range [...][]*tenure{h.byNode(prey), prey} {
		if victims := h.fewest(order); victims != nil && (best == nil || h.total(victims) < h.total(best)) {
			best = victims
		}
	}
	return best, best != nil
}

// cheapest searches the sets of prey, by branch and bound, for the cheapest
// that is enough. After so many steps it settles for the best so far.
func (h *hunt) cheapest(prey []*tenure, enough func() bool, steps int) (best []*tenure) {
	bound := math.Inf(1)
	var try func(chosen, rest []*tenure, cost float64)
	try = func(chosen, rest []*tenure, cost float64) {
		if enough() {
			best, bound = slices.Clone(chosen), cost
			return
		}
		for i, v := range rest {
			if steps--; steps < 0 || cost+h.cost(v) >= bound {
				return
			}
			mark := len(h.undo)
			if h.evict(v); v.evicted {
				try(append(chosen, v), rest[i+1:], cost+h.cost(v))
			}
			h.rollback(mark)
		}
	}
	try(nil, prey, 0)
	return best
}

// byNode lists the cheapest victims that would clear an even part of the gang
// on each node, the cheapest node first.
func (h *hunt) byNode(prey []*tenure) []*tenure {
	on := map[*node][]*tenure{}
	for _, v := range prey {
		for _, part := range v.parts {
			on[part.node] = append(on[part.node], v)
		}
	}
	even := h.route.evenLoad(h.route.least.Nodes)
	var sets [][]*tenure
	for _, n := range h.nodes {
		cleared := func() bool { o, ok := h.bid(n); return ok && o.covers(even) }
		if h.suffice(on[n], cleared) {
			sets = append(sets, h.cheapest(on[n], cleared, max(nodeSteps, len(on[n]))))
		}
	}
	slices.SortStableFunc(sets, func(a, b []*tenure) int { return cmp.Compare(h.total(a), h.total(b)) })
	return slices.Concat(sets...)
}

// fewest takes victims in order until the gang fits, and then spares all that
// it can, the dearest first. It returns nil if all are not enough.
func (h *hunt) fewest(order []*tenure) []*tenure {
	if !h.suffice(order, h.fits) {
		return nil
	}
	all := h.nodes
	defer func() { h.nodes = all }()
	mark, needed := len(h.undo), map[*tenure]bool{}
	h.evict(order[:sort.Search(len(order), func(n int) bool { return h.suffice(order[:n], h.fits) })]...)
	offers := h.place()
	h.nodes = nil
	for _, o := range offers {
		h.nodes = append(h.nodes, o.node)
		for _, u := range o.node.running {
			needed[u.tenure] = u.evicted
		}
	}
	h.rollback(mark)
	// Spared or not, they stay in the order that the guarantees allowed.
	victims := slices.DeleteFunc(slices.Clone(order), func(v *tenure) bool {
		defer delete(needed, v)
		return !needed[v]
	})
	for _, v := range slices.SortedStableFunc(slices.Values(victims), func(a, b *tenure) int { return cmp.Compare(h.cost(b), h.cost(a)) }) {
		if others := slices.DeleteFunc(slices.Clone(victims), func(u *tenure) bool { return u == v }); h.suffice(others, h.fits) {
			victims = others
		}
	}
	return victims
}
