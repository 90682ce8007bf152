package attempts

import (
	"context"

	"gangway/noded/internal/control"
	"gangway/noded/internal/siteprog"
	"gangway/proto"
	"gangway/proto/link"
)

// prologHook runs the site's prolog, before the supervisor hears of the attempt.
var prologHook = hook{
	plan: func(a *Attempt, assignment *link.Assignment) {
		if c := a.table.config; c.Prolog != "" || c.Epilog != "" {
			a.record.Facts = facts(assignment, a.record, a.table.Host)
		}
	},
	setUp: func(ctx context.Context, a *Attempt, _ *control.Setup) *proto.LaunchFailure {
		prolog := a.program(siteprog.Prolog)
		if prolog.Path == "" {
			return nil
		}
		if err := prolog.Run(ctx); err != nil {
			return &proto.LaunchFailure{Op: "get past the prolog", Path: prolog.Path, Cause: "it " + err.Error(), NodeFault: true, Code: 1}
		}
		return nil
	},
	resume: func(a *Attempt) {
		if a.awaited && a.record.Facts != nil {
			a.program(siteprog.Prolog).Sweep()
		}
	},
}

// program has no Path if the site had no such program when the attempt was planned.
func (a *Attempt) program(role siteprog.Role) siteprog.Program {
	var config Config
	if a.record.Facts != nil {
		config = a.table.settings()
	}
	return config.program(role, string(a.dir), a.record.Facts)
}
