// Package program runs an operator's program for a daemon: a prolog, a mail
// program, or one that starts machines.
package program

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"gangway/proto"
)

// Program is one run of a program, in the root folder and a session of its own.
type Program struct {
	Path      string
	Args, Env []string
	Input     string
	Timeout   proto.Duration
	// Lasting is for a program that may leave others running, which must be able
	// to write to its output even after the daemon has gone.
	Lasting bool
	// Sweep, if set, follows a kill, to end what has left the process group.
	Sweep func()
}

// KillPatience is how long KILL may take before a program is left to hang in the kernel.
const KillPatience = 5 * time.Second

// Run runs the program to its end. The error is a phrase with its last line:
// "exited with code 3: no route to host". If it is late, or ctx ends, it is
// killed with all that it started; otherwise what it leaves running stays.
func (p Program) Run(ctx context.Context) error {
	cmd, out, err := p.start()
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer out.Close()
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }() // its state tells all
	var how string
	select {
	case <-ended:
		exit := proto.ExitOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
		if exit.OK() {
			return nil
		}
		return errors.New(exit.String() + lastLine(out))
	case <-time.After(p.Timeout.Std()):
		how = "did not finish within " + p.Timeout.String()
	case <-ctx.Done():
		how = "was stopped"
	}
	if _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); p.Sweep != nil {
		p.Sweep()
	}
	select {
	case <-ended:
	case <-time.After(KillPatience):
	}
	return errors.New(how + lastLine(out))
}

func (p Program) start() (*exec.Cmd, output, error) {
	open := throughPipe
	if p.Lasting {
		open = intoFile
	}
	theirs, out, err := open()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(p.Path, p.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", append([]string{}, p.Env...), theirs, theirs // a nil Env would be the daemon's
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if p.Input != "" {
		cmd.Stdin, cmd.WaitDelay = strings.NewReader(p.Input), time.Second/10 // what it leaves running may never read
	}
	if err = cmd.Start(); err == nil {
		return cmd, out, nil
	}
	if out.Close(); errors.Is(err, fs.ErrNotExist) {
		return nil, nil, errors.New("it or its interpreter does not exist")
	} else if cause := errors.Unwrap(err); cause != nil {
		err = cause // without the path
	}
	return nil, nil, err
}

// Inherited returns the daemon's environment without its own settings, which
// may hold secrets, or the variables of a job that it was started in.
func Inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GANGWAY_") || strings.HasPrefix(v, "SLURM_")
	})
}
