package sched

import (
	"fmt"
	"slices"
	"strings"

	"gangway/gres"
	"gangway/proto"
)

// shortfall says, with the numbers, why the shape does not fit on nodes even
// when they are empty. Where names them: "partition batch", "the job".
func (sh *shape) shortfall(nodes, pinned []*node, where string) error {
	if len(nodes) < sh.minNodes {
		return unsatisfiable("%s asked; %s has %d; ask for fewer", count(sh.minNodes, "node"), where, len(nodes))
	}
	if err := sh.gpuShortfall(nodes, where); err != nil {
		return err
	}
	var cpus, gpus int
	for _, n := range nodes {
		cpus, gpus = cpus+n.total.cpus, gpus+sh.matching(n, sh.gpu).Len()
	}
	// However the totals are divided, some node gets at least an even load.
	over := min(sh.maxNodes, len(nodes))
	even := sh.evenLoad(over)
	if asked := sh.gpus + sh.tasks*sh.gpusPerTask; over > 1 && asked > gpus {
		return unsatisfiable("%s asked; %s has %d in all; ask for fewer", sh.countOf(asked, sh.gpu), where, gpus)
	}
	if asked := sh.tasks * sh.cpusPerTask; over > 1 && asked > cpus {
		return unsatisfiable("%s asked, for %s; %s has %d in all; ask for fewer tasks or CPUs per task", count(asked, "CPU"), count(sh.tasks, "task"), where, cpus)
	}
	if err := sh.nodeShortfall(nodes, even, "in "+where); err != nil {
		return err
	}
	lenient := *sh
	lenient.floor = load{1, min(sh.gpus, 1)}
	for _, n := range pinned {
		if err := sh.nodeShortfall([]*node{n}, lenient.floor, "on "+string(n.name)); err != nil {
			return err
		}
	}
	each := sh.need(even)
	lenient.floor = load{max(even.tasks, 1), even.gpus}
	able := len(slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool {
		_, ok := lenient.offer(n, n.total)
		return !ok
	}))
	if sh.total() == (load{}) {
		over = sh.minNodes
	}
	return unsatisfiable("%s with %s each asked; %s has %d like that; ask for less",
		count(over, "node"), sh.describe(each.gpus, each.cpus, sh.memoryFor(nodes[0], each.cpus, each.gpus), 1), where, able)
}

// gpuShortfall says so if the GPUs of the right types are all too small, or if
// only MIG instances are lacking.
func (sh *shape) gpuShortfall(nodes []*node, where string) error {
	var gpus, suited int
	var largest proto.MiB
	anySize, instances := *sh, []string(nil)
	anySize.gpuMemory = 0
	for _, n := range nodes {
		typed := anySize.matching(n, sh.gpuKind())
		gpus, suited = gpus+typed.Len(), suited+sh.largeEnough(n, typed).Len()
		for i := range typed.All() {
			largest = max(largest, sizeOfGPU(&n.devices[i], sh.gpuMemory))
		}
		for i := range n.instances.All() {
			instances = append(instances, n.devices[i].Type)
		}
	}
	switch {
	case gpus == 0 && instances != nil && sh.wantsGPUs() && sh.gpuKind().Type == "":
		return unsatisfiable("%s has only MIG instances, and a job that may get several must name their type; %s", where, alternatives("", instances))
	case gpus == 0 || suited > 0:
		return nil
	case largest == 0:
		return unsatisfiable("--gpu-mem=%s asked, but no %s in %s says how much memory it has; leave it out", sh.gpuMemory, deviceNoun(sh.gpuKind()), where)
	}
	return unsatisfiable("--gpu-mem=%s asked; the largest %s in %s has %s; ask for less", sh.gpuMemory, deviceNoun(sh.gpuKind()), where, largest)
}

// nodeShortfall names a resource of which no node has enough for l.
func (sh *shape) nodeShortfall(nodes []*node, l load, where string) error {
	most := func(of func(*node) int) (most int) {
		for _, n := range nodes {
			most = max(most, of(n))
		}
		return most
	}
	need := sh.need(l)
	tooMany := func(asked int, g gres.Request, has int) error {
		return unsatisfiable("%s per node asked; the most is %d %s; ask for fewer per node", sh.countOf(asked, g), has, where)
	}
	for _, g := range sh.perNode {
		if has := most(func(n *node) int { return sh.matching(n, g).Len() }); g.Count > has {
			return tooMany(g.Count, g, has)
		}
	}
	if has := most(func(n *node) int { return sh.usableGPUs(n, n.gpus).Len() }); need.gpus > has {
		return tooMany(need.gpus, sh.gpu, has)
	}
	for _, g := range sh.stock {
		switch has := most(func(n *node) int { return sh.mostStock(n, n.total, g) }); {
		case g.Count <= has:
		case isShard(g):
			return unsatisfiable("%s asked, which must be of one GPU; the most is %d %s; ask for fewer", sh.countOf(g.Count, g), has, where)
		default:
			return tooMany(g.Count, g, has)
		}
	}
	if has := most(func(n *node) int { return n.total.cpus }); need.cpus > has {
		return unsatisfiable("%s per node asked, for %s; the most is %d %s; ask for fewer tasks or CPUs per node",
			count(need.cpus, "CPU"), count(need.tasks, "task"), has, where)
	}
	has := proto.MiB(most(func(n *node) int { return int(n.total.memory) }))
	if asked := sh.memoryFor(nodes[0], need.cpus, need.gpus); asked > has {
		return unsatisfiable("%s of memory per node asked; the most is %s %s; ask for less", asked, has, where)
	}
	return nil
}

func deviceNoun(g gres.Request) string {
	noun := string(g.Kind)
	if g.Kind == gres.GPU {
		noun = "GPU"
	}
	noun = strings.TrimSpace(strings.Join(g.Types(), " or ") + " " + noun)
	if !gres.ValidName(strings.ToLower(strings.Join(g.Types(), "") + string(g.Kind))) {
		return fmt.Sprintf("%.64q", noun)
	}
	return noun
}

// countOf gives "2 a100 GPUs", and their least size if one is asked for.
func (sh *shape) countOf(n int, g gres.Request) string {
	text := count(n, deviceNoun(g))
	switch {
	case !isGPU(g) && !isShard(g): // a site's own word may have no plural
		return showName(gres.Request{Kind: g.Kind, Type: g.Type, Count: n}.String())
	case sh.gpuMemory > 0 && isGPU(g):
		text += " of at least " + sh.gpuMemory.String()
	case sh.gpuMemory > 0 && isShard(g):
		text += " of a GPU of at least " + sh.gpuMemory.String()
	}
	return text
}

// gpuKind returns the kind and type of the shape's GPUs.
func (sh *shape) gpuKind() gres.Request {
	if len(sh.perNode) == 1 {
		return sh.perNode[0]
	}
	return sh.gpu
}

// describe gives "8 GPUs, 2 CPUs and 4G of memory", without what is zero, and
// with the stock of that many nodes.
func (sh *shape) describe(gpus, cpus int, memory proto.MiB, nodes int) string {
	var words []string
	if gpus > 0 {
		words = append(words, sh.countOf(gpus, sh.gpuKind()))
	}
	for _, g := range sh.stock {
		words = append(words, sh.countOf(g.Count*nodes, g))
	}
	if words = append(words, count(cpus, "CPU")); memory > 0 {
		words = append(words, memory.String()+" of memory")
	}
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}
