// Package siteprog runs the operator's programs: the prolog, the epilog and the
// health check. They run as the daemon's user, and see nothing of its
// environment or of any job's.
package siteprog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gangway/noded/internal/procs"
	"gangway/noded/internal/timerslack"
	"gangway/proto"
	"gangway/proto/program"
)

// Role is what a program is for, and its key in the configuration.
type Role string

// The roles.
const (
	Prolog      Role = "prolog"
	Epilog      Role = "epilog"
	HealthCheck Role = "health_check"
)

// Program is one of the operator's programs, for one occasion.
type Program struct {
	Role    Role
	Path    string
	Timeout proto.Duration
	// Occasion is unique on the host, and the same after a restart.
	Occasion string
	Env      []string
}

// Check says why a path is no program that the daemon should run.
func Check(path string) error {
	if !filepath.IsAbs(path) {
		return errors.New("it is not an absolute path; name one program, without arguments")
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return fmt.Errorf("%w; name one program, without arguments", errors.Unwrap(err))
	case info.IsDir():
		return errors.New("it is a folder; name a script that runs what is in it")
	case unix.Access(path, unix.X_OK) != nil:
		return errors.New("it is not executable; run chmod +x on it")
	case info.Mode()&0o002 != 0:
		return errors.New("any user can change it; run chmod o-w on it")
	}
	return nil
}

const standardPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Run is program.Program's.
func (p Program) Run(ctx context.Context) (err error) {
	env := append([]string{"PATH=" + standardPath, "GANGWAY_SCRIPT_CONTEXT=" + string(p.Role), p.mark()}, p.Env...)
	if p.Role != HealthCheck {
		env = append(env, "SLURM_SCRIPT_CONTEXT="+string(p.Role)+"_slurmd")
	}
	timerslack.Standard(func() { err = program.Program{Path: p.Path, Env: env, Timeout: p.Timeout, Sweep: p.Sweep}.Run(ctx) })
	return err
}

func (p Program) mark() string { return "GANGWAY_SCRIPT_RUN=" + string(p.Role) + ":" + p.Occasion }

// Sweep kills what is left of a run, which may be an earlier daemon's.
func (p Program) Sweep() {
	for deadline := time.Now().Add(program.KillPatience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		left := procs.Marked(os.Getuid(), p.mark())
		if len(left) == 0 {
			return
		}
		left.Signal(syscall.SIGKILL)
	}
}
