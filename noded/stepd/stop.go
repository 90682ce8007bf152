package stepd

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"gangway/noded/internal/procs"
	"gangway/proto"
	"gangway/proto/link"
)

const (
	// When a script ends and leaves processes behind, they get a moment to
	// finish, as a 'tee' must, and then little time to heed TERM.
	leftoverPause = proto.Second / 10
	leftoverGrace = 2 * proto.Second
	// killAgain catches processes that were forked during a KILL.
	killAgain = proto.Second / 10
	// killRounds is how often KILL is sent before a process counts as stuck.
	killRounds = int(20 * proto.Second / killAgain)
	// drainRounds is how much longer the steps then have to pass on their output.
	drainRounds = int(filePatience / killAgain)
)

// descendants reads /proc only if there are any, since each has an ancestor among the children.
func descendants() procs.Tree {
	if unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == unix.ECHILD {
		return nil
	}
	return procs.Descendants(os.Getpid())
}

// processes also has those that something else has put in the job's cgroup.
func (j *job) processes() procs.Tree {
	tree := descendants()
	for _, pid := range j.setup.Cgroup.PIDs() {
		if !slices.ContainsFunc(tree, func(p procs.Process) bool { return p.PID == pid }) {
			tree = append(tree, procs.Process{PID: pid})
		}
	}
	return tree
}

func (j *job) killWait() proto.Duration { return j.Job.Spec.KillWait(j.Settings) }

// stop ends the attempt: a line of output, TERM, the job's grace, and KILL.
func (j *job) stop(why string) {
	if j.stopping {
		return
	}
	j.say("is stopped", why)
	j.beginStop()
	if j.progress(); j.sup.job == j {
		j.terminate(j.killWait())
	}
}

func (j *job) beginStop() {
	j.stopping = true
	j.limit.cancel()
	j.notices.cancel()
	j.stall.tick.cancel()
	for _, st := range j.steps {
		st.decide(proto.Cancelled, "its job ended first")
		st.beginStop()
	}
}

func (j *job) terminate(grace proto.Duration) {
	j.report(&j.unit, link.Stopping)
	_ = os.WriteFile(j.dir.Stopping(), nil, 0o644) // without it, tasks may get TERM twice
	tree := j.processes()
	tree.Signal(syscall.SIGTERM)
	j.rouse(tree)
	j.suspended = false
	j.hold()
	j.killAfter(grace)
}

func (j *job) killAfter(grace proto.Duration) {
	j.kill.set(j.sup, grace, func() {
		j.setup.Cgroup.Kill()
		descendants().Signal(syscall.SIGKILL)
		if j.kills++; j.kills == killRounds {
			j.abandon()
		}
		j.killAfter(killAgain)
		j.progress()
	})
}

// abandon gives up on what KILL has not ended, so that only the GPUs that it
// holds are lost. The supervisor then retires, being the parent of the remains.
func (j *job) abandon() {
	for _, p := range j.processes() {
		j.status.Stuck = append(j.status.Stuck, p.PID)
	}
	if j.sup.retiring = true; len(j.status.Stuck) > 0 {
		j.say("ends", fmt.Sprintf("KILL has not ended the processes %v on %s, which are stuck in the kernel", j.status.Stuck, j.host.Name))
	}
	if j.script != nil && j.script.pid != 0 {
		j.script.pid, j.status.Exit = 0, proto.Exit{Signal: proto.SIGKILL}
	}
	for _, st := range j.steps {
		st.abandon()
	}
}

// stop ends the step: TERM, the job's grace, and KILL.
func (st *step) stop() {
	if st.stopping {
		return
	}
	st.beginStop()
	// The other nodes must hear at once, unless its end is about to tell them.
	if tree := st.processes(); len(tree) > 0 || st.awaitingXid.pending != nil {
		st.job.report(&st.unit, link.Stopping)
		tree.Signal(syscall.SIGTERM)
		st.job.rouse(tree)
	}
	st.killAfter(st.job.killWait())
	st.progress()
}

func (st *step) beginStop() {
	if !st.stopping {
		st.stopping, st.stoppedAt = true, proto.Now()
		st.limit.cancel()
		st.patience.cancel()
	}
}

func (st *step) killAfter(grace proto.Duration) {
	st.kill.set(st.sup, grace, func() {
		st.processes().Signal(syscall.SIGKILL)
		if !st.job.frozen { // or they cannot die yet
			st.kills++
		}
		if st.kills == killRounds {
			st.abandon()
		}
		st.killAfter(killAgain)
		st.progress()
	})
}

// abandon counts the tasks as killed, and leaves them to the job's end.
func (st *step) abandon() {
	st.kills = killRounds
	for _, t := range st.tasks {
		if st.job.tasks[t.pid] == t {
			st.job.exited(t.pid, proto.Exit{Signal: proto.SIGKILL}, proto.Usage{})
		}
	}
}
