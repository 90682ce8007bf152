package stepd

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"gangway/noded/internal/asuser"
	"gangway/noded/internal/cgroups"
	"gangway/noded/internal/control"
	"gangway/proto"
)

// command is a process that is ready to start.
type command struct {
	path, dir string
	argv, env []string
	umask     int
	stdio     [3]*os.File
	// terminal makes standard input the controlling terminal.
	terminal bool
}

func umaskOf(given *int) int { return *cmp.Or(given, new(0o022)) }

// start runs the command as its owner, in the job's cgroup and a session of its
// own. The job's environment and directory take effect only after the rights are
// dropped.
func (c *command) start(setup *control.Setup) (pid int, failure *proto.LaunchFailure) {
	attr := &syscall.ProcAttr{
		Dir: c.dir, Env: c.env,
		Files: []uintptr{c.stdio[0].Fd(), c.stdio[1].Fd(), c.stdio[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: c.terminal, Credential: asuser.Credential(setup.Owner)},
	}
	syscall.Umask(c.umask)
	pid, err := setup.Cgroup.Start(c.path, c.argv, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #!, which shells accept
		pid, err = setup.Cgroup.Start("/bin/sh", append([]string{"sh", c.path}, c.argv[1:]...), attr)
	}
	switch {
	case err == nil:
		return pid, nil
	case errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM) || errors.Is(err, cgroups.ErrCannotJoin):
		return 0, control.NodeFault("start", c.path, err)
	case errors.Is(err, fs.ErrNotExist): // the file itself was there a moment ago
		return 0, cannotRun("find the interpreter or the loader of", c.path, err)
	}
	return 0, cannotRun("run", c.path, err)
}

// cannotRun gives the exit codes that a shell would.
func cannotRun(op, path string, err error) *proto.LaunchFailure {
	f := control.JobFault(op, path, err)
	if f.Code = 126; errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotOnPath) {
		f.Code = 127
	}
	return f
}
