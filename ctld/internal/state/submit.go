package state

import (
	"cmp"
	"fmt"
	"slices"

	"gangway/proto"
)

// Submit creates a job, unless its key has already made one.
type Submit struct {
	Caller         Caller
	Key            KeyHash
	Spec           proto.JobSpec
	Script, Env    Blob
	Hold, TestOnly bool
	// Refusal is the answer, if there is one, unless this is a repeat.
	Refusal *proto.Error
}

func (c Submit) apply(m *Machine) (Result, error) {
	if made, ok := m.keys.made[c.Key]; ok {
		return Result{Receipt: proto.Receipt{Job: made.Attempt.Job}}, nil
	}
	if c.Refusal != nil {
		return Result{}, c.Refusal
	}
	if (c.Caller.UID == 0 || c.Caller.Name == "root") && !m.Site.Settings.AllowRootJobs {
		return Result{}, proto.Errorf(proto.Forbidden, "root may not run jobs; submit as an ordinary user, or set allow_root_jobs = true for gctld")
	}
	j := &Job{Job: proto.Job{ID: m.lastID + 1, Owner: c.Caller.User, Spec: &c.Spec, State: proto.Pending, Submitted: m.now}}
	if !c.Spec.Array.IsZero() {
		j.Array = proto.JobRef{ID: j.ID, Tasks: c.Spec.Array.Indices}
	}
	if err := m.admit(j); err != nil {
		return Result{}, err
	}
	if err := cmp.Or(m.checkQuota(j), checkNice(c.Caller, 0, c.Spec.Nice), m.checkOpen(c.Spec.Partitions), m.setDependency(j, c.Spec.Dependency)); err != nil {
		return Result{}, err
	}
	cautions, err := m.settleRecovery(j.Spec)
	if err != nil {
		return Result{}, err
	}
	receipt := proto.Receipt{Warnings: append(warnings(j.Spec), cautions...)}
	if c.TestOnly {
		receipt.Forecast = m.forecast(j, c.Hold)
		return Result{Receipt: receipt}, nil
	}

	receipt.Job = m.nextID()
	m.add(j)
	m.index(j)
	j.Script, j.Env = m.keep(j, c.Script), m.keep(j, c.Env)
	m.remember(c.Key, j.ref())
	m.log(j, proto.EventSubmitted, c.Caller.Name, "")
	if c.Hold {
		j.Hold = proto.ReasonHeldByUser
	}
	m.catchUp(j)
	m.stale = append(m.stale, j.ID)
	return Result{Receipt: receipt}, nil
}

// SubmitEach takes or refuses each of many jobs, for one turn of the owner.
type SubmitEach []Submit

func (c SubmitEach) apply(m *Machine) (Result, error) {
	each := make([]proto.BatchResult, len(c))
	for i, submit := range c {
		result, err := m.Apply(m.now, submit)
		each[i] = proto.BatchResult{Job: result.Receipt.Job, Warnings: result.Receipt.Warnings, Error: proto.AsError(err)}
	}
	return Result{Each: each}, nil
}

// admit fills in the defaults of a job that is not shared yet, and refuses it
// if it could never run.
func (m *Machine) admit(j *Job) (err error) {
	s := j.Spec
	if err := checkSpec(s); err != nil {
		return err
	}
	if p := j.PathsOn(""); max(len(p.Stdin), len(p.Stdout), len(p.Stderr)) > proto.MaxPath {
		return proto.Errorf(proto.TooLarge, "the name of one of the job's files comes to over %d bytes; shorten it", proto.MaxPath)
	}
	if limit := m.Site.Settings.MaxArrayIndex; !s.Array.IsZero() && s.Array.Indices.Max() > limit {
		return proto.Errorf(proto.TooLarge, "array index %d asked; the highest is %d (max_array_index)", s.Array.Indices.Max(), limit)
	}
	if len(s.Partitions) == 0 {
		i := slices.IndexFunc(m.Partitions, func(p proto.Partition) bool { return p.Default })
		s.Partitions = []proto.PartitionName{m.Partitions[i].Name}
	}
	if longest := m.sched.Complete(j.Owner.Name, s); s.TimeLimit == 0 {
		p, err := m.partition(s.Partitions[0])
		if err != nil {
			return err
		}
		s.TimeLimit = min(max(cmp.Or(p.DefaultTime, p.MaxTime), s.TimeMin), p.MaxTime, longest)
	}
	if s.Deadline != 0 && s.TimeLimit == proto.Unlimited && s.TimeMin == 0 {
		s.TimeMin = proto.Minute // the deadline becomes the limit
	}
	if s.TimeMin > s.TimeLimit {
		return proto.Errorf(proto.Invalid, "--time-min=%s is over the time limit of %s; lower it", s.TimeMin, s.TimeLimit)
	}
	if max(m.now, s.Begin) > latestStart(s) {
		return proto.Errorf(proto.Invalid, "the job needs %s, so cannot end by its deadline of %s; move the deadline or lower --time",
			cmp.Or(s.TimeMin, s.TimeLimit), s.Deadline)
	}
	j.Size, err = m.sched.Check(m.now, m.request(j, j.count()))
	return err
}

// latestStart is the last moment at which a job can still meet its deadline.
func latestStart(s *proto.JobSpec) proto.Time {
	if s.Deadline == 0 {
		return proto.Never
	}
	return s.Deadline.Add(-cmp.Or(s.TimeMin, s.TimeLimit))
}

func checkNice(by Caller, from, to int) error {
	if to < min(from, 0) && !by.Operates() {
		return proto.Errorf(proto.Forbidden, "only an operator may use a negative nice value; use 0 or more")
	}
	return nil
}

func (m *Machine) checkOpen(names []proto.PartitionName) error {
	for _, name := range names {
		if p, err := m.partition(name); err == nil && !p.State.Takes() {
			return proto.Errorf(proto.WrongState, "partition %s is in the state %s and takes no jobs; use another", name, p.State)
		}
	}
	return nil
}

func warnings(s *proto.JobSpec) []string {
	switch w := s.Warning; {
	case w.Signal == 0:
	case s.TimeLimit == proto.Unlimited && s.Deadline == 0:
		return []string{"the job has no time limit, so --signal is sent only if it is preempted or evicted, or its node shuts down"}
	case w.Before >= s.TimeLimit:
		return []string{fmt.Sprintf("--signal is due %s before a limit of %s, so it is sent when half the time has passed", w.Before, s.TimeLimit)}
	}
	return nil
}

func (m *Machine) forecast(j *Job, held bool) *proto.Forecast {
	switch unmet, _ := m.resolve(j); {
	case held:
		return &proto.Forecast{Detail: "it would be held until released"}
	case !unmet.IsZero():
		return &proto.Forecast{Detail: "it would wait for " + unmet.String()}
	}
	return new(m.sched.Forecast(max(m.now, j.Spec.Begin), m.request(j, 1)))
}
