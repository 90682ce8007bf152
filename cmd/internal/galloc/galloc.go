// Package galloc is the command that holds an allocation for a shell, also
// known as salloc.
package galloc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"gangway/cmd/internal/allocation"
	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/jobopts"
	"gangway/proto"
	"gangway/proto/hostlist"
	"gangway/proto/jobenv"
)

// Command is galloc.
var Command = &cli.Command{
	Name: "galloc", SlurmName: "salloc",
	Summary: "Hold an allocation while a shell or a command runs.",
	Description: `The command, by default your shell, runs on this host, not on the allocated nodes.
Inside it, grun starts tasks on them at once. The allocation ends when the command does.`,
	Examples: []cli.Example{
		{Line: "galloc -N2 --gpus-per-node=4 -t 1h", Does: "Open a shell that holds two nodes for an hour."},
		{Line: "galloc --gpus=2 ./experiments.sh", Does: "Hold two GPUs while a script runs several grun steps."},
	},
	New: func() cli.Runner { return new(options) },
	Foreign: append([]cli.Foreign{
		{Options: "--bell --no-bell", Why: "no bell is rung"},
		{Options: "-v/--verbose", Why: "galloc already reports each stage"},
		{Options: "-m/--distribution= --gpu-bind=", Why: "give it to each step"},
		{Refused: true, Options: "--x11[=]", Why: "X11 is not forwarded; use ssh -X to the node"},
		{Refused: true, Options: "--no-shell", Why: "an allocation needs a command to hold it; use gsub --wrap 'sleep infinity', then grun --jobid"},
	}, jobopts.Foreign...),
	Prefixes:         []string{"SALLOC_", "GALLOC_"},
	SlurmUsageStatus: 255,
}

type options struct {
	jobopts.Shape      `embed:"" group:"Resources"`
	jobopts.Allocation `embed:"" group:"Job"`
	allocation.Waiting `embed:""`
	KillCommand        string `short:"K" implied:"TERM" var:"KILL_CMD" placeholder:"SIG" help:"Signal the command if the allocation is taken away (TERM)."`

	Args []string `arg:"" optional:"" passthrough:"partial" placeholder:"COMMAND [ARG...]"`
}

func (o *options) Run(ctx *cli.Context) error {
	spec, err := o.Spec(ctx, &o.Shape)
	if err != nil {
		return err
	}
	if o.StallTimeout != 0 {
		return cli.Usagef("%s is not supported: the command runs on this host, where nothing watches it; give it to gsub or grun", ctx.Cite("stall-timeout"))
	}
	var onLoss proto.Signal
	if o.KillCommand != "" {
		if onLoss, err = proto.ParseSignal(o.KillCommand); err != nil {
			return cli.Usagef("--kill-command: %v", err)
		}
	}
	argv, name := jobopts.CommandLine(o.Args), "interactive"
	if len(argv) == 0 {
		argv = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	} else {
		name = filepath.Base(argv[0])
	}
	spec.Name, spec.Args = cmp.Or(spec.Name, name), argv
	dir := spec.WorkDir
	if ctx.Remote() { // --chdir is then for the steps
		dir = "."
	}
	cmd, err := command(argv, dir)
	if err != nil {
		return err
	}

	c, err := ctx.Client()
	if err != nil {
		return err
	}
	cluster, err := c.Cluster(ctx)
	if err != nil {
		return err
	}
	signals := allocation.Catch(syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	held, err := allocation.Obtain(ctx, c, proto.Submission{Spec: spec, Hold: o.Hold}, o.Waiting, signals)
	if err != nil {
		return err
	}
	o.Notef(ctx, "Granted job allocation %d", held.ID)
	o.Notef(ctx, "Nodes %s are ready for job", hostlist.Compress(held.Current().Shares.Nodes()))
	cmd.Env = jobenv.Job{Job: held.Job, Settings: cluster.Settings, Master: held.Current().Master}.ForShell(ctx.Environ())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = ctx.Stdin, ctx.Stdout, ctx.Stderr
	exit, err := supervise(ctx, cmd, held, signals, onLoss)
	o.Notef(ctx, "Relinquishing job allocation %d", held.ID)
	if held.Release(ctx, exit); err != nil {
		return err
	}
	return cli.Status(exit.Status())
}

// command checks now what would otherwise fail only after the wait for resources.
func command(argv []string, dir string) (*exec.Cmd, error) {
	if _, err := os.Stat(dir + "/."); err != nil {
		return nil, fmt.Errorf("cannot enter %s: %w; the command runs on this host, so --chdir must exist here", dir, errors.Unwrap(err))
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	if cmd.Dir = dir; cmd.Err != nil || cmd.Path == "" {
		return nil, fmt.Errorf("cannot run %q: there is no such command on PATH", argv[0])
	}
	if path := jobopts.Absolute(dir, cmd.Path); unix.Access(path, unix.X_OK) != nil {
		return nil, fmt.Errorf("cannot run %s: it is missing, or not executable", path)
	}
	return cmd, nil
}

// supervise runs the command to its end.
func supervise(ctx *cli.Context, cmd *exec.Cmd, held *allocation.Held, signals <-chan os.Signal, onLoss proto.Signal) (proto.Exit, error) {
	if err := cmd.Start(); err != nil {
		return proto.Exit{Code: 127}, fmt.Errorf("cannot run %s: %w", cmd.Args[0], cmp.Or(errors.Unwrap(err), err))
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for over := held.Over; ; {
		select {
		case <-exited:
			return proto.ExitOf(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
		case sig := <-signals:
			// The terminal has already sent INT and QUIT to the command.
			if sig == syscall.SIGTERM || sig == syscall.SIGHUP {
				_ = cmd.Process.Signal(sig) // it may just have exited
			}
		case <-over:
			if over = nil; held.Final != nil {
				ctx.Notef("%s", allocation.Epitaph(held.Final))
			}
			if onLoss != 0 {
				_ = cmd.Process.Signal(allocation.HostSignal(onLoss))
			}
		}
	}
}
