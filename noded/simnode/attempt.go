package simnode

import (
	"cmp"
	"slices"
	"syscall"

	"gangway/gres"
	"gangway/noded/internal/control"
	"gangway/noded/internal/lease"
	"gangway/proto"
	"gangway/proto/link"
)

// Attempt is a model of what a supervisor makes of its share of an attempt.
type Attempt struct {
	ID  proto.AttemptID
	Job proto.Job
	// GPUs are those that it was really given.
	GPUs []gres.UUID
	// Order is the latest about the attempt itself.
	Order   link.Order
	Remarks []string
	// RankState is what an inspection finds of its one rank here. If it is Mute,
	// the inspection is never answered.
	RankState proto.ProcessState

	node       *Node
	supervisor *supervisor
	// folder is nil if it could not create the journal.
	folder *folder
	// units has the attempt's own last, as its end comes last.
	units    []*unit
	progress link.Progress
	leaveAt  proto.Time
	lease    lease.Lease
}

// Mute is a RankState.
const Mute proto.ProcessState = "mute"

// unit is an attempt or a step.
type unit struct {
	link.Status
	want   link.Phase
	master proto.Endpoint
	// limit is when its time is up or, once it is stopping, when its processes die.
	limit proto.Time
	// first is true on the node that leases the port.
	first, opened, stopping bool
}

func (s *supervisor) begin(o link.Order) {
	n, host := s.node, &s.host
	a := &Attempt{ID: o.Ref.Attempt, Job: o.Job.Job, node: n, supervisor: s, progress: link.Progress{Attempt: o.Ref.Attempt}, leaveAt: proto.Never}
	shares := a.Job.Current().Shares
	for i := range shares[a.Rank()].Devices.All() {
		a.GPUs = append(a.GPUs, host.Devices[i].UUID)
	}
	s.attempt, a.lease = a, lease.Lease{Timeout: o.Job.Lease, Paused: o.Job.Lease != 0}
	a.tellLease()
	u := a.add(o.Ref, shares)
	f := n.spool[host.Spool.Attempt(a.ID)]
	if f == nil || f.journal != nil {
		a.fail(u, control.NodeFault("create", "the journal", syscall.EEXIST))
		return
	}
	n.world.Trace("%s: supervisor %s creates the journal of %s", n.Name, s.socket, a.ID)
	f.journal, a.folder, n.attempts[a.ID] = []link.Status{}, f, a
	a.obey(o)
}

// Rank returns the position of this node among the attempt's.
func (a *Attempt) Rank() int { return a.Job.Current().Shares.Index(a.node.Name) }

func (a *Attempt) add(ref proto.StepRef, shares proto.Allocation) *unit {
	u := &unit{Status: link.Status{Ref: ref}, limit: proto.Never, first: shares.Index(a.node.Name) == 0}
	a.units = slices.Insert(a.units, 0, u)
	return u
}

func (a *Attempt) unit(step proto.StepID) *unit {
	for _, u := range a.units {
		if u.Ref.Step == step {
			return u
		}
	}
	return nil
}

// Phase returns how far the attempt, or a step of it, has come.
func (a *Attempt) Phase(step proto.StepID) link.Phase {
	if u := a.unit(step); u != nil {
		return u.Phase
	}
	return link.Unheard
}

// Supervised reports whether its supervisor is alive, awake and still at work on it.
func (a *Attempt) Supervised() bool {
	return a.supervisor.attempt == a && !a.supervisor.gone && !a.supervisor.stopped
}

// HasProcesses reports whether it has started, and has yet to be rid of what it started.
func (a *Attempt) HasProcesses() bool {
	phase := a.Phase(proto.BatchStep)
	return phase == link.Running || phase == link.Stopping
}

// Running returns the status of the attempt or a step, for the caller to add
// to, if that is running under its supervisor.
func (a *Attempt) Running(step proto.StepID) *link.Status {
	if u := a.unit(step); u != nil && u.Phase == link.Running && !u.stopping && a.Supervised() && a.Executes() {
		return &u.Status
	}
	return nil
}

func (a *Attempt) obey(o link.Order) {
	u := a.unit(o.Ref.Step)
	switch a.lease.Heed(o); {
	case o.Remark != "":
		a.Remarks = append(a.Remarks, o.Remark)
	case o.Signal != 0:
	case u == nil && (o.Step == nil || a.unit(proto.BatchStep).stopping):
		u = a.add(o.Ref, nil)
		u.Outcome, u.Detail = proto.Cancelled, cmp.Or(o.Notice, "its job ended first")
		a.report(u, link.Ended)
	case u == nil:
		a.heed(a.add(o.Ref, o.Step.Step.Shares), o)
	default:
		a.heed(u, o)
	}
}

func (a *Attempt) heed(u *unit, o link.Order) {
	if u.stopping || u.Phase == link.Ended {
		return
	}
	if o.Ref.Step == proto.BatchStep {
		a.Order = o
	}
	if o.Want >= link.Stopping {
		a.stop(u, "", "")
		return
	}
	u.want, u.master, u.limit = max(u.want, o.Want), cmp.Or(o.Master, u.master), proto.Never
	if u.want == link.Running && !o.Suspended {
		u.limit = a.node.world.Now().Add(o.Remaining)
	}
	if o.Inspect && a.RankState != Mute {
		a.progress.Inspected = true
		a.progress.Ranks = []proto.RankState{{Rank: a.Rank(), State: cmp.Or(a.RankState, proto.ProcessRunning)}}
		a.tellProgress()
	}
}

