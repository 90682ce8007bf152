package sched

import (
	"cmp"
	"slices"

	"gangway/gres"
	"gangway/proto"
)

// Bounds on a request. They are far above any cluster, and keep products of
// two of them from overflowing.
const (
	maxCount            = 1 << 24
	maxMemory proto.MiB = 1 << 30
)

// shape is a request with everything derived that can be without seeing nodes.
// What remains is to choose nodes and divide the totals, tasks and gpus, among them.
type shape struct {
	minNodes, maxNodes int
	// wide takes as many nodes as fit, not as few as will do.
	wide bool

	// Without a total of tasks, tasksPerNode is exact. With one, it is a cap
	// or zero. Both are zero when tasks follow a total of GPUs.
	tasks, tasksPerNode int
	// gpus is a total of the kind and type of gpu. Without one, gpusPerTask
	// or tasksPerGPU makes GPUs follow tasks. All three are zero when perNode
	// has GPUs.
	gpus, gpusPerTask, tasksPerGPU int
	gpu                            gres.Request
	// perNode asks each node for nodeGPUs GPUs in all, and stock for all else.
	// Both have their typed requests first.
	perNode, stock []gres.Request
	nodeGPUs       int
	// gpuMemory is the least that a GPU must have. With wholeGPUs, only a request
	// for their type gets MIG instances.
	gpuMemory proto.MiB
	wholeGPUs bool

	cpusPerTask, cpusPerGPU, minCPUs int
	memory                           proto.Memory
	defaultMemPerCPU                 proto.MiB
	exclusive                        bool

	// floor is the least that a node must take to be of use, and fewest the
	// least number of nodes that could hold the totals.
	floor  load
	fewest int
}

// load is a number of tasks, and of GPUs from a shape's total.
type load struct{ tasks, gpus int }

// newShape derives what r leaves out, as Slurm does.
func newShape(r proto.Resources) (*shape, error) {
	if err := validate(r); err != nil {
		return nil, err
	}
	sh := &shape{
		tasks: r.Tasks, tasksPerNode: r.TasksPerNode, tasksPerGPU: r.TasksPerGPU,
		gpus: r.GPUs.Count, gpusPerTask: r.GPUsPerTask.Count, gpu: anyGPU,
		cpusPerTask: max(r.CPUsPerTask, 1), cpusPerGPU: r.CPUsPerGPU, minCPUs: r.MinCPUsPerNode,
		memory: r.Memory, gpuMemory: r.GPUMemory, exclusive: r.Exclusive,
	}
	if sh.memory.Per != "" && sh.memory.Size == 0 {
		sh.memory.Per = proto.PerNode
	}
	for _, derive := range [...]func(*shape, proto.Resources) error{
		(*shape).deriveDevices, (*shape).applyGPUsPerTask, (*shape).applyTasksPerGPU, (*shape).deriveNodes,
	} {
		if err := derive(sh, r); err != nil {
			return nil, err
		}
	}
	if most := max(sh.tasks, sh.tasksPerNode); most > maxCount {
		return nil, invalid("the request comes to %d tasks; the most is %d", most, maxCount)
	}
	if !sh.wantsGPUs() && (sh.cpusPerGPU > 0 || sh.memory.Per == proto.PerGPU) {
		return nil, invalid("--cpus-per-gpu and --mem-per-gpu need GPUs; add --gpus or --gpus-per-node")
	}
	if sh.tasks == 0 && sh.tasksPerGPU == 0 {
		sh.tasksPerNode = max(sh.tasksPerNode, 1)
	}
	sh.wholeGPUs = !sh.wantsOneGPU(r)
	sh.raiseFloor(load{maxCount, maxCount})
	return sh, nil
}

// wantsOneGPU reports whether the shape has one GPU at most, however it is placed.
func (sh *shape) wantsOneGPU(r proto.Resources) bool {
	oneNode := sh.maxNodes == 1 || sh.total() == load{} && sh.minNodes == 1 && !sh.wide && len(r.Nodes) <= 1
	return sh.gpus == 1 || oneNode && sh.gpus == 0 && sh.need(sh.total()).gpus == 1
}

