// Package grun is the command that runs tasks, also known as srun.
package grun

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"gangway/cmd/internal/allocation"
	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/jobopts"
	"gangway/cmd/internal/upload"
	"gangway/proto"
	"gangway/proto/jobenv"
)

// Command is grun.
var Command = &cli.Command{
	Name: "grun", SlurmName: "srun",
	Summary: "Run tasks, in a job's allocation or in one of their own.",
	Description: `Inside a job, grun starts COMMAND once for each of the job's tasks, or on the part of the job that
its options describe. Outside one, it first waits for an allocation.

Input, output, signals and the exit status pass through. Press Ctrl-C twice to stop tasks that ignore it.
Under the name grun, the first task to fail stops the others and gives the status; under srun, the
others go on and the highest status counts.

In file names, %t is the task's rank, %N its node, %n the node's index, %j the job and %s the step.`,
	Examples: []cli.Example{
		{Line: "grun torchrun train.py", Does: "In a script: start one torchrun on each of the job's nodes."},
		{Line: "grun --gpus=1 --pty bash", Does: "Open a shell on a node, with one GPU."},
		{Line: "grun --jobid 42 nvidia-smi", Does: "Look inside your running job."},
		{Line: "grun -N2 -n4 --label hostname", Does: "Run four tasks, and mark each line with its rank."},
	},
	New:              func() cli.Runner { return new(options) },
	Foreign:          slices.Concat(foreign, jobopts.Foreign),
	Prefixes:         []string{"SRUN_", "GRUN_"},
	SlurmUsageStatus: 255,
}

var foreign = []cli.Foreign{
	{Options: "--cpu_bind= --accel-bind=", Why: "tasks are not bound to CPUs"},
	{Options: "--whole", Why: "a step is not confined to its CPUs"},
	{Options: "-E/--preserve-env", Why: "SLURM_NNODES and SLURM_NTASKS always describe the step"},
	{Options: "-X/--disable-status --quit-on-interrupt", Why: "Ctrl-C always goes to the tasks"},
	{Options: "--slurmd-debug= --msg-timeout= -T/--threads= --compress[=] --external-launcher", Why: "it tunes a part of Slurm that has no counterpart here"},
	{Refused: true, Options: "--multi-prog", Why: "run a script that chooses by $RANK"},
	{Refused: true, Options: "--het-group= --pack-group=", Why: "there are no heterogeneous jobs"},
	{Refused: true, Options: "--prolog= --epilog= --task-prolog= --task-epilog=", Why: "run the program before or after the command, in a script"},
	{Refused: true, Options: "--bcast[=] --bcast-exclude= --send-libs[=]", Why: "programs are not copied to nodes; use --upload, or a shared file system"},
	{Refused: true, Options: "-r/--relative=", Why: "name the nodes with --nodelist"},
	{Refused: true, Options: "-Z/--no-allocate", Why: "tasks always run in an allocation"},
	{Refused: true, Options: "--x11[=]", Why: "X11 is not forwarded; use ssh -X to the node"},
}

