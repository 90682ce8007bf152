package simnode

import (
	"context"
	"errors"

	"gangway/noded/internal/attempts"
	"gangway/noded/internal/control"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/link"
)

// hooks are the simulated attempts.Hooks. They are those of a node without
// cgroups, where tearing down kills nothing that the table has overlooked.
type hooks struct{ *daemon }

func (hooks) Greet()                                   {}
func (hooks) Plan(*attempts.Attempt, *link.Assignment) {}
func (hooks) Resume(*attempts.Attempt)                 {}
func (hooks) HandIn(*attempts.Attempt, *link.Status)   {}
func (hooks) Forget(*attempts.Attempt) error           { return nil }

func (hooks) Owner(assignment *link.Assignment) (account.Account, *proto.LaunchFailure) {
	return account.Account{User: assignment.Job.Owner}, nil
}

func (h hooks) SetUp(_ context.Context, a *attempts.Attempt, _ *control.Setup) *proto.LaunchFailure {
	if !h.call(setUp, a.ID()) {
		return control.NodeFault("get past the prolog", "", errors.New("it failed"))
	}
	return nil
}

func (h hooks) Undo(a *attempts.Attempt) { h.call(undo, a.ID()) }

func (h hooks) Kill(a *attempts.Attempt) (stuck []int) {
	h.call(kill, a.ID())
	if left := h.attempts[a.ID()]; left != nil {
		left.wipeOut()
	}
	return nil
}

func (h hooks) TearDown(a *attempts.Attempt, end *link.Status) {
	if h.call(tearDown, a.ID()); h.Epilog {
		a.Keep(*end)
		a.Foretell(*end)
		h.call(runEpilog, a.ID())
	}
}
