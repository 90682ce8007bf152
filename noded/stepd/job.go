package stepd

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"

	"gangway/noded/internal/control"
	"gangway/noded/internal/lease"
	"gangway/noded/internal/rawfile"
	"gangway/noded/spooldir"
	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/link"
)

// job is this node's share of one attempt.
type job struct {
	unit
	id      proto.AttemptID
	host    *control.Host
	setup   control.Setup
	dir     spooldir.Attempt
	journal *os.File
	link.Assignment

	// script is nil unless this is a batch job's first node.
	script     *script
	steps      map[proto.StepID]*step
	stepsEnded map[proto.StepID]bool
	tasks      map[int]*task // by pid, until reaped
	stillness

	notices notices
	saves   saves
	stall   stall
	// shown is what the controller is told between phases.
	shown link.Progress
	// memoryKills have been claimed; scriptRanOut is set if one was the script's.
	memoryKills  int
	scriptRanOut bool
	// reaped is what all its processes have used.
	reaped proto.Usage
}

func (s *supervisor) begin(setup control.Setup, o link.Order) {
	j := &job{
		unit: unit{sup: s, status: link.Status{Ref: o.Ref}},
		id:   o.Ref.Attempt, host: s.host, setup: setup, dir: s.host.Spool.Attempt(o.Ref.Attempt), Assignment: *o.Job,
		steps: map[proto.StepID]*step{}, stepsEnded: map[proto.StepID]bool{}, tasks: map[int]*task{},
		shown: link.Progress{Attempt: o.Ref.Attempt},
	}
	s.job, j.Job.Owner = j, setup.Owner.User
	// Until its first renewal nothing starts, so there is nothing to hold.
	j.lease = lease.Lease{Timeout: j.Lease, Paused: j.Lease != 0}
	j.tellLease()
	var err error
	// The journal's existence is the record that the attempt has been begun.
	if j.journal, err = rawfile.Open(j.dir.Journal(), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600); err != nil {
		j.prepared(control.NodeFault("create", j.dir.Journal(), err))
		return
	}
	prepare(&j.unit, j.open, func(s *script, failure *proto.LaunchFailure) {
		j.script = s
		j.prepared(failure)
	})
	j.obey(o)
}

func (j *job) first() bool { return j.Job.Current().Shares[0].Node == j.host.Name }

func (j *job) prepared(failure *proto.LaunchFailure) {
	if failure != nil {
		j.fail(j.host.Name, failure)
		j.stop(failure.Error())
		return
	}
	j.launch()
}

// launch reaches the first node, and then starts the script, when it is time.
func (j *job) launch() {
	j.rendezvous(&j.unit, j.Job.Current().Shares[0].Node, j.prepared)
	if !j.ready || j.stopping || !j.mayStart() || j.want != link.Running || j.status.Phase >= link.Running {
		return
	}
	j.vacatePort()
	if j.script != nil {
		// A node that was lost could not say so.
		if earlier := j.Job.Attempts[:len(j.Job.Attempts)-1]; len(earlier) > 0 && earlier[len(earlier)-1].Reason == proto.ReasonNodeDown {
			j.say("runs again", earlier[len(earlier)-1].Detail)
		}
		if failure := j.script.start(j); failure != nil {
			j.prepared(failure)
			return
		}
	}
	j.report(&j.unit, link.Running)
	j.watchSaves()
	j.watchStall()
}

func (j *job) obey(o link.Order) {
	switch j.lease.Heed(o); {
	case o.Stale && j.lease.Revoked:
		j.revoke(o.Notice)
	case syscall.Signal(o.Signal) == syscall.SIGCONT && !j.lease.Holds(lease.Now()): // it will get one if it goes on
	case o.Ref.Step != proto.BatchStep:
		j.obeyStep(o)
	case o.Remark != "":
		j.write(fmt.Sprintf("job %s: %s", j.Job.Ref(), o.Remark))
	case o.Signal != 0:
		j.signal(o.Signal, o.Target)
	case o.Want >= link.Stopping:
		j.stop(o.Notice)
	case !j.stopping:
		j.heed(o)
		j.suspend(o.Suspended)
		if j.want == link.Running { // waiting for the rest of the gang costs it no time
			j.keepTime(o.Remaining)
		}
		if j.launch(); !j.stopping {
			j.forewarn(o)
			j.inspect(o.Inspect)
		}
	}
}

// say writes what becomes of the job, and why, into its output.
func (j *job) say(what, why string) {
	if why != "" {
		j.write(fmt.Sprintf("job %s %s: %s", j.Job.Ref(), what, why))
	}
}

// write puts Gangway's own lines into the job's output.
func (j *job) write(lines ...string) {
	if j.script != nil && j.script.errors != nil {
		withoutHanging(func() { j.script.errors.interject(j.setup.Owner, lines) })
	}
}

// exited takes in a child that has been reaped.
func (j *job) exited(pid int, exit proto.Exit, usage proto.Usage) {
	j.reaped = j.reaped.Plus(usage)
	if t := j.tasks[pid]; t != nil {
		delete(j.tasks, pid)
		t.step.exited(t, exit, usage)
	}
	if j.script == nil || pid != j.script.pid {
		return
	}
	j.script.pid, j.status.Exit, j.status.Usage = 0, exit, usage
	if j.stopping {
		return
	}
	switch {
	case j.claimMemoryKills() || j.scriptRanOut:
		why := "it " + j.memoryAdvice()
		j.decide(proto.OutOfMemory, why)
		j.say("ends", why)
	// It has answered the node's own notice, of which the controller may not have heard.
	case j.notices.standing[fromNode].Cause != "" && (j.Job.Spec.HeedsNotice() || !exit.OK()):
		j.decide(proto.NodeFailed, wasShutDown)
	case exit.OK():
		j.decide(proto.Completed, "")
	default:
		if j.decide(proto.Failed, ""); exit.Signal != 0 {
			j.say("ends", "its script "+exit.String())
		}
	}
	j.beginStop()
	j.kill.set(j.sup, leftoverPause, func() { j.terminate(min(leftoverGrace, j.killWait())) })
}

// progress ends whatever has nothing left to wait for.
func (j *job) progress() {
	empty := j.stopping && j.sup.job == j && (j.kills >= killRounds || j.sup.collect() && len(j.setup.Cgroup.PIDs()) == 0)
	for _, st := range j.steps {
		st.progress()
	}
	// A step that outlasts its processes for so long cannot write their last output.
	if !empty || len(j.steps) > 0 && j.kills < killRounds+drainRounds {
		return
	}
	j.repeatBlame()
	j.saves.tick.cancel()
	j.leaseTick.cancel()
	j.flushSave()
	j.release()
	j.status.Consumed = control.ConsumptionOf(j.reaped)
	j.report(&j.unit, link.Ended)
	j.journal.Close()
	j.sup.job = nil
}

// report moves a unit to a phase: on disk first, in case gnoded is away.
func (j *job) report(u *unit, phase link.Phase) {
	u.status.Phase, u.status.At = phase, proto.Now()
	if j.journal != nil {
		_ = codec.Write(j.journal, u.status) // with a full disk, gnoded must be there to hear
	}
	j.sup.tell(new(u.status))
}

func (j *job) repeatStatuses() {
	j.tellLease()
	if j.status.Phase >= link.Running {
		j.tellProgress()
	}
	statuses, _ := control.ReadJournal(j.dir) // steps that have ended are only there
	for _, id := range slices.Sorted(maps.Keys(j.steps)) {
		statuses = append(statuses, j.steps[id].status)
	}
	for _, status := range append(statuses, j.status) {
		j.sup.tell(&status)
	}
}
