package sched

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/google/btree"

	"gangway/proto"
)

// entry is a queued job.
type entry struct {
	id, rank proto.JobID
	eligible proto.Time
	count    int
	class    *class
	// promised counts its slots among the scheduler's promises.
	promised int32
	queued   bool
}

// compare puts the older job first.
func (e *entry) compare(f *entry) int {
	if e.eligible != f.eligible {
		return trueFirst(e.eligible < f.eligible)
	}
	return cmp.Or(cmp.Compare(e.rank, f.rank), cmp.Compare(e.id, f.id))
}

// filed is an entry among the jobs of its request. The serial of its charter
// settles most comparisons without a look at the entry, which is seldom in the CPU's cache.
type filed struct {
	charter uint64
	*entry
}

func (e *entry) filed() filed { return filed{e.class.serial, e} }

func (f filed) before(g filed) bool {
	if f.charter != g.charter {
		return f.charter < g.charter
	}
	return cmp.Or(f.class.compare(&g.class.classKey), f.compare(g.entry)) < 0
}

// job returns all of e that the scheduler reads.
func (e *entry) job() Job {
	c := e.class
	return Job{ID: e.id, User: c.user, Eligible: e.eligible, Rank: e.rank, Count: e.count, Avoid: c.avoid, Spec: &proto.JobSpec{
		Partitions: c.partitions, Account: c.account, QOS: c.qos, Reservation: c.reservation, Nice: c.nice,
		Resources: c.resources, TimeLimit: c.timeLimit, TimeMin: c.timeMin, Deadline: c.deadline,
	}}
}

// next returns the job behind e in its class, or nil.
func (e *entry) next() (next *entry) {
	from := e.filed()
	e.class.jobs.AscendGreaterOrEqual(from, func(f filed) bool {
		if f != from && f.charter == from.charter && f.class.classKey == e.class.classKey {
			next = f.entry
		}
		return f == from
	})
	return next
}

// queue holds the waiting jobs by class.
type queue struct {
	entries table[*entry]
	classes []*class
	// fresh are the classes that the next pass must look at, such as those with a new head.
	fresh []*class
	// newest is the highest id that has been queued.
	newest proto.JobID

	requests map[requestKey]*request
	charters map[charterKey]*charter
	backlogs map[proto.UserName]*backlog
	serial   uint64

	// probe stands before all the jobs of whichever class is sought.
	probe *entry
	spare *btree.FreeListG[filed]
}

func newQueue() queue {
	return queue{
		entries: table[*entry]{}, requests: map[requestKey]*request{}, charters: map[charterKey]*charter{}, backlogs: map[proto.UserName]*backlog{},
		probe: &entry{eligible: math.MinInt64, class: &class{}}, spare: btree.NewFreeListG[filed](btree.DefaultFreeListSize),
	}
}

// keyOf returns the key of j's class. A request or charter that is new is not kept until a class has it.
func (q *queue) keyOf(j Job) classKey {
	return classKey{
		request: q.requestOf(j), charter: q.charterOf(j.User, j.Spec),
		timeLimit: cmp.Or(j.Spec.TimeLimit, proto.Unlimited), deadline: j.Spec.Deadline,
	}
}

func (q *queue) requestOf(j Job) *request {
	resources, avoid := appendResources(make([]byte, 0, 128), &j.Spec.Resources), appendNames(make([]byte, 0, 32), j.Avoid...)
	if r := q.requests[requestKey{string(resources), string(avoid)}]; r != nil {
		return r
	}
	return &request{requestKey: requestKey{string(resources), string(avoid)}, resources: ownCopy(j.Spec.Resources), avoid: slices.Clone(j.Avoid)}
}

// ownCopy lets the caller use the lists again.
func ownCopy(r proto.Resources) proto.Resources {
	r.PerNode, r.Nodes, r.Exclude = slices.Clone(r.PerNode), slices.Clone(r.Nodes), slices.Clone(r.Exclude)
	return r
}

func (q *queue) charterOf(user proto.UserName, spec *proto.JobSpec) *charter {
	partitions := appendNames(make([]byte, 0, 64), spec.Partitions...)
	if c := q.charters[charterKey{partyOf(user, spec), string(partitions), spec.Reservation, spec.Nice, spec.TimeMin}]; c != nil {
		return c
	}
	// The names may be parts of a much longer string, which they would keep alive.
	who := party{proto.UserName(strings.Clone(string(user))), strings.Clone(spec.Account), strings.Clone(spec.QOS)}
	return &charter{charterKey: charterKey{who, string(partitions), spec.Reservation, spec.Nice, spec.TimeMin}, partitions: slices.Clone(spec.Partitions)}
}

