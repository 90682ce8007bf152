package grun

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"gangway/cmd/internal/allocation"
	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/jobopts"
	"gangway/cmd/internal/upload"
	"gangway/gres"
	"gangway/proto"
	"gangway/proto/client"
	"gangway/proto/jobenv"
)

// run is one invocation.
type run struct {
	*options
	ctx    *cli.Context
	client *client.Client
	// signals go on to the tasks.
	signals <-chan os.Signal
	// launcher is true in a command job, which ends when this process does.
	launcher bool
	// allocated is true if the job is this process's own, and so has its options.
	allocated bool
	// jobID is set before a step is submitted. job is fetched only if needed.
	jobID proto.JobID
	job   *proto.Job
}

func (r *run) catchSignals() {
	r.signals = allocation.Catch(syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
}

func (r *run) fetchJob() (_ *proto.Job, err error) {
	if r.job == nil {
		r.job, err = r.client.Job(r.ctx, proto.JobRef{ID: r.jobID})
	}
	return r.job, err
}

// onlyForJobs are the options that mean nothing to a step.
var onlyForJobs = []string{"partition", "time-min", "begin", "deadline", "dependency", "hold", "nice", "signal", "account", "qos", "reservation", "comment", "mail-type", "mail-user", "grace", "stall-timeout"}

func (r *run) inJob(job string) (exit proto.Exit, err error) {
	ref, err := proto.ParseJobRef(job)
	if err != nil {
		return exit, err
	}
	if r.jobID = ref.ID; !ref.Tasks.IsZero() {
		if r.job, err = r.client.Job(r.ctx, ref); err != nil {
			return exit, err
		}
		r.jobID = r.job.ID
	}
	if r.TestOnly {
		return exit, cli.Usagef("--test-only is about a new allocation; run it outside job %s", ref)
	}
	if r.Upload != nil {
		return exit, cli.Usagef("--upload is for a new job, and this would be a step of job %s; give it to gsub", ref)
	}
	for _, name := range onlyForJobs {
		if place, given := r.ctx.Given(name); given && place == "" {
			r.ctx.Warnf("--%s has no effect on a step of job %s", name, ref)
		}
	}
	var s proto.StepSubmission
	if s.Spec.Resources, err = r.Resources(r.ctx); err != nil {
		return exit, err
	}
	// A step that asks for nothing has all its job's GPUs, but not with --gres=none.
	if _, given := r.ctx.Given("gres"); given && asksForNoDevice(s.Spec.Resources) {
		s.Spec.Resources.PerNode = []gres.Request{{Kind: gres.GPU}}
	}
	// For a step, --exclusive means not sharing with other steps, which is the default.
	s.Spec.Resources.Exclusive, s.Spec.TimeLimit = false, r.Time
	own := os.Getenv(jobenv.JobVariable) == r.jobID.String()
	if own {
		s.Attempt, _ = strconv.Atoi(os.Getenv(jobenv.AttemptVariable)) // zero is any
	}
	// A visitor must not hold up the job, and a task cannot wait for its own step.
	s.Spec.Overlap = !own || os.Getenv(jobenv.StepVariable) != ""
	if asked := &s.Spec.Resources; r.PTY && asked.Tasks+asked.MinNodes+asked.TasksPerNode+asked.TasksPerGPU == 0 {
		asked.Tasks = 1
	}
	return r.step(s)
}

func asksForNoDevice(r proto.Resources) bool {
	return len(r.PerNode) == 0 && r.GPUs.Count == 0 && r.GPUsPerTask.Count == 0 && r.TasksPerGPU == 0 && r.GPUMemory == 0
}

func (r *run) inNewJob() (exit proto.Exit, err error) {
	spec, err := r.Spec(r.ctx, &r.Shape)
	if err != nil {
		return exit, err
	}
	spec.Kind, spec.Name, spec.Args = proto.InteractiveJob, r.name(), r.Args
	if err := r.Place(r.ctx, &spec, r.Chdir); err != nil {
		return exit, err
	}
	if err := r.Send(r.ctx, r.client, &spec, upload.Mode{Trial: r.TestOnly, Quiet: r.Quiet}); err != nil {
		return exit, err
	}
	if r.TestOnly {
		return exit, r.forecast(spec)
	}
	r.catchSignals() // only now, so that Ctrl-C ends an upload
	held, err := allocation.Obtain(r.ctx, r.client, proto.Submission{Spec: spec, Hold: r.Hold}, r.Waiting, r.signals)
	if err != nil {
		return exit, err
	}
	r.jobID, r.job, r.allocated = held.ID, held.Job, true
	if exit, err = r.step(proto.StepSubmission{}); err != nil {
		exit = proto.Exit{Code: 1}
	}
	// Of a memory kill, the step has said all.
	if final := held.Release(r.ctx, exit); allocation.Revoked(final) && (final.State != proto.OutOfMemory || exit.OK()) {
		r.ctx.Notef("%s", allocation.Epitaph(final))
		exit = cmp.Or(exit, proto.Exit{Code: 1})
	}
	return exit, err
}

func (r *run) name() string {
	if r.JobName != "" || len(r.Args) == 0 {
		return r.JobName
	}
	return filepath.Base(r.Args[0])
}

func (r *run) forecast(spec proto.JobSpec) error {
	receipt, err := r.client.Submit(r.ctx, proto.Submission{Spec: spec, Hold: r.Hold, TestOnly: true})
	if err != nil {
		return err
	}
	return jobopts.PrintForecast(r.ctx, receipt.Forecast)
}
