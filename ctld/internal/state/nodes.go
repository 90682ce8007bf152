package state

import (
	"cmp"
	"fmt"
	"slices"

	"gangway/proto"
	"gangway/proto/identity"
)

// Join binds a node's name to its key.
type Join struct {
	Name  proto.NodeName
	Key   identity.Fingerprint
	Login bool
}

func (c Join) apply(m *Machine) (Result, error) {
	if err := proto.CheckNames("node", c.Name); err != nil {
		return Result{}, err
	}
	n := m.Node(c.Name)
	switch {
	case n == nil:
		n = &Node{Node: proto.Node{Name: c.Name}, Key: c.Key, lost: m.now}
	case n.Key != c.Key:
		return Result{}, proto.Errorf(proto.Forbidden, "the name %s belongs to another node; choose one with --name, or free it with 'gctl delete NodeName=%s'", c.Name, c.Name)
	case n.Revoked:
		return Result{}, errRevoked(n.Name)
	}
	m.storeNode(n, func(n *Node) { n.Login = c.Login })
	return Result{}, nil
}

func errRevoked(name proto.NodeName) error {
	return proto.Errorf(proto.Forbidden, "the certificate of node %s was revoked; to let it join anew, run 'gctl delete NodeName=%s'", name, name)
}

// ChangeNodes is an administrator's change to nodes.
type ChangeNodes struct {
	By proto.UserName
	proto.NodeChange
}

func (c ChangeNodes) apply(m *Machine) (Result, error) {
	if err := c.check(m); err != nil {
		return Result{}, err
	}
	for _, name := range c.Nodes {
		n := m.Node(name)
		if n == nil {
			continue // named twice, and deleted
		}
		if c.Verb == proto.DeleteNode {
			m.forgetNode(name)
			continue
		}
		m.storeNode(n, func(n *Node) { c.change(n, m.now) })
		switch c.Verb {
		case proto.DownNode:
			m.clearNode(name, fmt.Sprintf("%s set node %s down: %s", c.By, name, c.Reason))
		case proto.RevokeNode:
			// Nothing that it says counts from here on, so its jobs cannot wait for its word.
			if n.Connected {
				m.loseLink(m.Node(name))
			}
			m.clearNode(name, fmt.Sprintf("%s revoked node %s", c.By, name))
		case proto.EvictNode:
			m.evict(name, c)
		case proto.ResumeNode:
			m.stale = append(m.stale, n.Jobs...) // whose notices may lapse
		}
	}
	return Result{}, nil
}

func (c ChangeNodes) check(m *Machine) error {
	needReason := []proto.NodeVerb{proto.DrainNode, proto.DownNode, proto.EvictNode, proto.QuarantineGPUs}
	verbs := slices.Concat(needReason, []proto.NodeVerb{proto.ResumeNode, proto.LiftGPUs, proto.DeleteNode, proto.RevokeNode})
	switch {
	case c.Verb != "" && !slices.Contains(verbs, c.Verb):
		return proto.Errorf(proto.Invalid, "%q cannot be done to a node; use one of %s", c.Verb, verbs)
	case slices.Contains(needReason, c.Verb) && c.Reason == "":
		return proto.Errorf(proto.Invalid, "give a reason for taking a node or a GPU out of service")
	case c.Verb == proto.QuarantineGPUs && c.GPUs == 0:
		return proto.Errorf(proto.Invalid, "name the GPUs to quarantine; to keep jobs off all of them, drain the node")
	case c.GPUs != 0 && c.Verb != proto.QuarantineGPUs && c.Verb != proto.LiftGPUs:
		return proto.Errorf(proto.Invalid, "single GPUs can only be quarantined, or have that lifted")
	case c.Grace != nil && (c.Verb != proto.EvictNode || *c.Grace < 0 || proto.Duration(*c.Grace) > 7*proto.Day):
		return proto.Errorf(proto.Invalid, "only an eviction has a grace, which is from 0 to 7d")
	}
	for _, name := range c.Nodes {
		n := m.Node(name)
		if n == nil {
			return proto.Errorf(proto.NotFound, "there is no node %q; ginfo -N lists those that compute", name)
		}
		if c.Verb == proto.DeleteNode && len(n.Jobs) > 0 {
			return proto.Errorf(proto.WrongState, "node %s still has job %d; drain it and wait, or set it down", name, n.Jobs[0])
		}
		if c.Verb == proto.ResumeNode && n.Revoked {
			return proto.Errorf(proto.WrongState, "%v", errRevoked(name))
		}
		if err := c.checkGPUs(n); err != nil {
			return err
		}
	}
	if c.Features != nil {
		return cmp.Or(proto.CheckNames("feature", *c.Features...), checkText(maxText, c.Reason))
	}
	return checkText(maxText, c.Reason)
}

