package state

import (
	"cmp"
	"fmt"
	"slices"

	"gangway/proto"
)

// A node is drained on enough proven cases that no one user can account for.
// A bad node fails jobs much faster than good ones can prove that, so a few
// cases already put it on probation, which ends by itself.
const (
	casesToSuspect = 2
	casesToDrain   = 3
	// A probation counts from the latest case, and doubles with each further one.
	shortestProbation = 10 * proto.Minute
	longestProbation  = proto.Hour
	// maxShunned bounds the nodes that one user's failures keep that user off.
	maxShunned = 3
)

// Probation keeps new jobs off a node while its cases are tried.
type Probation struct {
	Until proto.Time `cbor:"1,keyasint,omitempty"`
	// User is set if all the cases are theirs. Only their jobs are then kept off.
	User proto.UserName `cbor:"2,keyasint,omitempty"`
}

func (p Probation) keepsAllOff() bool { return p.Until != 0 && p.User == "" }

// review gives a node new cases, and draws the consequences.
func (m *Machine) review(n *Node, cases []Case) {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return m.now >= c.At.Add(caseLifetime) })
	proven := telling(cases, func(c Case) bool { return c.Proven })
	guilty := m.weight(proven) >= casesToDrain && unrelated(proven)
	var probation Probation
	var remark string
	switch {
	case n.Drained:
	case guilty && m.roomFor(n, func(other *Node) bool { return other.AutoDrained }):
		note := proto.Note{Text: fmt.Sprintf("%d unrelated jobs failed here and then ran elsewhere; 'gctl show node %s' lists them", len(proven), n.Name), At: m.now}
		n = m.storeNode(n, func(n *Node) { n.Drained, n.AutoDrained, n.Note = true, true, note })
		m.alert(n.Name, "drained: "+note.Text)
	case guilty:
		remark = fmt.Sprintf("it would be drained, but auto_drain_percent = %d allows no more", m.Site.Settings.AutoDrainPercent)
		if !slices.ContainsFunc(n.Evidence, func(e proto.Note) bool { return e.Text == remark }) {
			m.alert(n.Name, remark)
		}
	default:
		if probation = m.probationFor(n, cases); probation.keepsAllOff() {
			remark = fmt.Sprintf("it takes no new jobs while these are tried elsewhere, until %s at the latest", probation.Until)
		} else if probation.User != "" {
			remark = fmt.Sprintf("the jobs of %s keep off it, until %s at the latest", probation.User, probation.Until)
		}
	}
	m.storeNode(n, func(n *Node) {
		n.Cases, n.Probation, n.ProbationEnds, n.Evidence = cases, probation, 0, nil
		if probation.keepsAllOff() {
			n.ProbationEnds = probation.Until
		}
		for _, c := range cases {
			n.Evidence = append(n.Evidence, c.note())
		}
		slices.SortStableFunc(n.Evidence, func(a, b proto.Note) int { return cmp.Compare(a.At, b.At) })
		if remark != "" {
			n.Evidence = append(n.Evidence, proto.Note{Text: remark, At: m.now})
		}
	})
}

func (m *Machine) probationFor(n *Node, cases []Case) Probation {
	cases = telling(cases, func(c Case) bool { return m.weight([]Case{c}) > 0 })
	if m.weight(cases) < casesToSuspect || m.Site.Settings.AutoDrainPercent == 0 {
		return Probation{}
	}
	var p Probation
	length := min(longestProbation, shortestProbation<<min(int(m.weight(cases))-casesToSuspect, 3))
	if unrelated(cases) {
		for _, c := range cases {
			if !c.Proven {
				p.Until = max(p.Until, c.At.Add(length))
			}
		}
		if m.now < p.Until && m.roomFor(n, func(other *Node) bool { return other.AutoDrained || other.Probation.keepsAllOff() }) {
			return p
		}
		return Probation{}
	}
	p.User = cases[0].User
	if m.weight(telling(cases, func(c Case) bool { return c.Proven })) >= casesToSuspect {
		length = longestProbation
	}
	for _, c := range cases {
		p.Until = max(p.Until, c.At.Add(length))
	}
	if m.now < p.Until && len(without(m.shunned[p.User], n.Name)) < maxShunned {
		return p
	}
	return Probation{}
}

// telling returns the cases that count. Those of two nodes that cannot meet say
// nothing of either, until one of them has also failed to meet a third.
func telling(cases []Case, counts func(Case) bool) []Case {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return !counts(c) })
	if differ(cases, func(c Case) proto.NodeName { return c.Peer }) {
		return cases
	}
	return slices.DeleteFunc(cases, func(c Case) bool { return c.Peer != "" })
}

// unrelated reports whether the node is all that some cases have in common.
func unrelated(cases []Case) bool {
	return differ(cases, func(c Case) proto.UserName { return c.User }) || differ(cases, func(c Case) proto.NodeName { return c.Peer })
}

// differ reports whether a field has two values that are not empty.
func differ[S ~string](cases []Case, field func(Case) S) bool {
	var first S
	return slices.ContainsFunc(cases, func(c Case) bool {
		first = cmp.Or(first, field(c))
		return field(c) != "" && field(c) != first
	})
}

// roomFor reports whether the site's cap lets n join the nodes that are out.
func (m *Machine) roomFor(n *Node, isOut func(*Node) bool) bool {
	all, out := 0, 0
	for other := range m.Nodes() {
		if other.Computes() {
			if all++; other.Name != n.Name && isOut(other) {
				out++
			}
		}
	}
	return 100*out < all*m.Site.Settings.AutoDrainPercent
}

// noteProbation keeps the index of whose jobs keep off which nodes, and has
// those jobs offered to the scheduler afresh.
func (m *Machine) noteProbation(name proto.NodeName, p Probation) {
	if p.Until != 0 {
		m.setAlarm(alarm{at: p.Until, node: name})
	}
	var was proto.UserName
	for user, nodes := range m.shunned {
		if slices.Contains(nodes, name) {
			was = user
		}
	}
	if was == p.User {
		return
	}
	if m.shunned[was] = without(m.shunned[was], name); len(m.shunned[was]) == 0 {
		delete(m.shunned, was)
	}
	if p.User != "" {
		m.shunned[p.User] = append(m.shunned[p.User], name)
	}
	for j := range m.Matching(proto.JobFilter{Users: []proto.UserName{was, p.User}, States: []proto.JobState{proto.Pending}}, 0) {
		m.stale = append(m.stale, j.ID)
	}
}
