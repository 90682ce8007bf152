package attempts

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gangway/noded/internal/control"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/link"
)

// A hook is one thing that the node does around an attempt. It may leave out
// any stage. gnoded can be killed between or within them, so each stage is safe
// to repeat, and tearDown works however far setUp came.
type hook struct {
	// plan decides, in the record, what setUp will do. It has the table's lock,
	// and changes nothing else.
	plan func(*Attempt, *link.Assignment)
	// setUp adds to what the supervisor is told. ctx ends if the attempt is stopped.
	setUp func(context.Context, *Attempt, *control.Setup) *proto.LaunchFailure
	// resume takes up an attempt that an earlier gnoded planned.
	resume func(*Attempt)
	// tearDown adds to the attempt's last status.
	tearDown func(*Attempt, *link.Status)
}

// hooks are in the order of setting up, and are torn down from the last: the
// processes are gone before the epilog, which still finds the temporary folder
// and may free the GPUs before they are looked at.
var hooks = []hook{gpuHook, tempDirHook, filesHook, prologHook, epilogHook, cgroupHook}

// hostHooks are the real Hooks.
type hostHooks struct{ table *Table }

func (h hostHooks) Greet() { h.table.GPUs.Greet() }

func (h hostHooks) Owner(assignment *link.Assignment) (account.Account, *proto.LaunchFailure) {
	owner, err := h.table.Account(assignment.Job.Owner)
	switch self := account.Self(); {
	case err != nil:
	case owner.UID == 0 && !assignment.Settings.AllowRootJobs:
		err = errors.New("that user is root here, and allow_root_jobs is off")
	case self.UID != 0 && self.UID != owner.UID:
		err = fmt.Errorf("gnoded runs as %s, and only root can run other users' jobs", self.Name)
	}
	if err != nil {
		return owner, control.NodeFault("run a job as "+string(assignment.Job.Owner.Name), "", err)
	}
	return owner, nil
}

func (hostHooks) Plan(a *Attempt, assignment *link.Assignment) {
	for _, h := range hooks {
		if h.plan != nil {
			h.plan(a, assignment)
		}
	}
}

func (hostHooks) SetUp(ctx context.Context, a *Attempt, setup *control.Setup) *proto.LaunchFailure {
	for _, h := range hooks {
		if h.setUp == nil {
			continue
		}
		if failure := h.setUp(ctx, a, setup); failure != nil {
			return failure
		}
	}
	return nil
}

func (hostHooks) Resume(a *Attempt) {
	for _, h := range hooks {
		if h.resume != nil {
			h.resume(a)
		}
	}
}

func (h hostHooks) Undo(a *Attempt) {
	h.table.GPUs.Vacate(a.record.ID, nil) // in case the launch fails before any hook
	a.removeTempDir()
	_ = h.Forget(a)              // or setting up says what is in the way
	_ = a.record.Cgroup.Remove() // nothing has run in it
}

func (hostHooks) Kill(a *Attempt) (stuck []int) {
	a.record.Cgroup.Kill()
	return a.killMarked()
}

func (hostHooks) TearDown(a *Attempt, end *link.Status) {
	for _, h := range slices.Backward(hooks) {
		if h.tearDown != nil {
			h.tearDown(a, end)
		}
	}
}