func (c ChangeNodes) change(n *Node, now proto.Time) {
	n.SetWeight, n.SetFeatures = cmp.Or(c.Weight, n.SetWeight), cmp.Or(c.Features, n.SetFeatures)
	n.applyOverrides()
	note := proto.Note{Text: c.Reason, By: c.By, At: now}
	switch c.Verb {
	case proto.QuarantineGPUs, proto.LiftGPUs:
		c.changeGPUs(n, note)
		return
	case proto.DrainNode, proto.EvictNode:
		n.Drained, n.AutoDrained, n.Evicting = true, false, n.Evicting || c.Verb == proto.EvictNode
	case proto.DownNode:
		n.Down, n.HeldDown = true, true
	case proto.RevokeNode:
		n.Down, n.HeldDown, n.Revoked, n.Leaving, n.Note = true, true, true, false, note
		n.Note.Text = sentence("revoked", c.Reason)
		return
	case proto.ResumeNode:
		n.Drained, n.AutoDrained, n.Evicting, n.HeldDown, n.Down = false, false, false, false, false
		n.Note, n.Cases, n.Evidence, n.Probation, n.ProbationEnds = proto.Note{}, nil, nil, Probation{}, 0
	}
	if c.Reason != "" && (n.Drained || n.Down) {
		n.Note = note
	}
}

func (n *Node) applyOverrides() {
	set(&n.Weight, n.SetWeight)
	set(&n.Features, n.SetFeatures)
}

// NodeCount returns how many nodes there are, login hosts and absent ones among them.
func (v *View) NodeCount() int { return v.nodes.Len() }

// storeNode is changeNode for a change that must survive a restart.
func (m *Machine) storeNode(n *Node, change func(*Node)) *Node {
	n = m.changeNode(n, change)
	m.batch.Nodes[n.Name] = n
	return n
}

// changeNode replaces a node with a changed copy, and tells the scheduler.
func (m *Machine) changeNode(old *Node, change func(*Node)) *Node {
	n := m.replaceNode(old, change)
	m.announceChanges(old, n)
	m.noteProbation(n.Name, n.Probation)
	if !n.Connected && (n.Computes() || n.Ephemeral) {
		m.setAlarm(alarm{at: n.lost.Add(m.Site.Settings.NodeTimeout), node: n.Name})
	}
	if !n.Connected {
		m.setAlarm(alarm{at: n.lost.Add(n.forgetAfter()), node: n.Name})
	}
	if !n.Computes() {
		m.sched.RemoveNode(n.Name)
		return n
	}
	offered := n.Node
	offered.Connected = n.Connected && len(n.strays) == 0
	offered.Drained = n.Drained || n.Probation.keepsAllOff()
	m.sched.SetNode(&offered)
	return n
}

func (m *Machine) replaceNode(old *Node, change func(*Node)) *Node {
	n := *old
	change(&n)
	m.nodes.ReplaceOrInsert(nodeEntry{n.Name, &n})
	return &n
}

func (m *Machine) useNode(id proto.JobID, share proto.Share) {
	m.replaceNode(m.Node(share.Node), func(n *Node) {
		n.Used, n.Jobs = plus(n.Used, share), append(slices.Clip(n.Jobs), id)
	})
}

func (m *Machine) freeNode(id proto.JobID, share proto.Share) {
	n := m.replaceNode(m.Node(share.Node), func(n *Node) {
		n.Jobs = without(n.Jobs, id)
		n.Used.Tasks -= share.Tasks
		n.Used.CPUs -= share.CPUs
		n.Used.Memory -= share.Memory
		n.Used.Devices &^= share.Devices
		n.Used.Stocks = n.Used.Stocks.Minus(share.Stocks)
	})
	if n.Next != nil {
		m.storeNode(n, (*Node).adoptHardware)
	}
}

func plus(a, b proto.Share) proto.Share {
	return proto.Share{Node: b.Node, Tasks: a.Tasks + b.Tasks, CPUs: a.CPUs + b.CPUs, Memory: a.Memory + b.Memory, Devices: a.Devices | b.Devices, Stocks: a.Stocks.Plus(b.Stocks)}
}
