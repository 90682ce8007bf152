package state

import (
	"slices"

	"github.com/google/btree"

	"gangway/proto"
	"gangway/proto/identity"
	"gangway/proto/link"
	"gangway/sched"
)

// Saved is what a store holds of the live state. For a new cluster it is zero.
type Saved struct {
	Site   Site
	LastID proto.JobID
	Feed   Feed
	Tokens []Token
	Nodes  []*Node
	// Jobs and Steps are those that have not ended, in order.
	Jobs  SavedJobs
	Steps []*Step
	Keys  []Key
	Usage []sched.Record
}

// Restore rebuilds a machine, and takes over the records in saved. No node is
// connected yet, and each has the whole node timeout to come back.
func Restore(now proto.Time, saved Saved, archive Archive) *Machine {
	const degree = 16
	m := &Machine{
		View: View{
			Site:   &saved.Site,
			Feed:   saved.Feed,
			jobs:   btree.NewG(degree, jobEntry.before),
			nodes:  btree.NewG(degree, func(a, b nodeEntry) bool { return a.name < b.name }),
			tokens: map[identity.Fingerprint]Token{},
		},
		now: now, lastID: saved.LastID, archive: archive, batch: newBatch(),
		steps:     map[proto.JobID][]*Step{},
		arrays:    map[proto.JobID]*array{},
		keys:      keyring{made: make(map[KeyHash]proto.StepRef, len(saved.Keys))},
		quota:     quota{byUser: map[proto.UserName]int{}},
		watchers:  map[proto.JobID]map[proto.JobID]struct{}{},
		namesakes: btree.NewG(degree, namesake.before),
		alarms:    btree.NewG(degree, alarm.before),
		shunned:   map[proto.UserName][]proto.NodeName{},
		doubts:    map[proto.UserName]doubt{},
		fences:    newFences(now),
	}
	for _, t := range saved.Tokens {
		m.keepToken(t)
	}
	for _, k := range saved.Keys {
		m.keys.add(now, k)
	}
	for _, n := range saved.Nodes {
		n.Connected, n.Used, n.Jobs, n.lost = false, proto.Share{}, nil, now
		m.nodes.ReplaceOrInsert(nodeEntry{n.Name, n})
	}
	if m.Site.PolicyRevision == 0 {
		m.Site.Policy = proto.DefaultPolicy()
	}
	m.sched = sched.New(m.schedConfig())
	m.sched.Restore(saved.Usage...)
	m.applySite()
	for _, s := range saved.Steps {
		m.steps[s.Attempt.Job] = append(m.steps[s.Attempt.Job], s)
	}
	giveUp := m.mendNodes(saved.Jobs.awake)
	for _, j := range m.mendArrays(saved.Jobs.awake) {
		m.jobs.ReplaceOrInsert(jobEntry{id: j.ID, job: j})
		m.restoreJob(j)
	}
	r := new(room)
	for _, e := range saved.Jobs.dormant {
		j := e.in(r)
		m.restoreJob(j)
		e.class = j.class
		m.jobs.ReplaceOrInsert(e)
	}
	slices.Sort(m.stale)
	giveUp()
	m.settle()
	return m
}

func (m *Machine) restoreJob(j *Job) {
	m.index(j)
	m.stale = append(m.stale, j.ID)
	if j.Run == nil {
		// A pending job has no reason of its own while it is with the scheduler.
		// Putting it back there now spares storing it again.
		if j.Reason == "" {
			j.class = m.sched.Enqueue(m.request(j, 1))
		}
		return
	}
	for i, share := range j.Current().Shares {
		if j.Run.Phases[i] < link.Ended {
			m.useNode(j.ID, share)
		}
	}
	m.occupy(j)
}
