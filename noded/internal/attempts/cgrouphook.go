package attempts

import (
	"context"
	"slices"
	"time"

	"gangway/noded/internal/cgroups"
	"gangway/noded/internal/confine"
	"gangway/noded/internal/control"
	"gangway/proto"
	"gangway/proto/link"
)

// cgroupHook confines the attempt, ends whatever its supervisor left, and reads
// what it used.
var cgroupHook = hook{
	plan: func(a *Attempt, assignment *link.Assignment) {
		if t := a.table; t.tree != nil {
			a.record.Cgroup, a.record.Limits = t.tree.Plan(a.record.ID, t.limitsFor(a.record.Share, assignment.Job.Spec.Resources))
		}
	},
	setUp: func(_ context.Context, a *Attempt, setup *control.Setup) *proto.LaunchFailure {
		setup.Cgroup = a.record.Cgroup
		if err := confine.Make(setup.Cgroup, a.record.Limits); err != nil {
			return &proto.LaunchFailure{Op: "make the job's cgroup", Cause: err.Error(), NodeFault: true, Code: 1}
		}
		return nil
	},
	// Stopping the unit removes empty groups, and may lift the limits of the rest.
	resume: func(a *Attempt) {
		if a.over || a.awaited {
			return
		}
		if err := confine.Make(a.record.Cgroup, a.record.Limits); err != nil {
			a.table.log.Warn("cannot restore a job's cgroup", "job", a.record.ID, "cause", err)
		}
	},
	tearDown: func(a *Attempt, end *link.Status) {
		group := a.record.Cgroup
		if !group.IsZero() && len(end.Stuck) == 0 {
			end.Stuck = killAll(group.PIDs, group.Kill)
		}
		end.Consumed = a.consumedWith(*end)
		if len(end.Stuck) > 0 {
			a.table.log.Warn("KILL has not ended a job's processes; they hang in a driver or a file system", "job", a.record.ID, "pids", end.Stuck)
		}
		if !group.IsZero() || a.record.Facts != nil {
			a.Keep(*end) // the figures go with the group, and an epilog may be long
		}
		if gone := dispose(group); len(end.Stuck) == 0 {
			select {
			case <-gone: // a process is no longer listed while it frees its memory
			case <-time.After(killPatience):
			}
		}
	},
}

// dispose removes a group: at once, or else as soon as its last process has died.
func dispose(group cgroups.Group) <-chan struct{} {
	gone := make(chan struct{})
	if group.Remove() == nil {
		close(gone)
		return gone
	}
	go func() {
		defer close(gone)
		for pause := time.Millisecond; group.Remove() != nil; pause = min(2*pause, 5*time.Second) {
			group.Kill()
			time.Sleep(pause)
		}
	}()
	return gone
}

// limitsFor needs the lock.
func (t *Table) limitsFor(share proto.Share, asked proto.Resources) confine.Limits {
	limits := confine.Limits{Memory: memoryLimit(share, asked, &t.Offered), Processes: t.config.MaxProcesses}
	if limits.Processes == 0 {
		limits.Processes = t.defaultProcesses
	}
	// By number, since a held file may be another's under a second name.
	held := confine.Numbers(filesOf(share, &t.Offered))
	limits.Denied = slices.DeleteFunc(confine.Numbers(t.guardedFiles()), func(d confine.Device) bool { return slices.Contains(held, d) })
	if !t.isolation.CPUs {
		return limits
	}
	var taken []int
	for _, other := range t.attempts {
		if !other.ended() {
			taken = append(taken, other.record.Limits.CPUs...)
		}
	}
	limits.CPUs = t.cores.Choose(share.CPUs, numaOf(share, &t.Offered), taken)
	return limits
}
