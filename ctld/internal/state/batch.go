package state

import (
	"slices"

	"gangway/proto"
	"gangway/proto/link"
	"gangway/sched"
)

// Batch is everything that some commands changed.
type Batch struct {
	// Jobs, Steps and Nodes hold each record's new value. A nil Node was deleted.
	Jobs  map[proto.JobID]*Job
	Steps map[proto.StepRef]*Step
	Nodes map[proto.NodeName]*Node
	// Revived are the archived records of ended jobs that are back in the queue.
	Revived []*Job
	Events  []Event
	Blobs   []OwnedBlob
	Tokens  []Token
	Audit   []proto.AuditEntry
	// Usage replaces the records with the same keys, in order.
	Usage []sched.Record
	// Keys are new or, with no Job, expired.
	Keys []Key
	// Site and LastID are zero if unchanged.
	Site   *Site
	LastID proto.JobID
	// Feed is nil if the stream of events is as it was.
	Feed *FeedChange

	Orders []Order
	Alerts []Alert
	View   *View

	// endedTasks finds the array tasks in Jobs that the archive lacks so far.
	endedTasks map[task]proto.JobID
	// endedGroups are those of them that stand for several tasks.
	endedGroups []*Job
}

// Event is an entry in one job's log.
type Event struct {
	Job      proto.JobID
	Sequence int
	proto.Event
}

// Alert is something that the machine did about a node by itself, for the
// operators' log.
type Alert struct {
	Node proto.NodeName
	Text string
}

// OwnedBlob is a blob that must be kept as long as a job is.
type OwnedBlob struct {
	Blob
	Owner proto.JobID
}

// Order is an order for one node, less the blobs that the sender must add.
type Order struct {
	Node proto.NodeName
	link.Order
	Script, Env, Program Digest
}

func newBatch() *Batch {
	return &Batch{
		Jobs: map[proto.JobID]*Job{}, Steps: map[proto.StepRef]*Step{},
		Nodes: map[proto.NodeName]*Node{}, endedTasks: map[task]proto.JobID{},
	}
}

// Drain returns what has changed since the last call.
func (m *Machine) Drain() *Batch {
	m.closeFeed()
	b := m.batch
	for _, j := range b.Jobs {
		if j.dormant() {
			m.jobs.ReplaceOrInsert(packJob(j))
		}
	}
	view := m.View
	view.jobs, view.nodes = m.jobs.Clone(), m.nodes.Clone()
	b.View, m.batch = &view, newBatch()
	return b
}

// edit returns a job's record in a form that may be changed.
func (m *Machine) edit(j *Job) *Job {
	if mine, ok := m.batch.Jobs[j.ID]; ok {
		return mine
	}
	return m.add(j.clone())
}

// add makes j, which nobody else has, a live job's record.
func (m *Machine) add(j *Job) *Job {
	m.batch.Jobs[j.ID] = j
	m.jobs.ReplaceOrInsert(jobEntry{id: j.ID, job: j})
	return j
}

// editStep returns a live step's record in a form that may be changed.
func (m *Machine) editStep(s *Step) *Step {
	if mine, ok := m.batch.Steps[s.StepRef]; ok {
		return mine
	}
	c := *s
	c.Phases = slices.Clone(s.Phases)
	m.batch.Steps[s.StepRef] = &c
	steps := m.steps[s.Attempt.Job]
	steps[slices.Index(steps, s)] = &c
	return &c
}

// log appends to the event log of a job that is being edited.
func (m *Machine) log(j *Job, kind proto.EventKind, by proto.UserName, detail string) {
	e := proto.Event{Time: m.now, Kind: kind, By: by, Detail: detail}
	if j.Current() != nil {
		e.Attempt = len(j.Attempts)
	}
	m.batch.Events = append(m.batch.Events, Event{j.ID, j.Events, e})
	j.Events++
	m.announceJob(j, e)
}

func (m *Machine) alert(node proto.NodeName, text string) {
	m.batch.Alerts = append(m.batch.Alerts, Alert{node, text})
}

// send drops an order for a node that is away, which gets the latest when it
// connects.
func (m *Machine) send(o Order) {
	if n := m.Node(o.Node); n != nil && n.Connected {
		m.batch.Orders = append(m.batch.Orders, o)
	}
}

func (m *Machine) keep(owner *Job, b Blob) Digest {
	if b.Data == nil {
		return Digest{}
	}
	m.batch.Blobs = append(m.batch.Blobs, OwnedBlob{b, owner.ID})
	return b.Digest
}
