package cgroups

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"gangway/noded/internal/timerslack"
)

// ErrCannotJoin is in any error of Start that is the group's, and so the
// node's fault, rather than the program's.
var ErrCannotJoin = errors.New("cannot enter the job's cgroup")

func cannotJoin(cause error) error {
	return fmt.Errorf("%w: %s", ErrCannotJoin, cause.Error()) // unwrapped, or ENOENT would blame the program
}

// Start is syscall.ForkExec into the group. The program never runs outside it,
// and the caller stays outside. Call it from the goroutine that reaps children.
func (g Group) Start(path string, argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	switch {
	case g.IsZero():
		pid, err = forkExec(path, argv, attr)
	case g.Unified == "":
		onSpareThread(func() { pid, err = g.startFromWithin(path, argv, attr) })
	case hasCloneInto():
		pid, err = g.startInto(path, argv, *attr)
	default:
		onSpareThread(func() { pid, err = g.startTraced(path, argv, *attr) })
	}
	if dir := g.Unified + g.Tasks; errors.Is(err, syscall.EAGAIN) && entry(dir, "pids.events", "max") > 0 {
		// Not EAGAIN, which would be held against the node.
		return 0, fmt.Errorf("the job has reached its limit of %d processes and threads", Number(dir, "pids.max"))
	}
	if err == nil && sparedByOOM() {
		_ = Write("/proc/"+strconv.Itoa(pid), "oom_score_adj", "0") // it may have exited already
	}
	return pid, err
}

func forkExec(path string, argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	timerslack.Standard(func() { pid, err = syscall.ForkExec(path, argv, attr) })
	return pid, err
}

// sparedByOOM is true if the daemon was shielded from the kernel's memory
// killer, which its jobs must not inherit.
var sparedByOOM = sync.OnceValue(func() bool {
	score, _ := strconv.Atoi(Read("/proc/self", "oom_score_adj"))
	return score < 0
})

// hasCloneInto is false before Linux 5.7, and where seccomp hides clone3. It
// asks for a child in a cgroup that cannot exist, which only a kernel that
// understands the request refuses with EBADF.
var hasCloneInto = sync.OnceValue(func() bool {
	const noFile = 1<<31 - 1
	_, err := syscall.ForkExec("", nil, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: noFile}})
	return err == syscall.EBADF
})

func ownSys(attr *syscall.ProcAttr) *syscall.SysProcAttr {
	var sys syscall.SysProcAttr
	if attr.Sys != nil {
		sys = *attr.Sys
	}
	attr.Sys = &sys
	return &sys
}

func (g Group) startInto(path string, argv []string, attr syscall.ProcAttr) (int, error) {
	fd, err := syscall.Open(g.Unified, unix.O_PATH|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, cannotJoin(err)
	}
	defer syscall.Close(fd)
	sys := ownSys(&attr)
	sys.UseCgroupFD, sys.CgroupFD = true, fd
	return forkExec(path, argv, &attr)
}

// startTraced has the child stop before its program's first instruction, and
// moves it then.
func (g Group) startTraced(path string, argv []string, attr syscall.ProcAttr) (int, error) {
	ownSys(&attr).Ptrace = true
	pid, err := forkExec(path, argv, &attr)
	if err != nil {
		return 0, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
	}
	if err == nil {
		err = Write(g.Unified, "cgroup.procs", strconv.Itoa(pid))
	}
	if err == nil {
		err = syscall.PtraceDetach(pid)
	}
	if err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		return 0, cannotJoin(err)
	}
	return pid, nil
}

// startFromWithin moves its thread alone into the group, as v1 allows, for as
// long as the fork takes. Memory is charged to a process's first thread, and
// the memory killer chooses among first threads, so the caller risks nothing.
func (g Group) startFromWithin(path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	for _, dir := range g.Dirs() {
		if err := Write(dir, "tasks", "0"); err != nil {
			return 0, cannotJoin(err)
		}
		// The thread's end would do this too, but later: until then, whoever
		// swept the group would find the caller in it.
		defer func() { _ = Write(filepath.Dir(dir), "tasks", "0") }()
	}
	return forkExec(path, argv, attr)
}

// onSpareThread calls f on a thread that is not the first, and ends that thread.
func onSpareThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if syscall.Gettid() != syscall.Getpid() {
			f()
			return
		}
		defer runtime.UnlockOSThread()
		onSpareThread(f)
	}()
	<-done
}
