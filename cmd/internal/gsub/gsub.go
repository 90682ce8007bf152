// Package gsub is the command that submits batch jobs, also known as sbatch.
package gsub

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/jobopts"
	"gangway/cmd/internal/upload"
	"gangway/proto"
)

// Command is gsub.
var Command = &cli.Command{
	Name: "gsub", SlurmName: "sbatch",
	Summary: "Submit a batch job.",
	Description: `The job is a script, from a file or standard input, or a shell command given with --wrap.
It runs once, on the job's first node, and starts tasks on all the nodes with grun.
Under the name gsub, '-- COMMAND' needs no script: COMMAND runs once for each task.

Options may also be set by #GSUB or #SBATCH lines above the script's first command, and many by
GSUB_* or SBATCH_* variables. The command line beats variables, and variables beat directives.

In file names, %j is the job's id, %x its name, %u the user, %N the first node, and %A and %a are an
array's id and a task's index.`,
	Examples: []cli.Example{
		{Line: "gsub --gpus=1 -t 2h train.sh --lr 3e-4", Does: "Run a script, with its arguments, on one GPU for at most two hours."},
		{Line: "gsub -N2 --gpus-per-node=8 --ntasks-per-gpu=1 -- python train.py", Does: "Run 16 ranks on two nodes."},
		{Line: "gsub --gpu-mem=40G --retries=3 --stall-timeout=15m train.sh", Does: "Take any GPU of 40G or more, and run again after a crash or a hang."},
		{Line: "gsub -t 4h --requeue-on-timeout --signal=L:USR1@120 train.sh", Does: "Train in four-hour turns, with two minutes' notice to save."},
		{Line: "gsub -a 0-99%10 --wrap './sweep $SLURM_ARRAY_TASK_ID'", Does: "Run 100 tasks, ten at a time."},
		{Line: "gsub -d afterok:$(gsub --parsable train.sh) eval.sh", Does: "Evaluate once training has succeeded."},
		{Line: "gsub --upload . --gpus=1 -- python train.py", Does: "Run in a copy of this folder; glogs shows the output, and 'gangway fetch' brings back what the job leaves in $GANGWAY_ARTIFACTS."},
		{Line: "gsub --test-only train.sh", Does: "Show what the script asks for and when it would start."},
	},
	New: func() cli.Runner { return new(options) },
	Foreign: append([]cli.Foreign{
		{Refused: true, Options: "--export-file=", Why: "use --export, or read the file in the script"},
	}, jobopts.Foreign...),
	Prefixes:         []string{"SBATCH_", "GSUB_"},
	SlurmUsageStatus: 255,
}

type options struct {
	jobopts.Shape       `embed:"" group:"Resources"`
	jobopts.Allocation  `embed:"" group:"Job"`
	Array               array `group:"Job" short:"a" var:"ARRAY_INX" placeholder:"INDICES[%N]" help:"Submit an array, such as 0-99 or 1-9:2,20, running at most N tasks at once."`
	jobopts.Environment `embed:"" group:"Job"`
	jobopts.Reruns      `embed:"" group:"Running again"`

	Output        string           `group:"Files" short:"o" var:"OUTPUT" placeholder:"FILE" help:"Standard output (gsub-%j.out; slurm-%j.out under Slurm's name)."`
	Error         string           `group:"Files" short:"e" var:"ERROR" placeholder:"FILE" help:"Standard error (the same file as standard output)."`
	Input         string           `group:"Files" short:"i" var:"INPUT" placeholder:"FILE" help:"Standard input (/dev/null)."`
	OpenMode      jobopts.OpenMode `group:"Files" var:"OPEN_MODE" placeholder:"append|truncate" help:"What to do with output files that exist (truncate)."`
	upload.Option `embed:"" group:"Files"`

	Tasks taskOptions `embed:"" group:"Tasks of -- COMMAND"`

	Wrap      *string `placeholder:"COMMAND" help:"Run a shell command in place of a script."`
	Wait      bool    `short:"W" var:"WAIT" help:"Wait for the job to end, and exit with its status."`
	TestOnly  bool    `help:"Check the job and say when it would start, without submitting it."`
	Parsable  bool    `help:"Print only the job's id."`
	Quiet     bool    `short:"Q" help:"Do not announce the job."`
	Verbose   bool    `short:"v" help:"Show the effective request on standard error."`
	IgnorePBS bool    `name:"ignore-pbs" var:"IGNORE_PBS" help:"Do not warn that #PBS and #BSUB lines are not read."`

	Args []string `arg:"" optional:"" passthrough:"partial" placeholder:"SCRIPT [ARG...]"`
}

func (o *options) Run(ctx *cli.Context) error {
	work, err := o.findWork(ctx)
	if err != nil {
		return err
	}
	submission, err := o.submission(ctx, work)
	if err != nil {
		return err
	}
	advise(ctx, work, submission.Spec.Resources)
	return o.submit(ctx, submission)
}

func (o *options) submission(ctx *cli.Context, w work) (s proto.Submission, err error) {
	spec, err := o.Spec(ctx, &o.Shape)
	if err != nil {
		return s, err
	}
	spec.Kind, spec.Name, spec.Args = w.kind, cmp.Or(spec.Name, w.name), w.args
	spec.Array, spec.LoginEnv = proto.ArraySpec(o.Array), o.Login(ctx)
	o.Apply(ctx, &spec)
	spec.Stdin, spec.Stdout, spec.Stderr = jobopts.FileName(o.Input), jobopts.FileName(o.Output), jobopts.FileName(o.Error)
	spec.Append = o.OpenMode == jobopts.Append
	spec.StepFlags = o.Tasks.flags(ctx, w.kind)
	if w.path != "" {
		here, _ := jobopts.CurrentDir() // the path is only shown
		spec.ScriptPath = jobopts.Absolute(here, w.path)
	}
	if err := o.Place(ctx, &spec, o.Chdir); err != nil {
		return s, err
	}
	if _, uploaded := proto.InUpload(spec.WorkDir); !uploaded && o.Chdir != "" && !ctx.Remote() {
		if _, err := os.Stat(spec.WorkDir); errors.Is(err, fs.ErrNotExist) {
			ctx.Warnf("%s: %s does not exist on this host; the job fails unless its nodes have it", ctx.Cite("chdir"), spec.WorkDir)
		}
	}
	return proto.Submission{Spec: spec, Script: w.script, Env: o.Variables(ctx), Hold: o.Hold, TestOnly: o.TestOnly}, nil
}
