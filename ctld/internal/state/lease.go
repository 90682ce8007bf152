package state

import (
	"fmt"
	"slices"
	"time"

	"gangway/proto"
	"gangway/proto/hostlist"
	"gangway/proto/link"
)

// Under the orphan policy "pause", an attempt that could be requeued runs only
// while its nodes hold a lease: see noded/internal/lease. The machine gives
// attempts up just as under the default policy. But whenever it does so without
// a node's word, a Fence holds back the job's next attempt.

// Renew answers a node that asks for its leases to be renewed. The answer
// follows the orders, given at its Connect, that stop what has been given up.
type Renew struct {
	Node  proto.NodeName
	Asked link.Uptime
}

func (c Renew) apply(m *Machine) (Result, error) {
	m.send(Order{Node: c.Node, Order: link.Order{Renewed: c.Asked}})
	return Result{}, nil
}

// leaseFor returns the Lease of an attempt that starts now. It keeps that,
// whatever becomes of the settings.
func (m *Machine) leaseFor(spec *proto.JobSpec) proto.Duration {
	if site := &m.Site.Settings; site.OrphanPolicy == proto.PauseOrphans && !spec.NoRequeue && spec.Kind != proto.InteractiveJob {
		return site.NodeTimeout
	}
	return 0
}

// checkLeased keeps an attempt that nothing would pause from becoming requeueable.
func (m *Machine) checkLeased(j *Job, changed *proto.JobSpec) error {
	if j.Run != nil && j.Run.Lease == 0 && j.Spec.NoRequeue && m.leaseFor(changed) != 0 {
		return proto.Errorf(proto.WrongState, "job %s started with --no-requeue, so its nodes would not pause it as orphan_policy = \"pause\" demands; submit it again without that", j.Ref())
	}
	return nil
}

// Fence says that a job's latest attempt may still be running on some nodes.
type Fence struct {
	Nodes []proto.NodeName `cbor:"1,keyasint"`
	Lease proto.Duration   `cbor:"2,keyasint"`
}

// LeaderLease is how long the leader of a group goes on after a majority last
// confirmed it, and so may serve nodes when it has been replaced. For a Fence
// that is a margin: the group also confirms each renewal.
const LeaderLease = 2 * proto.Second

// fences has the times at which Fences fall. They are not stored, since the
// next controller's clock may differ: it counts from its own start.
type fences struct {
	// since is the latest that another controller can have renewed a lease.
	since proto.Time
	until map[proto.JobID]proto.Time
}

func newFences(now proto.Time) fences {
	return fences{since: now.Add(LeaderLease), until: map[proto.JobID]proto.Time{}}
}

// shift follows a step of the clock.
func (f *fences) shift(step proto.Duration) {
	f.since = f.since.Add(step)
	for id, at := range f.until {
		f.until[id] = at.Add(step)
	}
}

// fence notes that j, which is being edited, is given up on a node that has not
// said that it ended there.
func (m *Machine) fence(j *Job, n *Node) {
	lease := j.Run.Lease
	until := max(n.lost, m.fences.since).Add(lease)
	if lease == 0 || j.Run.Want == link.Prepared || until <= m.now {
		return
	}
	nodes := []proto.NodeName{n.Name}
	if j.Fence != nil {
		nodes = slices.Concat(j.Fence.Nodes, nodes)
	}
	j.Fence, m.fences.until[j.ID] = &Fence{nodes, lease}, max(until, m.fences.until[j.ID])
	m.stale = append(m.stale, j.ID)
}

// tendFence forgets a time that has passed, even that of a job that has ended.
func (m *Machine) tendFence(id proto.JobID) {
	if until, ok := m.fences.until[id]; ok && until <= m.now {
		delete(m.fences.until, id)
	} else if ok {
		m.setAlarm(alarm{at: until, job: id})
	}
}

// fenced keeps a pending job from the scheduler, if it must wait for a lease to end.
func (m *Machine) fenced(j *Job) bool {
	if j.Fence == nil {
		return false
	}
	until := max(m.fences.until[j.ID], m.fences.since.Add(j.Fence.Lease))
	if until <= m.now {
		m.edit(j).Fence = nil
		return false
	}
	m.setAlarm(alarm{at: until, job: j.ID})
	m.wait(j, proto.ReasonOrphanLease, fmt.Sprintf("its last attempt may still be running on %s, whose lease has ended by %s", hostlist.Compress(j.Fence.Nodes), until), until)
	return true
}

// unfence takes in a node's word that an attempt which was given up has ended there.
func (m *Machine) unfence(id proto.AttemptID, node proto.NodeName) {
	j := m.Job(id.Job)
	if j == nil || j.Fence == nil || j.ref().Attempt != id || !slices.Contains(j.Fence.Nodes, node) {
		return
	}
	j = m.edit(j)
	if j.Fence = (&Fence{without(j.Fence.Nodes, node), j.Fence.Lease}); len(j.Fence.Nodes) == 0 {
		j.Fence = nil
		delete(m.fences.until, j.ID)
	}
	m.stale = append(m.stale, j.ID)
}

// wentOn tells of a pause that is over on the i'th node of j, which is being edited.
func (m *Machine) wentOn(j *Job, i int, pause proto.Duration) {
	shares := j.Current().Shares
	detail := fmt.Sprintf("it was paused for %s on node %s, which had lost the controller", proto.Duration(max(pause, proto.Second).Std().Round(time.Second)), shares[i].Node)
	m.log(j, proto.EventResumed, "", detail)
	if i > 0 { // only the first has its output, and has said so for itself
		m.send(Order{Node: shares[0].Node, Order: link.Order{Ref: j.ref(), Remark: detail}})
	}
}
