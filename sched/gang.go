package sched

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"gangway/proto/hostlist"
)

// bidder returns what a node can take of a shape.
type bidder func(*node) (offer, bool)

func (l load) plus(m load) load { return load{l.tasks + m.tasks, l.gpus + m.gpus} }

func (l load) covers(m load) bool { return l.tasks >= m.tasks && l.gpus >= m.gpus }

func (sh *shape) total() load { return load{sh.tasks, sh.gpus} }

// evenLoad is the most that a node takes if that many share the shape equally.
func (sh *shape) evenLoad(nodes int) load {
	return load{ceilDiv(sh.tasks, nodes), ceilDiv(sh.gpus, nodes)}
}

// gang chooses nodes for the whole shape, or returns nil. It uses every pinned
// node, and then as few of the others as it must, which come best first. The
// offers come back in name order, each cut down to what its node is to take.
func (sh *shape) gang(pinned []*node, others iter.Seq[*node], bid bidder) []offer {
	ideal := max(sh.minNodes, sh.fewest)
	if sh.wide {
		ideal = sh.maxNodes
	}
	var (
		offers []offer
		sum    load
		even   = sh.evenLoad(ideal)
		ample  int // offers that can take an even load
	)
	add := func(n *node) bool {
		o, ok := bid(n)
		if ok {
			offers, sum = append(offers, o), sum.plus(o.load)
			if o.covers(even) {
				ample++
			}
		}
		return ok
	}
	choose := func() []offer {
		if len(offers) < sh.minNodes || !sum.covers(sh.total()) {
			return nil
		}
		return sh.divide(sh.choose(offers, len(pinned)))
	}
	for _, n := range pinned {
		if !add(n) {
			return nil
		}
	}
	if len(pinned) == sh.maxNodes || ample == ideal {
		return choose()
	}
	// Stop early with an ideal gang, or with any that spares a worse tier.
	var last tier
	for n := range others {
		if n.tier.coarse() != last && !sh.wide {
			if chosen := choose(); chosen != nil {
				return chosen
			}
		}
		if last = n.tier.coarse(); add(n) && ample == ideal {
			if chosen := choose(); chosen != nil {
				return chosen
			}
		}
	}
	return choose()
}

// choose returns the offers to accept, the first pinned of them included: as
// few as cover the totals, and the best that can share them evenly.
func (sh *shape) choose(offers []offer, pinned int) []offer {
	least, most := sh.minNodes, min(sh.maxNodes, len(offers))
	if sh.wide {
		least = most
	}
	if chosen := sh.chooseEven(offers, pinned, least); chosen != nil {
		return chosen
	}
	for _, largest := range [...]func(a, b offer) int{
		func(a, b offer) int { return cmp.Or(b.gpus-a.gpus, b.tasks-a.tasks) },
		func(a, b offer) int { return cmp.Or(b.tasks-a.tasks, b.gpus-a.gpus) },
	} {
		ranked := slices.Clone(offers)
		slices.SortStableFunc(ranked[pinned:], largest)
		var sum load
		for i, o := range ranked[:most] {
			if sum = sum.plus(o.load); i+1 < least || !sum.covers(sh.total()) {
				continue
			}
			if chosen := sh.chooseEven(offers, pinned, i+1); chosen != nil {
				return chosen
			}
			return ranked[:i+1]
		}
	}
	return nil
}

func (sh *shape) chooseEven(offers []offer, pinned, nodes int) []offer {
	even, chosen := sh.evenLoad(nodes), make([]offer, 0, nodes)
	for i, o := range offers {
		if o.covers(even) {
			if chosen = append(chosen, o); len(chosen) == nodes {
				return chosen
			}
		} else if i < pinned {
			break
		}
	}
	return nil
}

// divide spreads the shape's totals over the chosen offers.
func (sh *shape) divide(chosen []offer) []offer {
	slices.SortFunc(chosen, func(a, b offer) int { return hostlist.Compare(a.node.name, b.node.name) })
	spread(chosen, sh.tasks, func(o *offer) *int { return &o.tasks })
	spread(chosen, sh.gpus, func(o *offer) *int { return &o.gpus })
	return chosen
}

// spread lowers one count of each offer until they add up to total, as evenly
// as they allow. What does not divide goes to the first.
func spread(offers []offer, total int, count func(*offer) *int) {
	filled := func(level int) (sum int) {
		for i := range offers {
			sum += min(*count(&offers[i]), level)
		}
		return sum
	}
	level := sort.Search(total, func(level int) bool { return filled(level+1) > total })
	extra := total - filled(level)
	for i := range offers {
		if n := count(&offers[i]); *n > level {
			*n = level + min(extra, 1)
			extra -= *n - level
		}
	}
}
