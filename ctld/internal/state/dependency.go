package state

import (
	"fmt"
	"maps"
	"slices"

	"gangway/proto"
)

// setDependency checks d and makes it what j, which is not shared yet, waits for.
func (m *Machine) setDependency(j *Job, d proto.Dependency) error {
	d.Conditions = slices.Clone(d.Conditions)
	for i, c := range d.Conditions {
		parsed, err := proto.ParseDependency(c.String())
		if err != nil {
			return proto.Errorf(proto.Invalid, "%v", err)
		}
		if len(parsed.Conditions) != 1 || parsed.Conditions[0].Kind != c.Kind {
			return proto.Errorf(proto.Invalid, "%q is not a kind of condition; write one such as afterok, in lower case", c.Kind)
		}
		if c.Kind == proto.Singleton {
			continue
		}
		target := m.find(proto.JobRef{ID: c.Job.ID})
		if target == nil || !c.Job.Tasks.IsZero() && !target.Spec.Array.Indices.Has(c.Job.Tasks.Min()) {
			return proto.Errorf(proto.NotFound, "the dependency names job %s, and there is no such job; check the id", c.Job)
		}
		d.Conditions[i].WholeArray = target.IsArray() && c.Job.Tasks.IsZero()
	}
	j.Spec.Dependency, j.Unmet = d, d
	return m.checkCorrelated(j)
}

// checkCycle refuses a dependency by which a job would wait for itself.
func (m *Machine) checkCycle(j *Job) error {
	seen := map[proto.JobID]bool{}
	for waiters := []*Job{j}; len(waiters) > 0; waiters = waiters[1:] {
		for _, c := range waiters[0].Unmet.Conditions {
			ref, target := m.subject(waiters[0], c)
			if j.isPartOf(ref) || c.Kind == proto.Singleton && j.precedes(waiters[0]) {
				return proto.Errorf(proto.Invalid, "job %s would wait for itself, through job %s", j.Ref(), waiters[0].Ref())
			}
			if target != nil && !target.State.Ended() && !seen[target.ID] {
				seen[target.ID], waiters = true, append(waiters, target)
			}
		}
	}
	return nil
}

// resolve returns what j still waits for or, if that can never come, why not.
func (m *Machine) resolve(j *Job) (unmet proto.Dependency, impossible string) {
	for _, c := range j.Unmet.Conditions {
		met, whyNot := m.evaluate(j, c)
		switch {
		case met && j.Unmet.Any:
			return proto.Dependency{}, ""
		case whyNot != "":
			impossible = fmt.Sprintf("its dependency %s can never be met: %s", c, whyNot)
		case !met:
			unmet.Any, unmet.Conditions = j.Unmet.Any, append(unmet.Conditions, c)
		}
	}
	if unmet.Any {
		return unmet, ""
	}
	return unmet, impossible
}

// evaluate reports whether a condition is met, or why it never will be.
func (m *Machine) evaluate(j *Job, c proto.Condition) (met bool, whyNot string) {
	ref, target := m.subject(j, c)
	if c.Kind == proto.Singleton {
		return target == nil, ""
	}
	if target == nil { // a task that has left the history, so long ago that any delay is over
		target = &Job{Job: proto.Job{State: proto.Cancelled}}
	}
	if c.Kind == proto.After {
		return m.begun(target, ref).Add(c.Delay) <= m.now, ""
	}
	if !target.State.Ended() {
		return false, ""
	}
	if c.Kind == proto.AfterAny || (target.State == proto.Completed) != (c.Kind == proto.AfterNotOK) {
		return true, ""
	}
	return false, fmt.Sprintf("job %s ended as %s", ref, target.State)
}

// subject returns the job that decides c for j, by name and by its record.
func (m *Machine) subject(j *Job, c proto.Condition) (proto.JobRef, *Job) {
	if c.Kind == proto.Singleton {
		if rival := m.rival(j); rival != nil {
			return proto.JobRef{ID: rival.ID}, rival
		}
		return proto.JobRef{}, nil
	}
	target := m.find(c.Job)
	// Under aftercorr that is the task of the same index or, if there is none,
	// the whole array.
	if c.Kind == proto.AfterCorr && c.WholeArray && target != nil && j.Array.Tasks.Len() == 1 && target.Spec.Array.Indices.Has(j.Array.Tasks.Min()) {
		c.Job.Tasks = j.Array.Tasks
		target = m.find(c.Job)
	}
	return c.Job, target
}

// begun returns when ref, which target stands for, started or was cancelled.
// For a whole array that is when its last task did.
func (m *Machine) begun(target *Job, ref proto.JobRef) proto.Time {
	switch {
	case len(target.Attempts) > 0:
		return target.Attempts[0].Started
	case target.IsArray() && ref.Tasks.IsZero() && target.Array.Tasks.IsZero() && target.Tally.Unstarted == 0:
		return target.Tally.LastStart
	case target.State.Ended():
		return target.Ended
	}
	return proto.Never
}

// watch arranges for j to be reconsidered when what it waits for changes.
func (m *Machine) watch(j *Job) {
	for _, c := range j.Unmet.Conditions {
		ref, target := m.subject(j, c)
		if target == nil {
			continue
		}
		if c.Kind == proto.After { // even with no delay, since the clock may have been put back
			m.setAlarm(alarm{at: m.begun(target, ref).Add(c.Delay), job: j.ID})
		}
		if !target.State.Ended() {
			m.watchJob(target, j)
		}
	}
}

func (m *Machine) watchJob(target, watcher *Job) {
	if m.watchers[target.ID] == nil {
		m.watchers[target.ID] = map[proto.JobID]struct{}{}
	}
	m.watchers[target.ID][watcher.ID] = struct{}{}
}

// notify has every job that waits for j, or for its array, reconsidered.
// Those that still wait will watch again.
func (m *Machine) notify(j *Job) {
	m.wake(j.ID)
	if !j.isTask() {
		return
	}
	for _, id := range m.wake(j.Array.ID) {
		if follower := m.Job(id); follower != nil && j.State.Ended() && slices.Contains(correlatedWith(follower), j.Array.ID) {
			m.follow(follower, j)
		}
	}
}

func (m *Machine) wake(watched proto.JobID) []proto.JobID {
	waiting := slices.Sorted(maps.Keys(m.watchers[watched]))
	delete(m.watchers, watched)
	m.stale = append(m.stale, waiting...)
	return waiting
}
