package state

import (
	"fmt"

	"gangway/proto"
	"gangway/sched"
)

// reconsider decides whether a pending job belongs with the scheduler, must
// wait for something else, or can no longer run, and whether an active one
// has waited long enough for something. It may be called at any time.
func (m *Machine) reconsider(id proto.JobID) {
	m.tendFence(id)
	j := m.Job(id)
	if j == nil {
		return
	}
	if j.Run != nil {
		m.passMarks(j)
		m.serveNotice(m.Job(id))
		m.checkStall(m.Job(id))
		m.abandonLost(m.Job(id))
		return
	}
	j = m.outwait(j)
	if j.IsArray() {
		m.unpark(id)
		if j = m.Job(id); j.Array.Tasks.IsZero() {
			m.wait(j, proto.ReasonDependency, "every task has left the queue", j.Eligible)
			m.concludeArray(j)
			return
		}
	}
	unmet, impossible := m.resolve(j)
	if impossible != "" {
		m.drop(j, Verdict{State: proto.Cancelled, Reason: proto.ReasonDependencyNever, Detail: impossible})
		return
	}
	if len(unmet.Conditions) != len(j.Unmet.Conditions) {
		j = m.edit(j)
		j.Unmet = unmet
	}
	if last := latestStart(j.Spec); m.now > last {
		m.drop(j, Verdict{State: proto.Late, Reason: proto.ReasonDeadline, Detail: fmt.Sprintf("it could no longer end by its deadline of %s", j.Spec.Deadline)})
		return
	} else if last != proto.Never {
		m.setAlarm(alarm{at: last + 1, job: id})
	}
	m.watch(j)

	switch {
	case j.Hold != "":
		m.wait(j, j.Hold, whyHeld(j), 0)
	case !unmet.IsZero():
		m.wait(j, proto.ReasonDependency, "it waits for "+summarize(unmet), 0)
	case j.Spec.Begin > m.now:
		m.setAlarm(alarm{at: j.Spec.Begin, job: id})
		m.wait(j, proto.ReasonBeginTime, "it may not start before "+j.Spec.Begin.String(), j.Spec.Begin)
	case j.Reruns.NotBefore > m.now:
		due := j.Reruns.NotBefore
		m.setAlarm(alarm{at: due, job: id})
		m.wait(j, proto.ReasonRetryDelay, fmt.Sprintf("its last attempt failed, and retry %d of %d waits until %s", j.Retried, j.Spec.Recovery.Retries, due), due)
	case j.Fence == nil:
		m.offer(j)
	case !m.fenced(j):
		m.offer(m.Job(id))
	}
}

func summarize(d proto.Dependency) string {
	const shown = 3
	if more := len(d.Conditions) - shown; more > 0 {
		d.Conditions = d.Conditions[:shown]
		return fmt.Sprintf("%s and %d more", d, more)
	}
	return d.String()
}

// offer hands a job to the scheduler, as far as its array's limit allows.
func (m *Machine) offer(j *Job) {
	eligible := j.Eligible
	if eligible == 0 || eligible > m.now {
		eligible = m.now
	}
	if j.Queued == 0 {
		j = m.edit(j)
		j.Queued = eligible
	}
	count := m.allowance(j)
	if count == 0 {
		m.wait(j, proto.ReasonArrayLimit, throttled(m.Job(j.Root()).Spec.Array.Limit), eligible)
		return
	}
	m.setWait(j, m.sched.Enqueue(m.request(j, count)), "", "", eligible)
}

func throttled(limit int) string {
	if limit == 1 {
		return "its array runs one task at a time"
	}
	return fmt.Sprintf("its array runs at most %d tasks at once", limit)
}

// wait keeps a job from the scheduler, for a reason of the machine's own.
func (m *Machine) wait(j *Job, reason proto.Reason, detail string, eligible proto.Time) {
	m.withdraw(j)
	m.setWait(j, sched.Class{}, reason, detail, eligible)
	keepsPlace := reason == proto.ReasonArrayLimit || reason == proto.ReasonRetryDelay || reason == proto.ReasonOrphanLease
	if j.Queued != 0 && !keepsPlace { // or holding a job would be a way to age it
		m.edit(j).Queued = 0
	}
}

func (m *Machine) setWait(j *Job, class sched.Class, reason proto.Reason, detail string, eligible proto.Time) {
	if j.class != class || j.Reason != reason || j.Detail != detail || j.Eligible != eligible {
		j = m.edit(j)
		j.class, j.Reason, j.Detail, j.Eligible = class, reason, detail, eligible
	}
}

// withdraw takes a job back from the scheduler.
func (m *Machine) withdraw(j *Job) {
	m.sched.Dequeue(j.ID)
	if j.class != (sched.Class{}) {
		m.edit(j).class = sched.Class{}
	}
	if j.isTask() {
		m.yieldTurn(j)
	}
}

// drop ends a pending job, or all the pending tasks of an array.
func (m *Machine) drop(j *Job, v Verdict) {
	if j.IsArray() {
		j = m.split(j, j.Array.Tasks)
	}
	m.withdraw(j)
	m.end(m.edit(j), v, m.now)
}
