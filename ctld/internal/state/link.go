package state

import (
	"cmp"
	"fmt"
	"slices"

	"gangway/proto"
	"gangway/proto/identity"
	"gangway/proto/link"
)

// Connect takes in a node's Hello, and reconciles what the node runs with
// what it should.
type Connect struct {
	Name proto.NodeName
	Key  identity.Fingerprint
	link.Hello
}

func (c Connect) apply(m *Machine) (Result, error) {
	if err := cmp.Or(m.CheckMember(c.Name, c.Key), checkHello(&c.Hello)); err != nil {
		return Result{}, err
	}
	old := m.Node(c.Name)
	m.storeNode(old, func(n *Node) {
		n.takeInventory(c.Inventory)
		n.Asked, n.Incarnation = c.Inventory.Partitions, c.Incarnation
		n.Partitions = m.partitionsFor(n)
		n.applyOverrides()
		n.Connected, n.Down, n.Leaving, n.strays = true, n.HeldDown, false, nil
		if !n.Down && !n.Drained {
			n.Note = proto.Note{}
		}
	})
	if !slices.Equal(old.Asked, c.Inventory.Partitions) {
		m.renewPartitions()
	}
	for _, id := range c.Held { // to find the strays before any new work is placed or sent
		m.report(c.Name, link.Status{Ref: proto.StepRef{Attempt: id, Step: proto.BatchStep}})
	}
	for _, id := range old.Jobs {
		c.reconcile(m, m.Job(id), old)
	}
	m.takeHealth(c.Name, c.Health)
	m.repeatOrders(c.Name)
	return Result{}, nil
}

// reconcile deals with one of the jobs that the node should have.
func (c Connect) reconcile(m *Machine, j *Job, old *Node) {
	i := j.Current().Shares.Index(c.Name)
	switch heard := j.Run.heard(i); {
	case slices.Contains(c.Held, j.ref().Attempt):
		if heard.Quiet { // it will say so again if that still holds
			heard.Quiet = false
			m.edit(j).Run.hear(i, heard)
		}
		if notice := j.Run.Notice; notice != nil && notice.Began > old.lost && len(j.Run.Phases) == 1 { // it hears of that only now
			notice = new(*notice)
			notice.Began, m.edit(j).Run.Notice = m.now, notice
		}
		m.confirm(j)
	case j.Run.Phases[i] > link.Unheard || old.Incarnation != c.Incarnation:
		m.abandon(j, i, fmt.Sprintf("node %s came back without it", c.Name))
	case m.Node(c.Name).displaces(j.Current().Shares[i]):
		if j = m.edit(j); j.Run.Verdict.State == "" {
			v := mishap(j, c.Name, fmt.Sprintf("the devices of node %s changed before the launch", c.Name))
			v.Requeue = true // it never got there
			m.stop(j, v)
		}
	default: // its order was lost
		m.restartClock(m.edit(j), m.now)
	}
}

func (m *Machine) repeatOrders(name proto.NodeName) {
	for _, id := range m.Node(name).Jobs {
		j := m.Job(id)
		m.order(j, j.Current().Shares.Index(name), m.assignment(j))
		for _, s := range m.steps[id] {
			if i := s.Shares.Index(name); i >= 0 {
				m.orderStep(s, i, &link.StepAssignment{Step: s.Step})
			}
		}
	}
}

// Disconnect records that a node's link has broken.
type Disconnect struct{ Name proto.NodeName }

func (c Disconnect) apply(m *Machine) (Result, error) {
	n := m.Node(c.Name)
	if n == nil || !n.Connected {
		return Result{}, nil
	}
	switch n = m.loseLink(n); {
	case n.Leaving:
		m.giveUp(n, "Shut down", fmt.Sprintf("node %s shut down", n.Name))
	case n.Down:
		m.clearNode(n.Name, fmt.Sprintf("node %s is down", n.Name))
	default:
		for _, id := range n.Jobs {
			// A gang that is still preparing has run nothing, so need not wait for the node.
			if j := m.Job(id); j.Run.Want == link.Prepared {
				m.abandon(j, j.Current().Shares.Index(n.Name), fmt.Sprintf("node %s was lost before the launch", n.Name))
			}
		}
		m.stale = append(m.stale, n.Jobs...)
	}
	return Result{}, nil
}

func (m *Machine) loseLink(n *Node) *Node {
	return m.changeNode(n, func(n *Node) { n.Connected, n.lost = false, m.now })
}

// Report takes in a node's status of an attempt or a step.
type Report struct {
	Node   proto.NodeName
	Status link.Status
	// Received, if set, keeps the wait for the machine out of the status's times.
	// Milliseconds decide which rank failed first.
	Received proto.Time
}

func (c Report) apply(m *Machine) (Result, error) {
	if n := m.Node(c.Node); n != nil && n.Connected {
		if c.Received != 0 {
			c.Status.Sent += m.now - c.Received
		}
		m.report(c.Node, c.Status)
	}
	return Result{}, nil
}

// report heeds only what moves the node's own share of a current attempt on.
func (m *Machine) report(node proto.NodeName, status link.Status) {
	status = believable(status)
	j, i := m.active(status.Ref.Attempt), -1
	if j != nil {
		i = j.Current().Shares.Index(node)
	}
	over := i < 0 || j.Run.Phases[i] == link.Ended
	switch {
	case status.Ref.Step == proto.BatchStep && over:
		m.stray(node, status, i >= 0)
	case over:
	case status.Ref.Step == proto.BatchStep:
		if status.Phase > j.Run.Phases[i] {
			m.advance(j, i, status)
		}
	default:
		if s := m.step(j, status.Ref.Step); s != nil {
			if k := s.Shares.Index(node); k >= 0 && status.Phase > s.Phases[k] {
				m.advanceStep(j, s, k, status)
			}
		}
	}
}

// active returns the job whose current attempt that is, or nil.
func (m *Machine) active(id proto.AttemptID) *Job {
	if j := m.Job(id.Job); j != nil && j.Run != nil && j.ref().Attempt == id {
		return j
	}
	return nil
}

// stray stops an attempt that is over for this node, and keeps new work away
// until it has stopped. One that goes on elsewhere is not yet forgotten.
func (m *Machine) stray(node proto.NodeName, status link.Status, goesOn bool) {
	n, id, ended := m.Node(node), status.Ref.Attempt, status.Phase == link.Ended
	switch known := slices.Contains(n.strays, id); {
	case ended && known:
		if n = m.changeNode(n, func(n *Node) { n.strays = without(n.strays, id) }); len(n.strays) == 0 {
			m.assignWithheld(n)
		}
	case !ended && !known && len(n.strays) < maxHeld:
		m.changeNode(n, func(n *Node) { n.strays = append(slices.Clip(n.strays), id) })
		m.send(Order{Node: node, Order: link.Order{Ref: status.Ref, Want: link.Stopping, Stale: true, Notice: "this attempt was given up while its node was out of reach"}})
	}
	if ended {
		m.unfence(id, node)
	}
	if ended && !goesOn {
		m.send(Order{Node: node, Order: link.Order{Ref: status.Ref, Want: link.Forgotten}})
	}
}
