package state

import (
	"slices"

	"gangway/proto"
	"gangway/proto/hostlist"
)

// A requeued job keeps off the node that is suspected of its failure. A node
// that fails every job is always free, so merely preferring others would not do:
// the job waits for them. But the node is usually innocent, so not for long.
const (
	firstPatience = proto.Minute
	laterPatience = 10 * proto.Minute
	// A node that ran a job for this long is avoided only if others are idle.
	soundRun = 10 * proto.Minute
)

// Wariness is the nodes that a pending job keeps off for a while.
type Wariness struct {
	Nodes []proto.NodeName `cbor:"1,keyasint,omitempty"`
	Until proto.Time       `cbor:"2,keyasint,omitempty"`
	// Last outlasts the rest, to tell when a node is suspected twice running.
	Last proto.NodeName `cbor:"3,keyasint,omitempty"`
}

// beWary has j, which is being edited and has just been requeued, keep off a
// node if it can do without.
func (m *Machine) beWary(j *Job, node proto.NodeName, ran proto.Duration) {
	patience := firstPatience
	if j.Wary.Last == node {
		patience = laterPatience
	}
	nodes := append(without(j.Wary.Nodes, node), node)
	if m.now >= j.Wary.Until || len(nodes) > 1 && !m.fitsWithout(j, nodes...) {
		nodes = []proto.NodeName{node}
	}
	j.Wary = Wariness{Nodes: nodes, Until: max(m.now, j.Reruns.NotBefore).Add(patience), Last: node}
	others := func(n *Node) bool { return !slices.Contains(nodes, n.Name) && (ran < soundRun || len(n.Jobs) == 0) }
	if ran >= soundRun && !m.worthMovingFrom(node) || !m.fitsOn(j, others) {
		j.Wary = Wariness{Last: node}
	}
}

// worthMovingFrom spares the search for idle nodes when thousands of jobs may fail
// together, and where the nodes that a pool could add would pass for idle ones.
func (m *Machine) worthMovingFrom(name proto.NodeName) bool {
	n := m.Node(name)
	return n != nil && n.Available() && m.now >= m.outage.until && len(m.Site.Settings.Pools) == 0
}

// fitsWithout reports whether the other nodes that are in service could run j.
func (m *Machine) fitsWithout(j *Job, nodes ...proto.NodeName) bool {
	return m.fitsOn(j, func(n *Node) bool { return !slices.Contains(nodes, n.Name) })
}

// fitsOn reports whether some of the nodes in service could run j, were they empty.
func (m *Machine) fitsOn(j *Job, some func(*Node) bool) bool {
	return m.sched.FitsOn(m.request(j, 1), func(name proto.NodeName) bool { return some(m.Node(name)) })
}

// outwait ends a pending job's wariness when it is due, or arranges to.
func (m *Machine) outwait(j *Job) *Job {
	switch {
	case j.Wary.Nodes == nil:
	case m.now < j.Wary.Until:
		m.setAlarm(alarm{at: j.Wary.Until, job: j.ID})
	default:
		j = m.edit(j)
		j.Wary = Wariness{Last: j.Wary.Last}
	}
	return j
}

// avoided returns the nodes that the scheduler is to keep j off, the least
// suspect first.
func (m *Machine) avoided(j *Job) []proto.NodeName {
	shunned := m.shunned[j.Owner.Name]
	if j.Wary.Nodes == nil && shunned == nil {
		return j.Avoid
	}
	var nodes []proto.NodeName
	for _, node := range slices.Concat(j.Wary.Nodes, shunned, j.Avoid) {
		nodes = append(without(nodes, node), node)
	}
	return nodes
}

// avoidance says which nodes a pending job keeps off, and why.
func (m *Machine) avoidance(j *Job) string {
	var all []string
	add := func(nodes []proto.NodeName, why string) {
		if len(nodes) > 0 {
			all = append(all, "it keeps off "+hostlist.Compress(nodes)+why)
		}
	}
	add(j.Avoid, ", where its launch failed")
	add(j.Wary.Nodes, " until "+j.Wary.Until.String()+", since it failed there")
	add(m.shunned[j.Owner.Name], " for now, since other jobs of "+string(j.Owner.Name)+" have failed there")
	return clauses(all...)
}
