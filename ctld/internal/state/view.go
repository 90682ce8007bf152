package state

import (
	"iter"

	"github.com/google/btree"

	"gangway/proto"
	"gangway/proto/identity"
	"gangway/sched"
)

// View is the live state at one commit. It never changes, so any number of
// readers can use it while the machine moves on. Taking one copies nothing:
// the trees share their nodes until the machine next writes to them.
type View struct {
	Site *Site
	// Partitions are the configured ones and those that nodes have named.
	Partitions []proto.Partition
	Feed       Feed

	jobs   *btree.BTreeG[jobEntry]
	nodes  *btree.BTreeG[nodeEntry]
	tokens map[identity.Fingerprint]Token
	plan   *sched.Plan
}

type nodeEntry struct {
	name proto.NodeName
	node *Node
}

// Node returns a node that has joined, or nil.
func (v *View) Node(name proto.NodeName) *Node {
	e, _ := v.nodes.Get(nodeEntry{name: name})
	return e.node
}

// Nodes yields every node that has joined.
func (v *View) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		v.nodes.Ascend(func(e nodeEntry) bool { return yield(e.node) })
	}
}

// Explain returns the job with the scheduler's reason, if it is waiting there.
func (v *View) Explain(j *Job) proto.Job {
	explained := j.Job
	if j.class != (sched.Class{}) {
		wait := v.plan.Why(j.ID, j.class)
		explained.Reason, explained.Detail = wait.Reason, wait.Detail
		explained.Priority, explained.ExpectedStart = wait.Priority, wait.Start
	} else if j.State == proto.Pending && j.Hold == "" {
		explained.Priority = 1 // zero means held, to Slurm's users
	}
	return explained
}

// CheckMember refuses a node's key if it has been revoked, or its name deleted or taken over.
func (v *View) CheckMember(name proto.NodeName, key identity.Fingerprint) error {
	switch n := v.Node(name); {
	case n == nil || n.Key != key:
		return proto.Errorf(proto.Unauthenticated, "node %s is no longer a member of this cluster; join it again with a token", name)
	case n.Revoked:
		return errRevoked(name)
	}
	return nil
}
