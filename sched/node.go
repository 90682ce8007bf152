package sched

import (
	"cmp"
	"iter"
	"math"

	"gangway/gres"
	"gangway/proto"
	"gangway/proto/hostlist"
)

// node is a place for tasks: a whole node, or for a step, its job's share of one.
type node struct {
	name proto.NodeName
	// usable is total less the GPUs that are withheld from new jobs.
	total, usable amount
	equipment
	tier tier

	// info is nil while the node is unknown; changed is the version that set it.
	info      *proto.Node
	changed   uint64
	available bool
	// kind is the same for neighbours that are alike but for their names and labels.
	kind uint64
	// planned is true for one that a pool could add.
	planned bool
	// gained is true while it is among the scheduler's nodes of that name, and
	// news until a top-up has woken the bays for it.
	gained, news bool
	// order rises along the known nodes.
	order   int
	windows []*window
	// free is usable less running.
	free              amount
	running, reserved []tenant
	// listed is the node's entry in the vacancies, if it has one.
	listed vacancy
}

func (n *node) whole() amount { return n.usable }

func (n *node) withheld() gres.Set { return n.total.devices &^ n.usable.devices }

// isIdle reports whether free is all of n. Whatever runs has a CPU.
func (n *node) isIdle(free amount) bool { return free.cpus == n.total.cpus }

// describe sets all that follows from a node's own account of itself.
func (n *node) describe(info *proto.Node) {
	all := (^gres.Set(0)).Lowest(len(info.Devices))
	n.info, n.equipment, n.tier = info, equip(info.Devices, info.Stocks, all), tier{weight: info.Weight}
	n.available = info.Available()
	n.total = amount{min(info.CPUs, maxCount), info.Memory, all, n.stocked(func(_ int, s gres.Stock) int { return min(max(s.Count, 0), maxCount) })}
	n.usable = n.total.minus(amount{devices: info.Unusable()})
	for i := range n.gpus.All() {
		size := 1 + int(min(max(info.Devices[i].MemoryMiB, 0), int64(maxMemory))>>10)
		n.tier.gpuSize = min(cmp.Or(n.tier.gpuSize, size), size)
	}
}

// tier ranks nodes whatever runs on them: by weight, then by the size of their
// smallest GPU, which is zero only if they have none.
type tier struct{ weight, gpuSize int }

func (t tier) compare(u tier) int {
	return cmp.Or(cmp.Compare(t.weight, u.weight), t.gpuSize-u.gpuSize)
}

// coarse leaves out the size of the GPUs, which is not worth splitting a job for.
func (t tier) coarse() tier { return tier{t.weight, min(t.gpuSize, 1)} }

func compareNodes(a, b *node) int {
	return cmp.Or(a.tier.compare(b.tier), hostlist.Compare(a.name, b.name))
}

// vacancy ranks a node for placement. Within a tier the fullest comes first,
// so that whole nodes stay free. Of the idle ones, those that are reserved come
// first: a job that fits their gap leaves the others to jobs that would not.
type vacancy struct {
	tier             tier
	idle, gpus, cpus int
	node             *node
}

func (n *node) vacancy(free amount) vacancy {
	v := vacancy{tier: n.tier, gpus: (free.devices & n.gpus).Len(), cpus: free.cpus, node: n}
	if n.isIdle(free) {
		v.idle = 2 - min(len(n.reserved), 1)
	}
	return v
}

// compare puts a vacancy without a node, which is a place to seek to, before its equals.
func (v vacancy) compare(w vacancy) int {
	switch order := v.compareRoom(w); {
	case order != 0 || v.node == w.node:
		return order
	case v.node == nil:
		return -1
	case w.node == nil:
		return 1
	}
	return v.node.order - w.node.order
}

func (v vacancy) compareRoom(w vacancy) int {
	if v.tier != w.tier {
		return v.tier.compare(w.tier)
	}
	return cmp.Or(v.idle-w.idle, v.gpus-w.gpus, v.cpus-w.cpus)
}

func (v vacancy) before(w vacancy) bool { return v.compare(w) < 0 }

// reindex brings n's free resources and its vacancy up to date.
func (s *Scheduler) reindex(n *node) {
	s.unlist(n)
	n.free = n.usable
	for _, t := range n.running {
		n.free = n.free.minus(t.amount)
	}
	switch {
	case n.available && n.free.cpus > 0:
		n.listed = n.vacancy(n.free)
		s.vacancies.ReplaceOrInsert(n.listed)
	case n.info == nil && len(n.running) == 0:
		delete(s.nodes, n.name)
	}
}

func (s *Scheduler) unlist(n *node) {
	if n.listed.node != nil {
		s.vacancies.Delete(n.listed)
		n.listed = vacancy{}
	}
}

// vacant yields the available nodes with that many CPUs and GPUs free, best
// first. It seeks past the others without visiting them.
func (s *Scheduler) vacant(cpus, gpus int) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		from := vacancy{tier: tier{weight: math.MinInt}}
		for seek := true; seek; {
			seek = false
			s.vacancies.AscendGreaterOrEqual(from, func(v vacancy) bool {
				if v.gpus >= gpus && v.cpus >= cpus {
					return yield(v.node)
				}
				from, seek = vacancy{tier: v.tier, idle: v.idle, gpus: max(v.gpus, gpus), cpus: cpus}, true
				return false
			})
		}
	}
}
