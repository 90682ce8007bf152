// Package timerslack lets the kernel be late in waking a node's daemons.
//
// Whenever a Go process has work, the runtime's monitor wakes every 20 µs, and
// hands each system call that it finds under way to another thread. A launch is
// little but short system calls, so that took a fifth of its CPU time.
package timerslack

import (
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// standard is the kernel's default.
const standard = 50 * time.Microsecond

// Allow lets the timers of every thread, present and future, be that late. With
// cgo it does nothing.
func Allow(slack time.Duration) {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0)
}

// Standard calls start, which starts another's program, so that this inherits
// the standard slack.
func Standard(start func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if own, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil {
		defer set(time.Duration(own))
	}
	set(standard)
	start()
}

func set(slack time.Duration) {
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0) // which cannot fail
}
