package sched

import (
	"cmp"
	"iter"
	"slices"

	"gangway/proto"
	"gangway/proto/constraint"
)

// The cache of routes, which refused submissions also fill, is emptied at
// maxRouteBytes. A route counts as routeBytes plus the length of its request.
const (
	maxRouteBytes = 32 << 20
	routeBytes    = 512
)

// route is one way to run a request: its shape on the nodes of one partition
// that suit it. It lasts until the configuration or what a node has changes.
type route struct {
	routeKey
	partition proto.Partition
	*shape
	constraint constraint.Expr
	nodelist
	// barred has the nodes that are excluded, and those to avoid.
	barred map[proto.NodeName]bool
	avoid  []proto.NodeName
	// window is the reservation that it runs in, if any.
	window   *window
	topology []string

	// err says why the route could never be taken. Otherwise least is the
	// smallest allocation, needs says so in words, and sample has nodes for it.
	err    error
	least  proto.Totals
	needs  string
	sample []*node
	// As of version, away says what it awaits if the nodes as they are could not
	// serve it, and grows is true if a pool could add those.
	version uint64
	away    string
	grows   bool

	// work is the scheduler's count, to which each look at a node adds.
	work      *int
	lastEmpty verdict
	// said is the reason that its jobs were last given, with the job ahead of them, if any.
	said      *Wait
	saidRival proto.JobID

	// What the pass that is under way has found, for all the route's classes.
	tried attempt
}

type routeKey struct {
	resourcesKey, avoidKey string
	reservation            string
	partitionName          proto.PartitionName
	// owner is empty for all the users who have no node to themselves.
	owner proto.UserName
}

// nodelist is --nodelist: nodes that must all be used, or if they are too
// many for that, the nodes to choose from.
type nodelist struct {
	pinned, pool []*node
	listed       map[*node]bool
}

func newNodelist(sh *shape, nodes []*node) nodelist {
	slices.SortFunc(nodes, compareNodes)
	nodes = slices.Compact(nodes)
	if len(nodes) == 0 {
		return nodelist{}
	}
	l := nodelist{listed: make(map[*node]bool, len(nodes))}
	for _, n := range nodes {
		l.listed[n] = true
	}
	if len(nodes) > sh.maxNodes {
		l.pool = nodes
	} else {
		l.pinned, sh.minNodes = nodes, max(sh.minNodes, len(nodes))
	}
	return l
}

// others yields the candidates that the list leaves to choose from.
func (l nodelist) others(candidates iter.Seq[*node]) iter.Seq[*node] {
	if len(l.listed) == 0 {
		return candidates
	}
	return func(yield func(*node) bool) {
		for n := range candidates {
			if l.listed[n] == (l.pool != nil) && !yield(n) {
				return
			}
		}
	}
}

// admits reports whether the request may use n.
func (r *route) admits(n *node) bool {
	*r.work++
	return n.info != nil && r.inPartition(n) && r.inWindow(n) && r.ownerMayUse(n) && r.constraint.Match(n.info.Features) && !r.barred[n.name] &&
		(r.listed[n] || r.pool == nil && len(r.pinned) < r.maxNodes)
}

func (r *route) inPartition(n *node) bool { return slices.Contains(n.info.Partitions, r.partitionName) }

func (r *route) inWindow(n *node) bool {
	return r.window == nil || slices.Contains(n.windows, r.window)
}

func (r *route) ownerMayUse(n *node) bool { return n.info.OnlyUser == "" || n.info.OnlyUser == r.owner }

// bid makes offers out of what free returns for each available node.
func (r *route) bid(free func(*node) amount) bidder {
	return func(n *node) (offer, bool) {
		if !n.available || !r.admits(n) {
			return offer{}, false
		}
		return r.offer(n, free(n))
	}
}

// bidEmpty makes offers as if every node were empty, available and sound.
func (r *route) bidEmpty(n *node) (o offer, ok bool) {
	if last := &r.lastEmpty; n.kind != 0 && n.kind == last.kind && n.info != nil {
		*r.work++
		return offer{n, n.total, last.load}, last.ok
	}
	if r.admits(n) {
		o, ok = r.offer(n, n.total)
	}
	if r.barred == nil && r.listed == nil && r.window == nil {
		r.lastEmpty = verdict{n.kind, o.load, ok}
	}
	return o, ok
}

// verdict is what the empty nodes of one kind offer to a route that names no nodes.
type verdict struct {
	kind uint64
	load load
	ok   bool
}

func (r *route) place(candidates iter.Seq[*node], bid bidder) []offer {
	return r.gang(r.pinned, r.others(candidates), bid)
}

// narrow returns r as it would be if it took as few nodes as will do.
func (r *route) narrow() *route {
	narrow, sh := *r, *r.shape
	narrow.shape, sh.wide = &sh, false
	return &narrow
}

// route returns the way for c to run in a partition, off the nodes to avoid.
func (s *Scheduler) route(c *class, partition proto.PartitionName, avoid []proto.NodeName) *route {
	key := routeKey{resourcesKey: c.resourcesKey, partitionName: partition, reservation: c.reservation}
	barred := c.resources.Exclude
	if len(avoid) > 0 {
		key.avoidKey, barred = string(appendNames(nil, avoid...)), slices.Concat(barred, avoid)
	}
	if s.owners[c.user] > 0 {
		key.owner = c.user
	}
	r := s.routes[key]
	if r == nil {
		r = &route{routeKey: key, avoid: avoid, work: &s.work}
		if len(barred) > 0 {
			r.barred = make(map[proto.NodeName]bool, len(barred))
		}
		for _, name := range barred {
			r.barred[name] = true
		}
		if r.err = s.parse(r, c.resources); r.err == nil {
			r.err = s.survey(r, c.resources)
		}
		if s.cached += routeBytes + len(key.resourcesKey); s.cached > maxRouteBytes {
			s.forgetRoutes()
		}
		s.routes[key] = r
	}
	if r.err == nil && r.version != s.version {
		s.muster(r)
	}
	return r
}

func (s *Scheduler) forgetRoutes() { s.routes, s.cached = map[routeKey]*route{}, 0 }

// routesOf returns a route for each of c's partitions. They keep off the nodes
// that c avoids, of which the oldest are forgiven until the others could run it.
func (s *Scheduler) routesOf(c *class) []*route {
	routes := make([]*route, len(c.partitions))
	open := func(r *route) bool {
		return s.refusal(c, r).err == nil && r.away == "" && r.partition.State.Starts()
	}
	for avoid := c.avoid; ; avoid = avoid[1:] {
		for i, name := range c.partitions {
			routes[i] = s.route(c, name, avoid)
		}
		if len(avoid) == 0 || slices.ContainsFunc(routes, open) {
			return routes
		}
	}
}

func (r *route) maxTime() proto.Duration { return cmp.Or(r.partition.MaxTime, proto.Unlimited) }
