package state

import (
	"slices"
	"strings"

	"gangway/proto"
	"gangway/proto/codec"
)

// Bounds on what a live record holds, well above real use.
const (
	maxName       = 253
	maxText       = 4096
	maxSpec       = 512 << 10
	maxConditions = 10_000
	maxNice       = 1<<31 - 3 // Slurm's
)

// checkText refuses what no path, variable or argument could hold.
func checkText(limit int, texts ...string) error {
	for _, text := range texts {
		if len(text) > limit {
			return proto.Errorf(proto.TooLarge, "%.40q... is %d bytes long; the most is %d", text, len(text), limit)
		}
		if strings.Contains(text, "\x00") {
			return proto.Errorf(proto.Invalid, "%.40q has a NUL byte in it; remove it", text)
		}
	}
	return nil
}

// checkSpec makes the checks that need no knowledge of the cluster.
func checkSpec(s *proto.JobSpec) error {
	invalid := func(format string, args ...any) error { return proto.Errorf(proto.Invalid, format, args...) }
	switch {
	case !slices.Contains([]proto.JobKind{proto.ScriptJob, proto.CommandJob, proto.InteractiveJob}, s.Kind):
		return invalid("%q is not a kind of job; use script, command or interactive", s.Kind)
	case s.Kind == proto.CommandJob && len(s.Args) == 0:
		return invalid("a command job needs a command in args")
	case s.Kind == proto.InteractiveJob && !s.Array.IsZero():
		return invalid("only batch jobs can be arrays; submit it with gsub")
	case !proto.IsWorkDir(s.WorkDir):
		return invalid("the working directory %q is not an absolute path", s.WorkDir)
	case min(s.TimeLimit, s.TimeMin, s.Warning.Before) < 0 || s.Array.Limit < 0:
		return invalid("time limits and array limits cannot be negative")
	case s.Nice < -maxNice || s.Nice > maxNice:
		return invalid("a nice value of %d is out of range; keep within %d of zero", s.Nice, maxNice)
	case len(s.Dependency.Conditions) > maxConditions:
		return proto.Errorf(proto.TooLarge, "the job depends on %d others; the most is %d (depend on an array instead)", len(s.Dependency.Conditions), maxConditions)
	case s.Warning != (proto.Warning{}) && (!s.Warning.Signal.Valid() || !validTarget(s.Warning.Target)):
		return invalid("the warning needs a signal from 1 to 64, and script, all, leaves or no target")
	}
	if size := len(codec.Marshal(s)); size > maxSpec {
		return proto.Errorf(proto.TooLarge, "the job's arguments and options take %d bytes; the most is %d, so pass long lists in a file", size, maxSpec)
	}
	if err := checkText(maxSpec, slices.Concat(s.Args, s.StepFlags)...); err != nil {
		return err
	}
	return checkText(maxText, s.Name, s.Account, s.QOS, s.Reservation, s.Comment, s.ScriptPath, s.WorkDir, s.Stdin, s.Stdout,
		s.Stderr, s.SubmitHost, s.SubmitDir, s.MailUser, s.MailType)
}

func validTarget(t proto.SignalTarget) bool {
	return t == proto.ToTasks || t == proto.ToScript || t == proto.ToAll || t == proto.ToLeaves
}
