package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gangway/proto"
	"gangway/proto/link"
	"gangway/sched"
)

// SubmitStep creates a step, unless its key has already made one.
type SubmitStep struct {
	Caller  Caller
	Key     KeyHash
	Job     proto.JobID
	Attempt int
	Spec    proto.StepSpec
	Program Blob
}

// maxLiveSteps bounds the steps that one job has running or waiting.
const maxLiveSteps = 10_000

func (c SubmitStep) apply(m *Machine) (Result, error) {
	if made, ok := m.keys.made[c.Key]; ok {
		return Result{Step: made}, nil
	}
	j := m.find(proto.JobRef{ID: c.Job})
	if err := c.check(m, j); err != nil {
		return Result{}, err
	}
	if _, err := m.layOut(j, c.Spec); err != nil && !errors.Is(err, sched.ErrBusy) {
		return Result{}, err
	}
	j = m.edit(j)
	s := &Step{Step: proto.Step{StepRef: j.ref(), Spec: c.Spec, State: proto.Pending}, Program: m.keep(j, c.Program)}
	s.Step.Step = j.Run.NextStep
	if c := j.Current().Culprit; c != nil && m.step(j, c.Step) == nil && !s.Spec.Overlap {
		j.Run.Outlived = true
	}
	j.Run.NextStep++
	j.Steps++
	m.steps[j.ID], m.batch.Steps[s.StepRef] = append(m.steps[j.ID], s), s
	m.remember(c.Key, s.StepRef)
	m.placeStep(j, s)
	return Result{Step: s.StepRef}, nil
}

func (c SubmitStep) check(m *Machine, j *Job) error {
	switch {
	case j == nil:
		return NoSuchJob(proto.JobRef{ID: c.Job})
	case c.Caller.Name != j.Owner.Name: // even an administrator: the tasks would run as the owner
		return proto.Errorf(proto.Forbidden, "job %s belongs to %s; only its owner may run tasks in it", j.Ref(), j.Owner.Name)
	case j.State != proto.Running && j.State != proto.Suspended:
		return proto.Errorf(proto.WrongState, "job %s is %s; tasks can only be added to a running job", j.Ref(), j.State)
	case c.Attempt != 0 && c.Attempt != len(j.Attempts):
		return proto.Errorf(proto.WrongState, "attempt %d of job %s is over; the job has been requeued", c.Attempt, j.Ref())
	case len(m.steps[j.ID]) >= maxLiveSteps:
		return proto.Errorf(proto.WrongState, "job %s has %d steps running or waiting, which is the most; wait for some to end", j.Ref(), maxLiveSteps)
	case j.Steps >= maxSteps:
		return proto.Errorf(proto.TooLarge, "job %s has had %d steps, which is the most; spread the work over several jobs, or an array", j.Ref(), maxSteps)
	case c.Spec.TimeLimit < 0 || c.Spec.Distribution != proto.Block && c.Spec.Distribution != proto.Cyclic:
		return proto.Errorf(proto.Invalid, "a step needs a positive time limit, and cyclic or no distribution")
	}
	return checkText(maxText, c.Spec.Name)
}

// layOut finds room for a step beside the running ones.
func (m *Machine) layOut(j *Job, spec proto.StepSpec) (sched.StepPlacement, error) {
	shares := j.Current().Shares
	hosts, index := make([]sched.StepHost, len(shares)), make(map[proto.NodeName]int, len(shares))
	for i, share := range shares {
		if j.Run.Phases[i] == link.Ended {
			return sched.StepPlacement{}, proto.Errorf(proto.WrongState, "job %s has already ended on node %s", j.Ref(), share.Node)
		}
		n := m.Node(share.Node)
		hosts[i], index[share.Node] = sched.StepHost{Share: share, Devices: n.Devices, Stocks: n.Stocks}, i
	}
	for _, s := range m.steps[j.ID] {
		for _, claim := range s.Claims {
			host := &hosts[index[claim.Node]]
			host.Claimed = plus(host.Claimed, claim)
		}
	}
	return sched.PlaceStep(j.Spec.Resources, hosts, spec)
}

// placeSteps starts the waiting steps that now fit, oldest first.
func (m *Machine) placeSteps(j *Job) {
	const lookAhead = 16 // so that thousands of waiting steps cost no more than a few
	misses := 0
	for _, s := range m.steps[j.ID] {
		if s.State == proto.Pending && !m.placeStep(j, s) {
			if misses++; misses == lookAhead {
				return
			}
		}
	}
}

func (m *Machine) placeStep(j *Job, s *Step) bool {
	if j.State != proto.Running || !j.Launched() {
		return false
	}
	placement, err := m.layOut(j, s.Spec)
	if err != nil {
		return false
	}
	s = m.editStep(s)
	s.State, s.Started, s.Gang = proto.Running, m.now, newGang(len(placement.Shares))
	s.Shares, s.Claims = placement.Shares, placement.Claims
	m.orderStepAll(s)
	return true
}

