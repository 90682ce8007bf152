package gsub

import (
	"fmt"
	"strings"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/jobopts"
	"gangway/proto"
)

// taskOptions are passed on to the grun that starts a command's tasks.
type taskOptions struct {
	Label         bool                 `ours:"" short:"l" help:"Begin each line of output with its task's rank."`
	KillOnBadExit string               `ours:"" short:"K" implied:"1" enum:",0,1" default:"" placeholder:"0|1" help:"Whether one task's failure stops the others (1)."`
	GPUBind       jobopts.GPUBind      `name:"gpu-bind" var:"GPU_BIND" placeholder:"MODE" help:"Which GPUs each task sees, as for grun."`
	Distribution  jobopts.Distribution `short:"m" var:"DISTRIBUTION" placeholder:"MODE" help:"How ranks are dealt to nodes, as for grun."`
}

func (t *taskOptions) flags(ctx *cli.Context, kind proto.JobKind) (flags []string) {
	add := func(given bool, name, value string) {
		if given && kind == proto.CommandJob {
			flags = append(flags, strings.TrimSuffix(fmt.Sprintf("--%s=%s", name, value), "="))
		} else if given {
			ctx.Warnf("%s has no effect on a script; give it to %s in the script", ctx.Cite(name), launcherName(ctx))
		}
	}
	add(t.Label, "label", "")
	add(t.KillOnBadExit != "", "kill-on-bad-exit", t.KillOnBadExit)
	add(t.GPUBind != "", "gpu-bind", string(t.GPUBind))
	add(t.Distribution != "", "distribution", string(t.Distribution))
	return flags
}

func launcherName(ctx *cli.Context) string {
	if ctx.Slurm {
		return "srun"
	}
	return "grun"
}