// appendReady adds what the supervisor would do next about each unit, unbidden.
func (a *Attempt) appendReady(ready []func()) []func() {
	now, timed := a.node.world.Now(), a.node.KeepsTime
	if a.lease.Paused == a.holds() {
		ready = append(ready, a.keepLease)
	}
	for _, u := range a.units {
		var next func()
		switch {
		case u.Phase == link.Ended:
			continue
		case u.stopping && u.Phase == link.Stopping && now < u.limit && !a.lease.Revoked:
			continue
		case u.stopping:
			next = func() { a.End(u.Ref.Step, u.Outcome, proto.Exit{Signal: proto.SIGTERM}) }
		case timed && now >= u.limit:
			next = func() { a.stop(u, proto.TimedOut, "it reached its time limit") }
		case timed && now >= a.leaveAt && u.Ref.Step == proto.BatchStep:
			next = func() { a.stop(u, proto.NodeFailed, "it was shut down") }
		case !u.opened:
			next = func() { a.open(u) }
		case u.want == link.Prepared && u.Phase == link.Unheard && u.master.Port != 0:
			next = func() { a.meet(u) }
		case u.want == link.Running && u.Phase < link.Running && !a.Order.Suspended && !a.lease.Paused && a.holds():
			next = func() { a.launch(u) }
		default:
			continue
		}
		ready = append(ready, next)
	}
	return ready
}

func (a *Attempt) open(u *unit) {
	n := a.node
	if u.opened = true; u.first {
		u.Master = proto.Endpoint{Addr: string(n.Name), Port: 1}
		u.master = u.Master
	}
	if len(n.Failures) > 0 {
		a.fail(u, new(n.Failures[0]))
		n.Failures = n.Failures[1:]
	}
}

// meet is the check of the rendezvous.
func (a *Attempt) meet(u *unit) {
	if peer := proto.NodeName(u.master.Addr); u.first || a.node.world.Reaches(a.node.Name, peer) {
		a.report(u, link.Prepared)
	} else {
		a.fail(u, &proto.LaunchFailure{Op: "reach", Path: u.master.Addr, Cause: "no route", NodeFault: true, Peer: peer, Code: 1})
	}
}

func (a *Attempt) launch(u *unit) {
	a.node.world.Launching(a.node, a, u.Ref.Step)
	a.report(u, link.Running)
	a.node.world.Executing(a.node, a)
}

func (a *Attempt) fail(u *unit, f *proto.LaunchFailure) {
	u.Failure = f
	a.End(u.Ref.Step, proto.Failed, proto.Exit{Code: 1})
}

// stop sends TERM. The processes take a step of their own to die.
func (a *Attempt) stop(u *unit, outcome proto.JobState, detail string) {
	if u.stopping, u.Outcome, u.Detail = true, outcome, detail; u.Phase == link.Running {
		u.limit = a.node.world.Now().Add(a.node.Dying)
		a.report(u, link.Stopping)
	}
}

// End has the last process of the attempt, or of a step, exit.
func (a *Attempt) End(step proto.StepID, outcome proto.JobState, exit proto.Exit) {
	for _, u := range a.units {
		switch {
		case u.Phase == link.Ended:
		case u.Ref.Step == step:
			if u.Outcome, u.Exit = outcome, exit; step != proto.BatchStep && !exit.OK() && u.Detail == "" {
				u.Detail = "a task " + exit.String()
			}
			a.report(u, link.Ended)
		case step == proto.BatchStep:
			u.Outcome = proto.Cancelled
			a.report(u, link.Ended)
		}
	}
	if s := a.supervisor; step == proto.BatchStep {
		s.attempt = nil
		s.exitIfIdle()
	}
}

// wipeOut is KILL of all its processes, behind its supervisor's back.
func (a *Attempt) wipeOut() {
	for _, u := range a.units {
		u.Phase = link.Ended
	}
}

func (a *Attempt) report(u *unit, phase link.Phase) {
	n := a.node
	n.world.Trace("%s: supervisor %s: step %s of %s is %s %s", n.Name, a.supervisor.socket, u.Ref.Step, a.ID, phase, u.Outcome)
	if u.Phase, u.At = phase, n.Clock(); a.folder != nil {
		a.folder.journal = append(a.folder.journal, u.Status)
	}
	a.supervisor.tell(control.News{Status: new(u.Status)})
}

// Save has the job touch its checkpoint file, that long ago.
func (a *Attempt) Save(ago proto.Duration) {
	a.progress.Saved = a.node.Clock().Add(-ago)
	a.tellProgress()
}

// Hush makes the job quiet, with its rank in that state, or with none lively.
func (a *Attempt) Hush(state proto.ProcessState) {
	a.progress.Quiet, a.RankState = state != "", state
	a.tellProgress()
}

func (a *Attempt) tellProgress() { a.supervisor.tell(control.News{Progress: new(a.progress)}) }

// repeat tells a new gnoded all that has happened.
func (a *Attempt) repeat() {
	a.tellLease()
	if a.HasProcesses() {
		a.tellProgress()
	}
	for _, u := range a.units {
		a.supervisor.tell(control.News{Status: new(u.Status)})
	}
}
