package stepd

import (
	"fmt"
	"syscall"

	"gangway/noded/internal/control"
	"gangway/noded/internal/lease"
	"gangway/noded/internal/procs"
	"gangway/proto"
	"gangway/proto/link"
)

// A job is held still for two reasons: an operator has suspended it, or its
// lease has run out. Nothing but a renewal lets it run after the second, not
// even to answer TERM.

// stillness is how and why a job is held.
type stillness struct {
	suspended bool
	lease     lease.Lease
	leaseTick timer
	// pausedAt is set while a job that had started is paused.
	pausedAt link.Uptime
	// held is set while it is held, and frozen if that is by its cgroup, in
	// place of SIGSTOP.
	held, frozen bool
}

// mayStart reads the clock, since the loop may have been stopped for any length
// of time, and come to an old order before it comes to its timers.
func (j *job) mayStart() bool {
	return !j.suspended && !j.lease.Paused && j.lease.Holds(lease.Now())
}

func (j *job) suspend(suspended bool) {
	if suspended != j.suspended {
		j.suspended = suspended
		j.hold()
		j.launchSteps()
	}
}

func (j *job) launchSteps() {
	for _, st := range j.steps {
		st.launch()
	}
}

// renew also starts whatever was waiting for a lease.
func (j *job) renew(asked link.Uptime) {
	j.lease.Renew(asked)
	if j.keepLease(); j.lease.Paused {
		j.tellLease() // that this one came too late
		return
	}
	j.launch()
	j.launchSteps()
}

// keepLease pauses the job or lets it go on, now and whenever that is due.
func (j *job) keepLease() {
	if j.lease.Timeout == 0 {
		return
	}
	// Timers do not count a suspension of the host, so none is long.
	now, next := lease.Now(), proto.Second
	holds := j.lease.Holds(now)
	if holds {
		next = min(next, proto.Duration(j.lease.Ends()-now))
	}
	j.leaseTick.set(j.sup, next, j.keepLease)
	if j.lease.Paused != holds {
		if j.held && !j.frozen && !holds {
			stopAll() // in case something has sent CONT
		}
		return
	}
	j.lease.Paused = !holds
	j.hold()
	j.tellLease()
	switch {
	case !holds && j.status.Phase >= link.Running && !j.lease.Revoked:
		j.pausedAt = now
		j.say("is paused", fmt.Sprintf("node %s has lost the controller, which may run the job elsewhere", j.host.Name))
	case holds && j.pausedAt != 0:
		j.shown.Paused, j.pausedAt = j.shown.Paused+proto.Duration(now-j.pausedAt), 0
		j.tellProgress()
		j.say("goes on", fmt.Sprintf("node %s has the controller again", j.host.Name))
	}
}

func (j *job) tellLease() {
	if j.lease.Timeout != 0 && j.sup.news != nil {
		j.sup.news.Put(control.News{Lease: new(j.lease)})
	}
}

// revoke kills an attempt that has been given up, since the next may be running.
func (j *job) revoke(why string) {
	j.keepLease()
	if j.stop(why); j.sup.job == j {
		j.killAfter(0)
	}
}

// hold makes the job's processes stand still or go on, as they now should.
func (j *job) hold() {
	still := j.suspended || j.lease.Paused
	if still == j.held {
		return
	}
	switch j.held = still; {
	case still:
		if j.frozen = j.setup.Cgroup.Freeze(true) == nil; !j.frozen {
			stopAll()
		}
	case j.frozen:
		j.frozen = false
		_ = j.setup.Cgroup.Freeze(false) // it worked the other way, and Kill tries again
	default:
		descendants().Signal(syscall.SIGCONT)
	}
}

// stopAll goes on until a pass finds nothing new, since one may fork as it is stopped.
func stopAll() {
	for seen := -1; ; {
		tree := descendants()
		if tree.Signal(syscall.SIGSTOP); len(tree) <= seen {
			return
		}
		seen = len(tree)
	}
}

// rouse lets processes that are stopped act on a signal, if the lease allows.
func (j *job) rouse(tree procs.Tree) {
	if j.keepLease(); !j.lease.Paused {
		tree.Signal(syscall.SIGCONT)
	}
}