func validate(r proto.Resources) error {
	type flagged struct {
		flag string
		n    int
	}
	counts := []flagged{
		{"--nodes", r.MinNodes}, {"--nodes", r.MaxNodes}, {"--ntasks", r.Tasks}, {"--ntasks-per-node", r.TasksPerNode},
		{"--ntasks-per-gpu", r.TasksPerGPU}, {"--cpus-per-task", r.CPUsPerTask}, {"--cpus-per-gpu", r.CPUsPerGPU},
		{"--mincpus", r.MinCPUsPerNode}, {"--gpus", r.GPUs.Count}, {"--gpus-per-task", r.GPUsPerTask.Count},
	}
	if len(r.PerNode) > gres.MaxDevices {
		return invalid("--gres has %d entries; the most is %d", len(r.PerNode), gres.MaxDevices)
	}
	for _, g := range r.PerNode {
		counts = append(counts, flagged{"--gres", g.Count})
	}
	for _, c := range counts {
		if c.n < 0 || c.n > maxCount {
			return invalid("%s is %d; give a count from 1 to %d", c.flag, c.n, maxCount)
		}
	}
	for _, g := range [...]gres.Request{r.GPUs, r.GPUsPerTask} {
		if g.Count > 0 && g.Kind != gres.GPU {
			return invalid("--gpus and --gpus-per-task count GPUs, not %.64q; ask for other devices with --gres", g.Kind)
		}
	}
	switch m := r.Memory; {
	case m.Size < 0 || m.Size > maxMemory:
		return invalid("%d MiB of memory asked; give a size from 0 to %s", m.Size, maxMemory)
	case r.GPUMemory < 0 || r.GPUMemory > maxMemory:
		return invalid("--gpu-mem is %d MiB; give a size from 1M to %s", r.GPUMemory, maxMemory)
	case m != proto.Memory{} && m.Per != proto.PerNode && m.Per != proto.PerCPU && m.Per != proto.PerGPU:
		return invalid("memory is asked per %.64q; ask per node, cpu or gpu", m.Per)
	case r.MaxNodes != 0 && r.MaxNodes < r.MinNodes:
		return invalid("--nodes=%d-%d has its maximum below its minimum; swap them", r.MinNodes, r.MaxNodes)
	case r.TasksPerGPU > 0 && r.GPUsPerTask.Count > 0:
		return invalid("--ntasks-per-gpu and --gpus-per-task contradict each other; give one")
	}
	return nil
}

// deriveDevices settles on one GPU type for the flags that describe the same GPUs.
func (sh *shape) deriveDevices(r proto.Resources) error {
	sh.gpu.Type = cmp.Or(r.GPUs.Type, r.GPUsPerTask.Type)
	for _, g := range append([]gres.Request{r.GPUsPerTask}, r.PerNode...) {
		if g.Kind == gres.GPU && g.Type != "" && sh.gpu.Type != "" && g.Type != sh.gpu.Type {
			return invalid("the GPUs are asked for as both %.64q and %.64q; name one type", sh.gpu.Type, g.Type)
		}
	}
	for _, g := range r.PerNode {
		sh.addPerNode(g)
	}
	if sh.gpuMemory > 0 && !sh.wantsGPUs() && !sh.wantsShards() {
		if asksForGPUs(r) {
			return invalid("--gpu-mem asks for GPUs, but their count is 0; drop one of the two")
		}
		sh.addPerNode(gres.Request{Kind: gres.GPU, Count: 1})
	}
	if sh.wantsGPUs() && sh.wantsShards() {
		return invalid("both whole GPUs and shards are asked for; ask for one or the other")
	}
	all := slices.Concat(sh.perNode, sh.stock)
	for _, g := range all {
		switch {
		case !slices.ContainsFunc(all, func(h gres.Request) bool { return h.Kind == g.Kind && h.Type != g.Type }):
		case isShard(g):
			return invalid("shards are asked for twice, but all of them come from one GPU; give one shard:COUNT")
		case len(g.Types()) > 1:
			return invalid("%s is a choice of types, so it must be the only request for its kind; drop the others", showName(g.String()))
		}
	}
	return nil
}

func (sh *shape) addPerNode(g gres.Request) {
	list := &sh.stock
	if isGPU(g) {
		list, g.Type = &sh.perNode, cmp.Or(g.Type, sh.gpu.Type)
		sh.nodeGPUs += g.Count
	}
	switch i := slices.IndexFunc(*list, func(h gres.Request) bool { return h.Kind == g.Kind && h.Type == g.Type }); {
	case g.Count == 0:
	case i >= 0:
		(*list)[i].Count += g.Count
	case g.Type != "":
		*list = slices.Insert(*list, 0, g)
	default:
		*list = append(*list, g)
	}
}

