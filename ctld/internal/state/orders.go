package state

import (
	"cmp"
	"net"
	"strconv"

	"gangway/proto"
	"gangway/proto/link"
)

// An order says all that a node should be doing about an attempt, so any may be repeated.

func (m *Machine) orderAll(j *Job) {
	assignment := m.assignment(j)
	for i := range j.Run.Phases {
		m.order(j, i, assignment)
	}
}

// order tells the i'th node of j what it should be doing.
func (m *Machine) order(j *Job, i int, assignment *link.Assignment) {
	a, phase := j.Current(), j.Run.Phases[i]
	if phase >= link.Ended {
		return
	}
	o := Order{Node: a.Shares[i].Node, Order: link.Order{
		Ref: j.ref(), Want: j.Run.Want, Master: a.Master, Suspended: j.State == proto.Suspended,
		Remaining: remaining(a.TimeLimit, a.Elapsed(m.now)), Notice: j.Run.Verdict.Detail,
		Inspect: j.inspecting() && !j.Run.heard(i).Inspected,
	}}
	if notice := j.Run.Notice; notice != nil && j.Run.Want < link.Stopping {
		o.Notice, o.Cause, o.Left = j.Detail, notice.Cause, max(0, notice.Ends.Sub(m.now))
	}
	if phase == link.Unheard && j.Run.Want < link.Stopping {
		if n := m.Node(o.Node); n != nil && len(n.strays) > 0 {
			return // a hello that came late may have hidden them when the job was placed
		}
		// Its clock starts when the node says that it has begun.
		o.Job, o.Remaining = assignment, remaining(a.TimeLimit, 0)
		if i == 0 {
			o.Script, o.Env = j.Script, j.Env
		}
	}
	m.send(o)
}

// assignWithheld sends what had to wait for a node's strays to end.
func (m *Machine) assignWithheld(n *Node) {
	for _, id := range n.Jobs {
		j := m.Job(id)
		if i := j.Current().Shares.Index(n.Name); j.Run.Phases[i] == link.Unheard {
			m.order(j, i, m.assignment(j))
		}
	}
}

func remaining(limit, used proto.Duration) proto.Duration {
	if limit == 0 || limit == proto.Unlimited {
		return proto.Unlimited
	}
	return max(0, limit-used)
}

// assignment returns nil once every node has it.
func (m *Machine) assignment(j *Job) *link.Assignment {
	if j.Launched() || j.Run.Want >= link.Stopping {
		return nil
	}
	assignment := &link.Assignment{Job: j.clone().Job, Settings: m.Site.Settings, Lease: j.Run.Lease}
	for _, share := range j.Current().Shares {
		n := cmp.Or(m.Node(share.Node), &Node{})
		assignment.Peers = append(assignment.Peers, net.JoinHostPort(n.Addr, strconv.Itoa(n.PeerPort)))
	}
	return assignment
}

func (m *Machine) orderStepAll(s *Step) {
	assignment := &link.StepAssignment{Step: s.Step}
	for i := range s.Phases {
		m.orderStep(s, i, assignment)
	}
}

// orderStep is order for a step. The assignment is nil if the node has had it on this link.
func (m *Machine) orderStep(s *Step, i int, assignment *link.StepAssignment) {
	if s.Phases[i] >= link.Ended {
		return
	}
	o := Order{Node: s.Shares[i].Node, Order: link.Order{
		Ref: s.StepRef, Want: s.Want, Master: s.Master, Notice: s.Detail,
		Remaining: remaining(s.Spec.TimeLimit, m.now.Sub(s.Started)),
	}}
	if assignment != nil && s.Phases[i] == link.Unheard && s.Want < link.Stopping {
		o.Step, o.Program = assignment, s.Program
	}
	m.send(o)
}