func (m *Machine) step(j *Job, id proto.StepID) *Step {
	steps := m.steps[j.ID]
	if i, ok := slices.BinarySearchFunc(steps, id, func(s *Step, id proto.StepID) int { return cmp.Compare(s.Step.Step, id) }); ok {
		return steps[i]
	}
	return nil
}

// advanceStep takes in a node's news of a step.
func (m *Machine) advanceStep(j *Job, s *Step, i int, status link.Status) {
	s = m.editStep(s)
	s.Phases[i] = status.Phase
	leased := i == 0 && s.Master.Port == 0
	if i == 0 {
		s.Master = cmp.Or(s.Master, status.Master)
	}
	m.blame(j, s, s.Shares[i].Node, status)
	if s.Outcome == "" && status.Outcome != "" {
		s.Exit = status.Exit
		if status.Failure != nil {
			failure := *status.Failure
			failure.Node = s.Shares[i].Node
			s.Failure, s.Exit, status.Detail = &failure, proto.Exit{Code: failure.Code}, failure.Error()
			if !s.Spec.Overlap { // a visitor's typo is not the job's failure
				m.recordFailure(m.edit(j), failure.Node, s.Failure)
			}
		}
		s.Outcome, s.Detail, s.Want = status.Outcome, status.Detail, link.Stopping
		m.orderStepAll(s)
	} else if s.Outcome == proto.Failed && s.Failure == nil && status.Outcome == proto.OutOfMemory {
		s.Outcome, s.Exit, s.Detail = status.Outcome, status.Exit, status.Detail
	}
	if s.broken() && len(s.Shares) > 1 { // a lost node may be the cause
		m.stale = append(m.stale, j.ID)
	}
	if status.Phase == link.Ended {
		s.Usage, s.Ended = s.Usage.Plus(status.Usage), max(s.Ended, s.Started, m.dated(status.At, status.Sent))
		if s.Outcome != proto.Failed && s.Outcome != proto.OutOfMemory && status.Exit.Status() > s.Exit.Status() {
			s.Exit, s.Detail = status.Exit, cmp.Or(s.Detail, status.Detail)
		}
	}
	switch {
	case s.all(link.Ended):
		m.finishStep(j, s)
	case s.ready():
		s.Want = link.Running
		m.orderStepAll(s)
	case leased && s.Want == link.Prepared: // the others can now prove that they reach it
		for k := 1; k < len(s.Shares); k++ {
			m.orderStep(s, k, nil)
		}
	}
}

func (m *Machine) stopStep(j *Job, s *Step, outcome proto.JobState, detail string) {
	if s.Outcome != "" {
		return
	}
	s = m.editStep(s)
	s.Outcome, s.Detail, s.Want = outcome, detail, link.Stopping
	m.orderStepAll(s)
	if s.State == proto.Pending {
		m.finishStep(j, s)
	}
}

// abandonSteps ends the tasks on a node that has no more to say about j.
func (m *Machine) abandonSteps(j *Job, node proto.NodeName) {
	for _, s := range slices.Clone(m.steps[j.ID]) {
		if i := s.Shares.Index(node); i >= 0 && s.Phases[i] < link.Ended {
			status := link.Status{Phase: link.Ended, Outcome: proto.Cancelled, Detail: "its job ended first"}
			if j.Run.Verdict.State == proto.NodeFailed {
				status.Outcome, status.Detail = proto.NodeFailed, j.Run.Verdict.Detail
			}
			m.advanceStep(j, s, i, status)
		}
	}
}

func (m *Machine) finishStep(j *Job, s *Step) {
	switch {
	case s.Outcome != "":
		s.State = s.Outcome
	case s.Exit.OK():
		s.State = proto.Completed
	default:
		s.State = proto.Failed
	}
	if c := s.Culprit; c != nil && s.State == proto.Failed && s.Failure == nil {
		// The failure that stopped the step may have been the effect of this one.
		if s.Detail = c.String(); s.Outcome == proto.Failed && !c.CutShort {
			s.Exit = c.Exit
		}
	}
	s.Ended = cmp.Or(s.Ended, m.now)
	fault := ""
	if s.State != proto.Completed {
		fault = fmt.Sprintf("in step %s, %s", s.StepRef, s.Detail)
	}
	if j = m.Job(j.ID); j.Run.StepFault != fault && !s.Spec.Overlap {
		j = m.edit(j)
		j.Run.StepFault, j.Run.StepStarved = fault, s.State == proto.OutOfMemory
	}
	m.steps[j.ID] = slices.DeleteFunc(m.steps[j.ID], func(other *Step) bool { return other == s })
	if len(m.steps[j.ID]) == 0 {
		delete(m.steps, j.ID)
	}
	m.placeSteps(j)
}
