package stepd

import (
	"syscall"

	"gangway/proto"
)

// collect reaps every child that has exited, whether a task or an orphan, and
// reports whether none is left.
func (s *supervisor) collect() (childless bool) {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &usage)
		switch {
		case err == syscall.EINTR:
		case pid <= 0:
			return err != nil
		case s.job != nil:
			s.job.exited(pid, proto.ExitOf(status), usageOf(usage))
		}
	}
}

func (s *supervisor) reap() {
	if s.collect(); s.job != nil {
		s.job.progress()
	}
}

func usageOf(u syscall.Rusage) proto.Usage {
	// A child's peak includes this process's, from before the exec, so one that
	// is no higher says nothing of the child.
	var own syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &own) == nil && u.Maxrss <= own.Maxrss {
		u.Maxrss = 0
	}
	return proto.Usage{UserCPU: proto.Duration(u.Utime.Nano()), SystemCPU: proto.Duration(u.Stime.Nano()), MaxRSSKiB: u.Maxrss}
}