func (sh *shape) applyGPUsPerTask(r proto.Resources) error {
	each := sh.gpusPerTask
	if each == 0 {
		return nil
	}
	if sh.gpus > 0 {
		if sh.tasks = cmp.Or(sh.tasks, max(sh.gpus/each, 1)); sh.tasks*each != sh.gpus {
			return invalid("%s with --gpus-per-task=%d is %s, not --gpus=%d; drop --gpus or make them agree",
				count(sh.tasks, "task"), each, count(sh.tasks*each, "GPU"), sh.gpus)
		}
	}
	switch most := sh.nodeGPUs / each; {
	case sh.nodeGPUs == 0 && sh.tasks == 0 && sh.tasksPerNode == 0 && r.MinNodes == 0:
		return invalid("--gpus-per-task needs a number of tasks; add --ntasks, --ntasks-per-node or --gpus")
	case sh.nodeGPUs == 0:
		sh.gpus = 0
	case most < max(sh.tasksPerNode, 1):
		return invalid("%s per node with --gpus-per-task=%d is more than the %s per node asked; make them agree",
			count(max(sh.tasksPerNode, 1), "task"), each, count(sh.nodeGPUs, "GPU"))
	default:
		sh.tasksPerNode, sh.gpusPerTask = cmp.Or(sh.tasksPerNode, most), 0
	}
	return nil
}

func (sh *shape) applyTasksPerGPU(proto.Resources) error {
	each := sh.tasksPerGPU
	switch {
	case each == 0:
		return nil
	case sh.tasks%each != 0 || sh.tasksPerNode%each != 0:
		return invalid("--ntasks and --ntasks-per-node must be multiples of --ntasks-per-gpu=%d; change one of them", each)
	case sh.tasks > 0 && sh.gpus > 0 && sh.tasks != sh.gpus*each:
		return invalid("--gpus=%d with --ntasks-per-gpu=%d is %s, not --ntasks=%d; drop --ntasks", sh.gpus, each, count(sh.gpus*each, "task"), sh.tasks)
	case sh.tasksPerNode > 0 && sh.nodeGPUs > 0 && sh.tasksPerNode != sh.nodeGPUs*each:
		return invalid("%s per node with --ntasks-per-gpu=%d is %s, not --ntasks-per-node=%d; drop --ntasks-per-node",
			count(sh.nodeGPUs, "GPU"), each, count(sh.nodeGPUs*each, "task"), sh.tasksPerNode)
	}
	sh.gpus, sh.tasks = max(sh.gpus, sh.tasks/each), 0
	if sh.nodeGPUs == 0 {
		sh.addPerNode(gres.Request{Kind: gres.GPU, Count: sh.tasksPerNode / each})
	}
	if sh.nodeGPUs > 0 {
		sh.tasksPerNode, sh.tasksPerGPU = sh.nodeGPUs*each, 0
	} else if sh.gpus == 0 {
		return invalid("--ntasks-per-gpu needs a number of GPUs or of tasks; add --gpus, --gpus-per-node or --ntasks")
	}
	return nil
}

func (sh *shape) deriveNodes(r proto.Resources) error {
	given := r.MinNodes > 0 || r.MaxNodes > 0
	least, most := max(r.MinNodes, 1), cmp.Or(r.MaxNodes, r.MinNodes, maxCount)
	if sh.tasks > 0 {
		// Slurm gives a job with fewer tasks than nodes fewer nodes.
		least, most = min(least, sh.tasks), min(most, sh.tasks)
	}
	if sh.tasks > 0 && sh.tasksPerNode > 0 {
		need := ceilDiv(sh.tasks, sh.tasksPerNode)
		if need > most {
			return invalid("%d tasks do not fit on %s at %d per node; ask for %d nodes or fewer tasks", sh.tasks, count(most, "node"), sh.tasksPerNode, need)
		}
		if least = max(least, need); !given {
			most = min(most, max(need, len(r.Nodes)))
		}
	}
	switch {
	case sh.gpus > 0 && sh.nodeGPUs > 0:
		need := sh.gpus / sh.nodeGPUs
		if sh.gpus%sh.nodeGPUs != 0 || need < least || need > most {
			return invalid("%s in all at %d per node do not agree with the nodes and tasks asked; drop one of the two GPU counts", count(sh.gpus, "GPU"), sh.nodeGPUs)
		}
		least, most, sh.gpus = need, need, 0
	case sh.gpus > 0 && sh.gpus < least:
		return invalid("%s for %d nodes, but each node needs at least one; ask for fewer nodes or use --gpus-per-node", count(sh.gpus, "GPU"), least)
	case sh.gpus > 0:
		most = min(most, sh.gpus)
	}
	sh.minNodes, sh.maxNodes, sh.wide = least, most, given && most > least
	return nil
}

// raiseFloor works out floor and fewest, given the most that any node can take.
func (sh *shape) raiseFloor(most load) {
	others := sh.maxNodes - 1
	sh.floor = load{max(1, sh.tasks-others*most.tasks), max(min(sh.gpus, 1), sh.gpus-others*most.gpus)}
	sh.fewest = max(ceilDiv(sh.tasks, max(most.tasks, 1)), ceilDiv(sh.gpus, max(most.gpus, 1)))
}

func (sh *shape) wantsGPUs() bool {
	return sh.nodeGPUs+sh.gpus+sh.gpusPerTask+sh.tasksPerGPU > 0
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
