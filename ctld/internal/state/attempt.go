package state

import (
	"cmp"
	"slices"

	"gangway/proto"
	"gangway/proto/hostlist"
	"gangway/proto/link"
	"gangway/sched"
)

// An attempt starts, is prepared on every node, and runs. Whatever first gives
// it a verdict stops it. Each node's share is free when that node reports the
// processes gone, and the attempt finishes with the last.

// start carries out one of the scheduler's proposals.
type start sched.Start

func (c start) apply(m *Machine) (Result, error) {
	j := m.Job(c.Job)
	if j == nil || j.class == (sched.Class{}) {
		return Result{}, proto.Errorf(proto.WrongState, "job %d is no longer ready to start", c.Job)
	}
	if j.IsArray() {
		j = m.split(j, proto.SingleIndex(j.Array.Tasks.Min()))
	}
	m.sched.Dequeue(j.ID)
	j = m.edit(j)
	a := proto.Attempt{
		Number: len(j.Attempts) + 1, Partition: c.Partition, Shares: c.Shares,
		TimeLimit: c.TimeLimit, Started: m.now, Paths: j.PathsOn(c.Shares[0].Node),
	}
	for _, share := range c.Shares {
		a.Devices = m.Node(share.Node).tally(a.Devices, share)
		m.useNode(j.ID, share)
	}
	j.Attempts, j.Run = append(j.Attempts, a), &Run{Gang: newGang(len(c.Shares)), Lease: m.leaseFor(j.Spec)}
	j.State, j.Reason, j.Detail, j.Size, j.class = proto.Running, "", "", c.Shares.Totals(), sched.Class{}
	if j.isTask() {
		m.taskStarted(j)
	}
	m.log(j, proto.EventStarted, "", "on "+hostlist.Compress(c.Shares.Nodes()))
	m.occupy(j)
	m.orderAll(j)
	m.notify(j)
	return Result{}, nil
}

// advance takes in the i'th node's news of j's attempt.
func (m *Machine) advance(j *Job, i int, status link.Status) {
	j = m.edit(j)
	a, run := j.Current(), j.Run
	leased := i == 0 && a.Master.Port == 0
	if i == 0 {
		a.Master = cmp.Or(a.Master, status.Master)
		if j.Spec.Kind != proto.InteractiveJob {
			a.Exit, a.Usage = status.Exit, status.Usage
		}
	}
	before := run.Phases[i]
	run.Phases[i] = status.Phase
	m.judge(j, i, before, status)
	switch {
	case status.Phase == link.Ended:
		if i == 0 {
			run.Ended = max(a.Started, m.dated(status.At, status.Sent))
		}
		j.closeBooks(a.Shares[i].Node, status)
		m.release(j, i)
	case run.ready():
		run.Want = link.Running
		m.restartClock(j, m.now)
	case leased && run.Want == link.Prepared:
		// The others have their assignments, and can now prove that they reach it.
		for k := 1; k < len(a.Shares); k++ {
			m.order(j, k, nil)
		}
	case run.Want == link.Running && run.all(link.Running):
		run.Began = true
		m.vindicate(j, launchCase)
		// A job on one node has no second phase to start its clock after a prolog.
		if len(a.Shares) == 1 && m.now > a.Started.Add(proto.Second) {
			m.restartClock(j, max(a.Started, m.dated(status.At, status.Sent)))
		}
	}
	if j.Run != nil {
		m.placeSteps(j)
	}
}

// restartClock repeats the orders of an attempt of which nothing ran before at,
// so that a launch that was held up is not taken from its time limit.
func (m *Machine) restartClock(j *Job, at proto.Time) {
	if a := j.Current(); j.State == proto.Running {
		a.Started, a.SuspendedFor = at, 0
		m.occupy(j)
	}
	m.orderAll(j)
}

// dated converts a time in a node's report, which may have waited for a daemon
// to come back, to the controller's clock.
func (m *Machine) dated(at, sent proto.Time) proto.Time { return m.now - min(max(0, sent-at), m.now) }

// stop gives an active job, which is being edited, its verdict.
func (m *Machine) stop(j *Job, v Verdict) {
	m.endSuspension(j.Current())
	j.decide(v)
	j.State, j.Run.Want = proto.Completing, link.Stopping
	if v.State != proto.Completed && v.State != proto.Failed || v.Reason == proto.ReasonStalled {
		m.log(j, proto.EventStopping, v.By, v.Detail)
	}
	if v.unexplained() && len(j.Run.Phases) > 1 { // a lost node may be the cause
		m.stale = append(m.stale, j.ID)
	}
	m.occupy(j)
	m.orderAll(j)
	for _, s := range slices.Clone(m.steps[j.ID]) {
		if s.State == proto.Pending {
			m.stopStep(j, s, proto.Cancelled, "its job ended first")
		}
	}
}

func (m *Machine) endSuspension(a *proto.Attempt) {
	if a.SuspendedAt != 0 {
		a.SuspendedFor += m.now.Sub(a.SuspendedAt)
		a.SuspendedAt = 0
	}
}

// release frees the share of the i'th node, whose phase is Ended.
func (m *Machine) release(j *Job, i int) {
	share := j.Current().Shares[i]
	m.abandonSteps(j, share.Node)
	m.freeNode(j.ID, share)
	if j.Run.all(link.Ended) {
		m.finish(j)
	} else {
		m.sched.Release(j.ID, share.Node)
	}
}

func (m *Machine) finish(j *Job) {
	a := j.Current()
	for _, share := range a.Shares {
		m.send(Order{Node: share.Node, Order: link.Order{Ref: j.ref(), Want: link.Forgotten}})
	}
	v, note := m.sentenceJob(j, j.explained())
	if v.Reason == proto.ReasonLaunchFailure && a.Failure != nil {
		a.Exit = proto.Exit{Code: max(1, a.Failure.Code)}
	}
	j.decide(v)
	a.Ended = cmp.Or(j.Run.Ended, m.now)
	m.vacate(j, a.Ended)
	m.tryNodes(j, v)
	if !v.Requeue {
		m.end(j, v, a.Ended)
		return
	}
	m.log(j, proto.EventRequeued, v.By, clauses(v.Detail, note))
	j.trimHistory()
	m.requeue(j)
	if v.Suspect != "" && v.Reason != proto.ReasonLaunchFailure {
		m.beWary(j, v.Suspect, a.Elapsed(m.now))
	}
}

// requeue makes a job that is being edited pending again, and eligible at once.
func (m *Machine) requeue(j *Job) {
	j.State, j.Run, j.Ended, j.Eligible = proto.Pending, nil, 0, 0
	if size, err := m.sched.Check(m.now, m.request(j, j.count())); err == nil {
		j.Size = size
	}
	m.stale = append(m.stale, j.ID)
}
