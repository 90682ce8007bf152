package sched

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gangway/proto"
)

// maxPlanned is the most nodes of one pool that are planned for at a time.
const maxPlanned = 10_000

// pool is an elastic pool, with stand-ins for the nodes that it could add.
type pool struct {
	proto.Pool
	// model is what each of them is like. Planned are made when they are first needed.
	model   node
	planned []*node
}

// newPools returns the pools, cheapest first.
func (s *Scheduler) newPools() []*pool {
	pools := make([]*pool, len(s.config.Pools))
	for i, declared := range s.config.Pools {
		p, info := &pool{Pool: declared}, &proto.Node{Inventory: declared.Shape, Connected: true}
		info.Pool = declared.Name
		p.model.describe(info)
		p.model.free, p.model.planned, p.model.windows = p.model.usable, true, s.rules.windowsOn(&p.model)
		pools[i] = p
	}
	slices.SortFunc(pools, func(a, b *pool) int { return cmp.Or(a.model.tier.compare(b.model.tier), cmp.Compare(a.Name, b.Name)) })
	for i, p := range pools {
		p.model.order = lastOrder + 1 + i*maxPlanned
	}
	return pools
}

// room returns the nodes that p could add. Each that it has counts, in whatever state.
func (s *Scheduler) room(p *pool) []*node {
	room := min(max(p.Max-s.members[p.Name], 0), maxPlanned)
	for i := len(p.planned); i < room; i++ {
		n := p.model
		n.name, n.order = proto.NodeName(fmt.Sprint(p.Name, "+", i)), n.order+i
		p.planned = append(p.planned, &n)
	}
	return p.planned[:room]
}

// possible returns the known nodes, and then all that the pools could add.
func (s *Scheduler) possible() []*node {
	nodes := slices.Clip(s.known)
	for _, p := range s.pools {
		nodes = append(nodes, s.room(p)...)
	}
	return nodes
}

// growth says which pools must add the nodes of a gang.
func growth(offers []offer) string {
	var names []string
	for _, o := range offers {
		if name := showName(o.node.info.Pool); o.node.planned && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return "it waits for pool " + strings.Join(names, " and pool ") + " to add nodes"
}

// undersized returns a node of p that has less than p's shape promises, if there is one.
func (s *Scheduler) undersized(p *pool) *node {
	for _, n := range s.known {
		if n.info.Pool == p.Name && !p.Describes(&n.info.Inventory) {
			return n
		}
	}
	return nil
}

// awaitPool says why the jobs of c wait, which only a pool could serve. No pool
// grows for a job that a limit holds back.
func (p *pass) awaitPool(c *class) *Wait {
	if slices.ContainsFunc(c.awaiting, func(r *route) bool { return p.limitOn(c, r).meter == nil }) {
		return c.stuck
	}
	return p.limitOn(c, c.awaiting[0]).wait(p.rules.LimitPeriod)
}