type options struct {
	jobopts.Shape       `embed:"" group:"Resources"`
	jobopts.Allocation  `embed:"" group:"Job"`
	jobopts.Environment `embed:"" group:"Job"`
	upload.Option       `embed:"" group:"Job"`

	JobID         string               `group:"Step" name:"jobid" placeholder:"JOB" help:"Run in a job of yours that is running, beside its own tasks."`
	Overlap       bool                 `group:"Step" var:"OVERLAP" help:"Share resources with the job's other steps, in place of waiting for them."`
	Exact         bool                 `group:"Step" help:"Take only the CPUs that the tasks need, as steps always do."`
	KillOnBadExit string               `group:"Step" short:"K" implied:"1" enum:",0,1" default:"" var:"KILL_BAD_EXIT" placeholder:"0|1" help:"Whether one task's failure stops the others (1; 0 under Slurm's name)."`
	Wait          uint32               `group:"Step" short:"W" placeholder:"SECS" help:"Stop the other tasks this long after the first has exited."`
	GPUBind       jobopts.GPUBind      `group:"Step" name:"gpu-bind" var:"GPU_BIND" placeholder:"none|per_task" help:"Show each task all the step's GPUs on its node, or only its own."`
	Distribution  jobopts.Distribution `group:"Step" short:"m" var:"DISTRIBUTION" placeholder:"block|cyclic" help:"Fill one node with ranks before the next (block), or deal them in turn."`
	CPUBind       string               `group:"Step" name:"cpu-bind" placeholder:"none" help:"Only none: tasks are not bound to CPUs."`
	MPI           string               `group:"Step" name:"mpi" placeholder:"none" help:"Only none: start MPI programs with mpirun."`

	Output     string           `group:"Streams" short:"o" placeholder:"FILE" help:"Send standard output to a file, or keep only one rank's."`
	Error      string           `group:"Streams" short:"e" placeholder:"FILE" help:"The same for standard error (where standard output goes)."`
	Input      string           `group:"Streams" short:"i" placeholder:"FILE" help:"Take standard input from a file, or give it to only one rank."`
	OpenMode   jobopts.OpenMode `group:"Streams" var:"OPEN_MODE" placeholder:"append|truncate" help:"What to do with output files that exist (as the job does)."`
	Label      bool             `group:"Streams" short:"l" var:"LABELIO" help:"Begin each line with its task's rank."`
	Unbuffered bool             `group:"Streams" short:"u" var:"UNBUFFEREDIO" help:"Pass on output without waiting for the end of a line."`
	PTY        bool             `group:"Streams" name:"pty" help:"Give the first task a terminal."`

	allocation.Waiting `embed:""`
	TestOnly           bool `help:"Say when a new allocation would start, without asking for it."`
	Verbose            bool `short:"v" help:"Say where the tasks run."`

	Args []string `arg:"" optional:"" passthrough:"partial" placeholder:"COMMAND [ARG...]"`
}

func (o *options) Run(ctx *cli.Context) error {
	launcher := os.Getenv(jobenv.LauncherVariable) != ""
	if launcher {
		ctx.Name = "gangway" // the user never typed grun
		_ = os.Unsetenv(jobenv.LauncherVariable)
	}
	if o.MPI == "list" {
		_, err := io.WriteString(ctx.Stdout, "MPI plugin types are...\n\tnone\n")
		return err
	}
	o.Args = jobopts.CommandLine(o.Args)
	if err := o.check(ctx); err != nil {
		return err
	}
	c, err := ctx.Client()
	if err != nil {
		return err
	}
	r := &run{options: o, ctx: ctx, client: c, launcher: launcher}
	var exit proto.Exit
	if ctx.Redirected() {
		_ = os.Unsetenv(jobenv.JobVariable)
	}
	if job := cmp.Or(o.JobID, os.Getenv(jobenv.JobVariable)); job != "" {
		r.catchSignals()
		exit, err = r.inJob(job)
	} else {
		exit, err = r.inNewJob()
	}
	if err != nil {
		return err
	}
	return cli.Status(exit.Status())
}

func (o *options) check(ctx *cli.Context) error {
	switch _, entering := ctx.Given("jobid"); {
	case entering && o.JobID == "":
		return cli.Usagef("--jobid is empty; was a variable not set?")
	case len(o.Args) > 0 && o.Args[0] == "":
		return errors.New("the command is empty; was a variable not set?")
	case len(o.Args) == 0 && !o.TestOnly:
		return errors.New("no command is given; write, for example, " + ctx.Name + " hostname")
	case slices.Contains(o.Args, ":") && ctx.Slurm:
		return errors.New("heterogeneous steps (':') are not supported; run each part as a step of its own")
	case o.MPI != "" && o.MPI != "none":
		return cli.Usagef("--mpi=%s is not supported, and each task would run alone as rank 0; start MPI programs with mpirun", o.MPI)
	case o.PTY && (o.Output != "" || o.Error != "" || o.Input != "" || o.Label):
		return cli.Usagef("--pty joins the first task to this terminal; drop --output, --error, --input and --label")
	}
	unbound := []string{"", "q", "quiet", "no", "none"}
	if slices.ContainsFunc(strings.Split(o.CPUBind, ","), func(word string) bool { return !slices.Contains(unbound, word) }) {
		ctx.Warnf("--cpu-bind=%s has no effect: tasks are not bound to CPUs", o.CPUBind)
	}
	if _, ignored := o.Distribution.OverNodes(); ignored != "" {
		ctx.Warnf("%s: %q has no effect: CPUs are not placed by socket or core", ctx.Cite("distribution"), ignored)
	}
	return nil
}