// refer adds to the counts of what refers to c. It is kept while anything does.
func (q *queue) refer(c *charter, classes, submitted int) {
	if c.classes+c.submitted == 0 {
		if q.backlogs[c.user] == nil {
			q.backlogs[c.user] = &backlog{}
		}
		q.serial++
		q.charters[c.charterKey], c.serial, c.backlog = c, q.serial, q.backlogs[c.user]
	}
	if c.classes, c.submitted = c.classes+classes, c.submitted+submitted; c.classes+c.submitted == 0 {
		delete(q.charters, c.charterKey)
	}
}

// entryFor returns an entry for j that is not yet inserted, in a class that is made if need be.
func (q *queue) entryFor(j Job) *entry {
	e, key := &entry{id: j.ID, rank: j.Rank, eligible: j.Eligible}, q.keyOf(j)
	if key.request.classes == 0 {
		key.jobs = btree.NewWithFreeListG(treeDegree, filed.before, q.spare)
		q.requests[key.requestKey] = key.request
	}
	if key.charter.classes > 0 {
		q.probe.class.classKey = key
		if first := q.probe.next(); first != nil {
			e.class = first.class
			return e
		}
	}
	key.request.classes++
	q.refer(key.charter, 1, 0)
	e.class = &class{classKey: key, index: int32(len(q.classes))}
	q.classes = append(q.classes, e.class)
	return e
}

// drop forgets an empty class.
func (q *queue) drop(c *class) {
	last := q.classes[len(q.classes)-1]
	q.classes[c.index], last.index = last, c.index
	q.classes = dropLast(q.classes)
	q.refer(c.charter, -1, 0)
	if c.request.classes--; c.request.classes == 0 {
		delete(q.requests, c.requestKey)
	}
}

// dropLast shortens a slice, and gives back memory once it has shrunk far.
func dropLast[T any](s []T) []T {
	const least = 64
	if s = slices.Delete(s, len(s)-1, len(s)); cap(s) > least && len(s) < cap(s)/4 {
		return slices.Clone(s)
	}
	return s
}

// insert puts e in its class. Any other entry for its job must be out.
func (q *queue) insert(e *entry) {
	c := e.class
	c.jobs.ReplaceOrInsert(e.filed())
	if c.head == nil || e.compare(c.head) < 0 {
		c.head = e
	}
	c.backlog.copies += e.count
	e.queued = true
}

func (q *queue) extract(e *entry) {
	c := e.class
	if c.head == e {
		c.head = e.next()
	}
	c.jobs.Delete(e.filed())
	if c.backlog.copies -= e.count; c.backlog.copies == 0 {
		c.backlog.jumped = 0
	}
	e.queued = false
}

func (q *queue) refresh(c *class) {
	if !c.fresh {
		c.fresh, q.fresh = true, append(q.fresh, c)
	}
}

// takeFresh empties the list, and returns those of its classes that still have jobs.
func (q *queue) takeFresh() []*class {
	fresh := q.fresh
	q.fresh = nil
	return slices.DeleteFunc(fresh, func(c *class) bool {
		c.fresh = false
		return c.head == nil
	})
}

// Enqueue adds a job to the queue, or replaces the one with its ID.
func (s *Scheduler) Enqueue(j Job) Class {
	s.changed = true
	q := &s.queue
	e := q.entries.get(j.ID)
	if e == nil || e.class.classKey != q.keyOf(j) || e.rank != j.Rank || e.eligible != j.Eligible {
		s.Dequeue(j.ID)
		e = q.entryFor(j)
		q.insert(e)
		q.entries.set(j.ID, e)
		q.newest = max(q.newest, j.ID)
	}
	c := e.class
	c.backlog.copies += max(j.Count, 0) - e.count
	e.count = max(j.Count, 0)
	s.revoke(e, e.count)
	if c.head == e || c.wait() == nil {
		q.refresh(c)
	}
	return Class{c}
}

// Dequeue takes a job out of the queue, if it is there.
func (s *Scheduler) Dequeue(id proto.JobID) {
	e := s.queue.entries.get(id)
	if e == nil {
		return
	}
	s.changed = true
	if e.class.head == e {
		s.queue.refresh(e.class)
	}
	s.queue.entries.set(id, nil)
	s.queue.extract(e)
	s.revoke(e, 0)
	s.prune(e.class)
}

// prune forgets a class if it is empty.
func (s *Scheduler) prune(c *class) {
	if c.head == nil {
		s.grant(c, nil)
		s.unseat(c)
		s.queue.drop(c)
	}
}
