package proto

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Signal is a signal by its Linux number, whatever system the client runs on.
type Signal int

// The signals that Gangway itself sends.
const (
	SIGHUP  Signal = 1
	SIGINT  Signal = 2
	SIGKILL Signal = 9
	SIGTERM Signal = 15

	maxSignal Signal = 64
)

var signalNames = strings.Fields(`0 HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM
	STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)

// ParseSignal reads a name, with or without SIG, or a number.
func ParseSignal(text string) (Signal, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		n = slices.Index(signalNames, strings.TrimPrefix(strings.ToUpper(text), "SIG"))
	}
	if !Signal(n).Valid() {
		return 0, fmt.Errorf("%q is not a signal; use a name such as USR1 or TERM, or a number from 1 to %d", text, int(maxSignal))
	}
	return Signal(n), nil
}

// Valid reports whether s can be sent.
func (s Signal) Valid() bool { return s > 0 && s <= maxSignal }

func (s Signal) String() string {
	if s > 0 && int(s) < len(signalNames) {
		return "SIG" + signalNames[s]
	}
	return "signal " + strconv.Itoa(int(s))
}

// SignalTarget says which of a job's processes get a signal.
type SignalTarget string

// The signal targets. The default, as in Slurm, is the tasks.
const (
	ToTasks  SignalTarget = ""       // the tasks of every step, but not the batch script
	ToScript SignalTarget = "script" // the batch script's own process
	ToAll    SignalTarget = "all"    // the tasks, the script and the script's children
	ToLeaves SignalTarget = "leaves" // the programs behind the shells and launchers
)

// Warning asks for a signal some time before a job's time limit.
type Warning struct {
	Signal Signal       `cbor:"1,keyasint,omitempty" json:"signal"`
	Before Duration     `cbor:"2,keyasint,omitempty" json:"before"`
	Target SignalTarget `cbor:"3,keyasint,omitempty" json:"target,omitzero"`
}

// Exit is how a process ended: with a code, or by a signal.
type Exit struct {
	Code   int    `cbor:"1,keyasint,omitempty" json:"code"`
	Signal Signal `cbor:"2,keyasint,omitempty" json:"signal,omitzero"`
}

// ExitOf returns how a process ended, given its syscall.WaitStatus.
func ExitOf[S ~int](status interface {
	Signaled() bool
	Signal() S
	ExitStatus() int
}) Exit {
	if status.Signaled() {
		return Exit{Signal: Signal(status.Signal())}
	}
	return Exit{Code: status.ExitStatus()}
}

// OK reports whether the process exited with zero.
func (e Exit) OK() bool { return e == Exit{} }

// Status is the number that a shell would give: 128 plus a signal.
func (e Exit) Status() int {
	if e.Signal != 0 {
		return 128 + int(e.Signal)
	}
	return e.Code
}

// String completes a sentence about the process: "exited with code 3".
func (e Exit) String() string {
	if e.Signal != 0 {
		return "was killed by " + e.Signal.String()
	}
	return "exited with code " + strconv.Itoa(e.Code)
}
