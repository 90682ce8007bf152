package sched

import (
	"maps"
	"slices"

	"gangway/gres"
	"gangway/proto"
)

// SetNode adds or replaces a node. It reads the inventory, with partitions
// resolved, its health, and whether it is available. It keeps info.
func (s *Scheduler) SetNode(info *proto.Node) {
	n := s.node(info.Name)
	switch old := n.info; {
	case old == nil || !sameOffer(old, info):
		s.delist(n)
		s.reshaped()
		n.describe(info)
		n.windows = s.rules.windowsOn(n)
		s.enlist(n)
	case n.available != info.Available() || n.withheld() != info.Unusable():
		s.restated()
		n.describe(info)
	default:
		if n.info = info; !sameWords(old, info) {
			s.restated()
		}
		return
	}
	n.changed = s.version
	s.reindex(n)
	s.gainOn(n)
}

// sameOffer reports whether two descriptions of a node are alike to placement.
func sameOffer(a, b *proto.Node) bool {
	return alike(a, b) && maps.Equal(a.Labels, b.Labels)
}

func alike(a, b *proto.Node) bool {
	return a.CPUs == b.CPUs && a.Memory == b.Memory && a.Weight == b.Weight && a.OnlyUser == b.OnlyUser && a.Pool == b.Pool &&
		slices.Equal(a.Features, b.Features) && slices.Equal(a.Partitions, b.Partitions) &&
		slices.Equal(a.Stocks, b.Stocks) && sameDevices(a.Devices, b.Devices)
}

func sameDevices(a, b []gres.Device) bool {
	if len(a) > 0 && len(a) == len(b) && &a[0] == &b[0] {
		return true
	}
	return slices.EqualFunc(a, b, func(x, y gres.Device) bool {
		return x.Kind == y.Kind && x.Type == y.Type && x.MemoryMiB == y.MemoryMiB && x.Parent == y.Parent && slices.Equal(x.Links, y.Links) &&
			(x.NUMA == y.NUMA || x.NUMA != nil && y.NUMA != nil && *x.NUMA == *y.NUMA)
	})
}

// sameWords reports whether they are also alike in what the reasons of waiting jobs quote.
func sameWords(a, b *proto.Node) bool {
	return a.Leaving == b.Leaving && a.Health.Unfit == b.Health.Unfit &&
		slices.Equal(a.Health.Withheld, b.Health.Withheld) && slices.Equal(a.Quarantines, b.Quarantines)
}

// RemoveNode forgets a node. What occupies it stays until it is vacated.
func (s *Scheduler) RemoveNode(name proto.NodeName) {
	if n := s.nodes[name]; n != nil {
		s.delist(n)
		s.reshaped()
		s.reindex(n)
	}
}

func (s *Scheduler) node(name proto.NodeName) *node {
	n := s.nodes[name]
	if n == nil {
		n = &node{name: name}
		s.nodes[name] = n
	}
	return n
}

// Neighbours' orders are far apart, so that a node can join without renumbering
// the others. Those beyond lastOrder are for the nodes that pools could add.
const (
	orderGap  = 1 << 32
	lastOrder = 1 << 61
)

func (s *Scheduler) enlist(n *node) {
	at, _ := slices.BinarySearchFunc(s.known, n, compareNodes)
	n.kind = s.version
	for _, neighbour := range s.known[max(at-1, 0):min(at+1, len(s.known))] {
		if alike(neighbour.info, n.info) {
			n.kind = neighbour.kind
		}
	}
	s.known = slices.Insert(s.known, at, n)
	s.census(n, 1)
	before, last := 0, len(s.known)-1
	if at > 0 {
		before = s.known[at-1].order
	}
	if n.order = before + orderGap; at < last {
		n.order = before + (s.known[at+1].order-before)/2
	}
	if n.order == before || n.order > lastOrder {
		for i, m := range s.known {
			m.order = (i + 1) * orderGap
		}
	}
}

func (s *Scheduler) delist(n *node) {
	if at, ok := slices.BinarySearchFunc(s.known, n, compareNodes); ok {
		s.known = slices.Delete(s.known, at, at+1)
		s.unlist(n)
		s.census(n, -1)
		n.info, n.available = nil, false
	}
}

// census counts a node in or out.
func (s *Scheduler) census(n *node, sign int) {
	s.owners[n.info.OnlyUser] += sign
	s.members[n.info.Pool] += sign
	s.capacity.gpus += sign * n.gpus.Len()
	s.capacity.cpus += sign * n.total.cpus
	for label := range n.info.Labels {
		s.labels[label] += sign
	}
}
