package jobopts

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"

	"gangway/cmd/internal/cli"
	"gangway/proto"
)

// Allocation is the options that describe a new job, other than its Shape.
type Allocation struct {
	JobName      string         `short:"J" var:"JOB_NAME" placeholder:"NAME" help:"Name of the job."`
	Partition    string         `short:"p" var:"PARTITION" placeholder:"NAMES" help:"Partition, or several to choose from."`
	Time         proto.Duration `short:"t" var:"TIMELIMIT" placeholder:"TIME" help:"Time limit: minutes, H:MM:SS, D-HH:MM:SS, or 90s, 2h, 1d12h."`
	TimeMin      proto.Duration `placeholder:"TIME" help:"Accept a limit as short as this, to start sooner."`
	Begin        moment         `short:"b" placeholder:"WHEN" help:"Start no sooner than now+2hours, 16:30, 2026-01-31T08:00 and so on."`
	Deadline     moment         `placeholder:"WHEN" help:"Give up once the job could no longer finish by then."`
	Dependency   dependency     `short:"d" placeholder:"TYPE:JOB" help:"Wait for other jobs: after, afterany, afterok, afternotok, aftercorr or singleton."`
	Hold         bool           `short:"H" help:"Keep the job waiting until it is released."`
	Nice         int32          `implied:"100" placeholder:"N" help:"Lower the job's priority by N (100)."`
	Signal       notice         `var:"SIGNAL" placeholder:"[B:|L:]SIG[@SECS]" help:"Signal the tasks SECS (60) before the time limit, and before any other stop with notice. B: aims at the script, and L: at the programs behind shells and launchers."`
	Grace        cli.Span       `ours:"" var:"GRACE" placeholder:"TIME" help:"Time between TERM and KILL, such as 2m, when a rank fails or the job is stopped (the site's)."`
	StallTimeout cli.Span       `ours:"" var:"STALL_TIMEOUT" placeholder:"TIME" help:"Fail the job after this long, such as 15m, with no output and no touch of the file in GANGWAY_HEARTBEAT_FILE."`
	Chdir        string         `short:"D" placeholder:"DIR" help:"Working directory (this one; from a remote host, your home on the nodes)."`
	Account      string         `short:"A" var:"ACCOUNT" placeholder:"NAME" help:"Account to charge, whose share and limits apply (your default)."`
	QOS          string         `short:"q" name:"qos" var:"QOS" placeholder:"NAME" help:"Quality of service, which sets priority, limits and preemption."`
	Reservation  string         `var:"RESERVATION" placeholder:"NAME" help:"Run on the nodes of this reservation."`
	Comment      string         `placeholder:"TEXT" help:"Comment to record on the job."`
	MailType     mailType       `placeholder:"EVENTS" help:"Send mail at BEGIN, END, FAIL, REQUEUE, INVALID_DEPEND, ALL of those, TIME_LIMIT, or TIME_LIMIT_90, _80 or _50 percent of it. ARRAY_TASKS: for each task."`
	MailUser     string         `placeholder:"ADDRESS" help:"Where to send that mail (your login name)."`

	cli.Clusters `embed:""`
}

// Spec returns a job with these options, submitted from this process. The
// caller adds Kind and the rest, and passes Hold on. Name is empty unless it
// was given.
func (a *Allocation) Spec(ctx *cli.Context, shape *Shape) (spec proto.JobSpec, err error) {
	spec = proto.JobSpec{
		Name: a.JobName, Account: a.Account, QOS: a.QOS, Reservation: a.Reservation, Comment: a.Comment, Nice: int(a.Nice),
		TimeLimit: a.Time, TimeMin: a.TimeMin, Begin: proto.Time(a.Begin), Deadline: proto.Time(a.Deadline),
		Dependency: proto.Dependency(a.Dependency), Warning: a.Signal.Warning,
		MailUser: a.MailUser, MailType: string(a.MailType),
		Recovery: proto.Recovery{Grace: proto.Duration(a.Grace), StallTimeout: proto.Duration(a.StallTimeout)},
		Umask:    new(Umask()), SlurmNames: ctx.Slurm,
	}
	for name := range strings.SplitSeq(a.Partition, ",") {
		if name = strings.TrimSpace(name); name != "" {
			spec.Partitions = append(spec.Partitions, proto.PartitionName(name))
		}
	}
	if spec.TimeMin == proto.Unlimited { // how --time-min=0 reads
		spec.TimeMin = 0
	}
	if spec.TimeLimit != 0 && spec.TimeMin > spec.TimeLimit {
		return spec, fmt.Errorf("%s is %s, more than the --time of %s; lower it", ctx.Cite("time-min"), spec.TimeMin, spec.TimeLimit)
	}
	if _, given := ctx.Given("grace"); given && a.Grace == 0 {
		return spec, cli.Usagef("%s leaves no time between TERM and KILL; write 1s or more", ctx.Cite("grace"))
	}
	if a.Signal.reservation {
		ctx.Warnf("%s: R has no effect: a job is not stopped early to make way for a reservation", ctx.Cite("signal"))
	}
	if err := a.locate(ctx, &spec); err != nil {
		return spec, err
	}
	spec.Resources, err = shape.Resources(ctx)
	return spec, err
}

// Absolute resolves path against dir. It leaves ".." alone, since cleaning
// that away is wrong beyond a symbolic link.
func Absolute(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = strings.TrimSuffix(dir, "/") + "/" + path
	}
	if strings.Contains(path+"/", "/../") {
		return path
	}
	return filepath.Clean(path)
}

// Umask returns this process's umask, which can be read only by setting it.
func Umask() int {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return mask
}
