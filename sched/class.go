package sched

import (
	"cmp"
	"encoding/binary"
	"sync/atomic"

	"github.com/google/btree"

	"gangway/gres"
	"gangway/proto"
)

// Class stands for the queued jobs that ask for the same thing. Any goroutine
// may hold one. The zero value is no class.
type Class struct{ c *class }

// class groups jobs so alike that once one of them can neither start nor
// reserve, a pass need not look at those behind it. In a varied queue nearly
// every job has its own, so all that classes can share is behind a pointer.
type class struct {
	classKey
	// access is nil until it is first resolved.
	*access
	// head is its oldest job. No priority reverses the order of age within a class.
	head *entry

	// index is its place among the queue's classes, and place that in its bay, if it has one.
	bay          *bay
	index, place int32
	// fresh is true while it is on the queue's list of that name, and heard
	// once the pass under way has lined it up.
	fresh, heard bool

	// What listings show, from any goroutine, of the jobs that have no note in the plan.
	priority atomic.Uint32
	notice   atomic.Pointer[notice]
}

// notice holds a reason. The classes that wait alike share their bay's, so that
// it is new for all of them once a pass has looked at one.
type notice struct{ atomic.Pointer[Wait] }

// wait returns nil if the class has been given no reason.
func (c *class) wait() *Wait {
	if n := c.notice.Load(); n != nil {
		return n.Load()
	}
	return nil
}

// post shows a reason, on a notice that others share or, without one, on its own.
func (c *class) post(w *Wait, shared *notice) {
	if shared == nil && w != nil {
		shared = &notice{}
	}
	if shared != nil {
		shared.Store(w)
	}
	c.notice.Store(shared)
}

type classKey struct {
	*request
	*charter
	timeLimit proto.Duration
	deadline  proto.Time
}

// compare orders the classes of one request and charter.
func (k *classKey) compare(l *classKey) int {
	return cmp.Or(cmp.Compare(k.timeLimit, l.timeLimit), cmp.Compare(k.deadline, l.deadline))
}

// request is what jobs ask of nodes, whoever they belong to and however long they take.
type request struct {
	requestKey
	resources proto.Resources
	avoid     []proto.NodeName

	// jobs are by class, and then by age.
	jobs    *btree.BTreeG[filed]
	classes int
	// accesses are the latest that its classes were given, and bays all that they have had.
	accesses []*access
	bays     []*bay
}

type requestKey struct{ resourcesKey, avoidKey string }

// charter is who asks and where, which is all that the policy goes by, with
// the settings that seldom differ among one user's jobs.
type charter struct {
	charterKey
	partitions []proto.PartitionName
	serial     uint64
	backlog    *backlog
	// classes and submitted count what refers to it: classes, and live jobs.
	classes, submitted int

	// Under rules: terms go with partitions, and closes is the end of its
	// window. If they allow none of its jobs, there are no terms, and denial says why.
	rules  *rules
	terms  []*terms
	closes proto.Time
	denial refusal
	// meters has those of all its partitions once, even then.
	meters []*meter
}

type charterKey struct {
	party
	partitionsKey, reservation string
	nice                       int
	timeMin                    proto.Duration
}

// appendResources appends bytes that no other request gives.
func appendResources(b []byte, r *proto.Resources) []byte {
	for _, n := range [...]int{
		r.MinNodes, r.MaxNodes, r.Tasks, r.TasksPerNode, r.TasksPerGPU, r.CPUsPerTask, r.CPUsPerGPU,
		r.MinCPUsPerNode, int(r.Memory.Size), int(r.GPUMemory), len(r.PerNode),
	} {
		b = binary.AppendVarint(b, int64(n))
	}
	for _, requests := range [...][]gres.Request{r.PerNode, {r.GPUs, r.GPUsPerTask}} {
		for _, g := range requests {
			b = binary.AppendVarint(appendNames(b, string(g.Kind), g.Type), int64(g.Count))
		}
	}
	b = appendNames(b, string(r.Memory.Per), r.Constraint)
	b = appendNames(appendNames(b, r.Nodes...), r.Exclude...)
	if r.Exclusive {
		b = append(b, 1)
	}
	return b
}

func appendNames[S ~string](b []byte, names ...S) []byte {
	for _, name := range names {
		b = append(binary.AppendUvarint(b, uint64(len(name)+1)), name...)
	}
	return append(b, 0)
}
