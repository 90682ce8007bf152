package sched

import (
	"cmp"
	"slices"

	"gangway/proto"
)

// distinct puts blockers in order of their ends, each once, and without the job itself.
func distinct(blockers []proto.Blocker, self proto.JobID) []proto.Blocker {
	slices.SortFunc(blockers, func(a, b proto.Blocker) int { return cmp.Or(cmp.Compare(a.Until, b.Until), cmp.Compare(a.Job, b.Job)) })
	seen := map[proto.JobID]bool{self: true}
	return slices.DeleteFunc(blockers, func(b proto.Blocker) bool {
		defer func() { seen[b.Job] = true }()
		return seen[b.Job]
	})
}

func (sl *slot) blocker() proto.Blocker {
	return proto.Blocker{Job: sl.entry.id, User: sl.entry.class.user, State: proto.Pending, Until: sl.until()}
}

// inTheWay returns the jobs that hold something that a slot needs, and must end before it starts.
func (p *pass) inTheWay(sl *slot) (blockers []proto.Blocker) {
	for _, v := range sl.victims {
		blockers = append(blockers, v.blocker())
	}
	if sl.isClaim() {
		return blockers
	}
	for _, part := range sl.parts {
		n := part.node
		free := n.freeDuring(p.now, p.now, sl.until())
		counted := free.cpus < part.cpus || free.memory < part.memory
		for _, u := range slices.Concat(n.running, n.reserved) {
			switch {
			case u.until > sl.from && sl.from != someday, !counted && !part.clashes(u.amount, free):
			case u.tenure != nil:
				blockers = append(blockers, u.tenure.blocker())
			default:
				blockers = append(blockers, u.slot.blocker())
			}
		}
	}
	return blockers
}

// clashes reports whether another's GPUs or stock stand in the way of p, when free is all that is left.
func (p part) clashes(other, free amount) bool {
	stocks, lacks := p.node.stocks, p.counts().Minus(free.counts())
	for i := range lacks {
		if lacks[i] > 0 && other.counts().At(i) > 0 {
			return true
		}
	}
	return other.devices&(p.devices|p.counts().Sharded(stocks)) != 0 || other.counts().Sharded(stocks)&p.devices != 0
}

// holders returns the jobs that have, or are promised, some of a node that suits r in its window.
func (p *pass) holders(r *route) (blockers []proto.Blocker) {
	for _, n := range p.known {
		if _, suits := r.bidEmpty(n); !suits {
			continue
		}
		for _, u := range n.running {
			blockers = append(blockers, u.tenure.blocker())
		}
		for _, u := range n.reserved {
			if u.slot.from < r.window.End {
				blockers = append(blockers, u.slot.blocker())
			}
		}
	}
	return blockers
}

// blockers returns the jobs that count against the limit.
func (x excess) blockers() (blockers []proto.Blocker) {
	counts := func(gpus microGPUs) bool { return gpus > 0 || x.key == cpusLimit || x.key == jobsLimit }
	for t := range x.runs {
		if counts(gpusOf(t.size)) {
			blockers = append(blockers, t.blocker())
		}
	}
	for _, sl := range x.pledges {
		if counts(sl.use.gpus) {
			blockers = append(blockers, sl.blocker())
		}
	}
	return blockers
}

// obstacles are in the order of nearness to serving.
var obstacles = []proto.Obstacle{
	proto.NodeOutside, proto.NodeAvoided, proto.NodeUnsuitable, proto.NodeTooSmall, proto.NodeUnavailable, proto.NodeWithholds,
	proto.NodeSetAside, proto.NodeInUse, proto.NodeLacksGPUs, proto.NodeLacksStock, proto.NodeLacksCPUs, proto.NodeLacksMemory, proto.NodePromised, proto.NodeHasRoom,
}

// sortNodes groups the nodes of the routes' partitions, each by the route on which it fares best.
func (p *pass) sortNodes(c *class, routes []*route) (groups []proto.NodeGroup) {
	sorted := make([][]*node, len(obstacles))
	for _, n := range p.known {
		best := -1
		for _, r := range routes {
			if r.err == nil && r.inPartition(n) {
				best = max(best, slices.Index(obstacles, p.obstacleOn(n, r, p.now.Add(c.acceptable(r, p.now)))))
			}
		}
		if best >= 0 {
			sorted[best] = append(sorted[best], n)
		}
	}
	for i, nodes := range sorted {
		if nodes != nil {
			groups = append(groups, proto.NodeGroup{Obstacle: obstacles[i], Count: len(nodes), Nodes: nameNodes(nodes)})
		}
	}
	return groups
}

// obstacleOn asks n for offers, taking away one thing after another from the idle node.
func (p *pass) obstacleOn(n *node, r *route, until proto.Time) proto.Obstacle {
	refuses := func(free amount) bool { _, ok := r.offer(n, free); return !ok }
	closes, _ := r.openUntil(n, p.now)
	switch {
	case !r.inWindow(n):
		return proto.NodeOutside
	case slices.Contains(r.avoid, n.name):
		return proto.NodeAvoided
	case !r.admits(n):
		return proto.NodeUnsuitable
	case refuses(n.total):
		return proto.NodeTooSmall
	case !n.available:
		return proto.NodeUnavailable
	case refuses(n.usable) || r.away != "" && r.impaired(n):
		return proto.NodeWithholds
	case closes < until:
		return proto.NodeSetAside
	case r.exclusive && refuses(n.free):
		return proto.NodeInUse
	case refuses(amount{n.total.cpus, n.total.memory, n.free.devices, n.usable.stock}):
		return proto.NodeLacksGPUs
	case refuses(amount{n.total.cpus, n.total.memory, n.free.devices, n.free.stock}):
		return proto.NodeLacksStock
	case refuses(amount{n.free.cpus, n.total.memory, n.free.devices, n.free.stock}):
		return proto.NodeLacksCPUs
	case refuses(n.free):
		return proto.NodeLacksMemory
	case refuses(n.freeDuring(p.now, p.now, until)):
		return proto.NodePromised
	}
	return proto.NodeHasRoom
}
