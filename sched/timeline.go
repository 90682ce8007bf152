package sched

import (
	"cmp"
	"slices"

	"gangway/proto"
)

// someday is when a reservation starts if it waits for jobs that have no time
// limit. Every job with a limit ends before it, and every other job runs into it.
const someday = proto.Never - 1

// booking is the use of parts of nodes, by a running job or by a reservation.
type booking struct {
	// from is zero for a running job.
	from, until proto.Time
	parts       []part
	serial      uint64
	// It is a running job's, or a slot's that a pass holds.
	tenure *tenure
	slot   *slot
	// evicted is true while a search for room supposes it gone.
	evicted bool
}

// part is a booking's share of one node.
type part struct {
	node  *node
	tasks int
	amount
}

// fraction is how much of a GPU its shards come to.
func (p part) fraction() float64 { return p.counts().Fraction(p.node.stocks) }

// tenant is a part as its node sees it.
type tenant struct {
	*booking
	amount
}

func (b *booking) endsBefore(c *booking) bool {
	return cmp.Or(cmp.Compare(b.until, c.until), cmp.Compare(b.serial, c.serial)) < 0
}

func sharesOf(parts []part) proto.Allocation {
	shares := make(proto.Allocation, len(parts))
	for i, p := range parts {
		shares[i] = proto.Share{Node: p.node.name, Tasks: p.tasks, CPUs: p.cpus, Memory: p.memory, Devices: p.devices, Stocks: p.counts(), GPUFraction: p.fraction()}
	}
	return shares
}

func sizeOf(parts []part) proto.Totals {
	size := proto.Totals{Nodes: len(parts)}
	for _, p := range parts {
		size.Tasks, size.CPUs, size.Memory, size.GPUs = size.Tasks+p.tasks, size.CPUs+p.cpus, size.Memory+p.memory, size.GPUs+p.devices.Len()
		size.GPUFraction += p.fraction()
	}
	return size
}

func nodesIn(parts []part) []*node {
	nodes := make([]*node, len(parts))
	for i, p := range parts {
		nodes[i] = p.node
	}
	return nodes
}

// after is from.Add(d), with all that follows someday at Never.
func after(from proto.Time, d proto.Duration) proto.Time {
	if from >= someday {
		return proto.Never
	}
	return from.Add(d)
}

func (s *Scheduler) book(b *booking) {
	s.serial++
	b.serial = s.serial
	if b.until != proto.Never {
		s.ends.ReplaceOrInsert(b)
	}
	for _, p := range b.parts {
		if n := p.node; b.from == 0 {
			n.running = append(n.running, tenant{b, p.amount})
			s.reindex(n)
		} else {
			n.reserved = append(n.reserved, tenant{b, p.amount})
			s.rerank(n)
		}
	}
}

func (s *Scheduler) release(b *booking) {
	s.ends.Delete(b)
	for _, p := range b.parts {
		s.releaseOn(p.node, b)
	}
}

func (s *Scheduler) releaseOn(n *node, b *booking) {
	isB := func(t tenant) bool { return t.booking == b }
	if b.from == 0 {
		n.running = slices.DeleteFunc(n.running, isB)
		s.reindex(n)
	} else {
		n.reserved = slices.DeleteFunc(n.reserved, isB)
		s.rerank(n)
	}
}

// rerank moves an idle node that has just got its first reservation, or lost its last.
func (s *Scheduler) rerank(n *node) {
	if n.listed.idle > 0 && n.listed != n.vacancy(n.free) {
		s.reindex(n)
	}
}

// freeAt returns what nothing uses at t. A job that is past its end still
// runs now, and is expected to be gone the moment after.
func (n *node) freeAt(now, t proto.Time) amount {
	if t <= now {
		return n.free
	}
	free := n.usable
	for _, tenants := range [...][]tenant{n.running, n.reserved} {
		for _, u := range tenants {
			if u.from <= t && t < u.until && !u.evicted {
				free = free.minus(u.amount)
			}
		}
	}
	return free
}

// freeDuring returns what nothing uses at any time in [from, until).
func (n *node) freeDuring(now, from, until proto.Time) amount {
	free := n.freeAt(now, from)
	for _, r := range n.reserved {
		if from < r.from && r.from < until {
			free = free.intersect(n.freeAt(now, r.from))
		}
	}
	return free
}

// gapEnd returns how long after from, up to until, no reservation needs parts.
func gapEnd(parts []part, now, from, until proto.Time) proto.Time {
	for _, p := range parts {
		for _, r := range p.node.reserved {
			if from < r.from && r.from < until && !p.node.freeAt(now, r.from).covers(p.amount) {
				until = r.from
			}
		}
	}
	return until
}

// unclaimed returns what no reservation for someday has spoken for.
func (n *node) unclaimed() amount {
	free := n.usable
	for _, r := range n.reserved {
		if r.from == someday {
			free = free.minus(r.amount)
		}
	}
	return free
}
