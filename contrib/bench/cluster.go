package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"gangway/contrib/internal/harness"
	"gangway/proto/client"
)

// The shape of every cluster. slurm-up.sh always gives a node eight GPUs.
const (
	nodes       = "4"
	cpusPerNode = "16"
	mibPerNode  = "64000"
	gpusPerNode = "8"
)

// system is a batch system with one set of settings. All have the same options.
type system struct {
	name, version string
	// profile is empty for Gangway.
	profile                       string
	submit, launch, queue, cancel string
	// retry has the options of submit that requeue a job whose rank was killed.
	retry []string
	// plan describes a cluster whose state is in dir.
	plan func(dir string) (cluster, error)
}

// cluster is a system that is running.
type cluster struct {
	*system
	up, down []string
	env      []string
	// pidFile is the controller's.
	pidFile string
	// api is nil for Slurm.
	api *client.Client
	// work is where commands and jobs run.
	work string
}

// with starts a cluster, warms it, passes it to use, and stops it.
func (s *system) with(ctx context.Context, env []string, use func(*cluster) error) (err error) {
	dir, err := os.MkdirTemp("", "gangway-bench.")
	if err != nil {
		return err
	}
	c, err := s.plan(filepath.Join(dir, "cluster"))
	c.system, c.work, c.env = s, dir, append(c.env, env...)
	if err := errors.Join(err, os.Chmod(dir, 0o755), writeScripts(dir)); err != nil { // munged insists on the mode
		return errors.Join(err, os.RemoveAll(dir))
	}
	whole := context.WithoutCancel(ctx) // half a cluster is hard to stop
	defer func() {
		_, stuck := c.run(whole, c.down[0], c.down[1:]...)
		if stuck == nil { // or the folder is still needed to stop it
			stuck = os.RemoveAll(dir)
		}
		if c.api == nil {
			syscall.Sync() // or the next turn would wait for what Slurm left unwritten
		}
		err = errors.Join(err, stuck)
	}()
	if _, err := c.run(whole, c.up[0], c.up[1:]...); err != nil {
		return err
	}
	if s.version == "" {
		if s.version, err = c.run(ctx, s.submit, "--version"); err != nil {
			return err
		}
	}
	if err := c.warm(ctx); err != nil {
		return err
	}
	return use(&c)
}

// warm runs a job of each kind. A new slurmctld starts no script for three seconds.
func (c *cluster) warm(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	_, err := c.run(ctx, c.launch, "true")
	if err == nil {
		_, err = c.run(ctx, c.submit, noOutput, tallyScript)
	}
	if err == nil {
		_, err = c.takeTrace(ctx, 1)
	}
	return err
}

func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = c.work, c.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C reaches it through ctx, or not at all
	return cmd
}

// run returns a command's output, trimmed.
func (c *cluster) run(ctx context.Context, program string, args ...string) (string, error) {
	r := harness.Finish(c.command(ctx, program, args...))
	if r.Status != 0 {
		return "", fmt.Errorf("%s: status %d: %s", filepath.Base(program), r.Status, strings.TrimSpace(r.Stderr))
	}
	return strings.TrimSpace(r.Stdout), nil
}

// runMany runs a command count times. It has no pipes, whose cost would count
// against the cluster.
func (c *cluster) runMany(ctx context.Context, count, clients int, program string, args ...string) error {
	stderr, err := os.CreateTemp(c.work, "stderr")
	if err != nil {
		return err
	}
	defer stderr.Close()
	err = inParallel(ctx, count, clients, func(ctx context.Context, _ int) error {
		cmd := c.command(ctx, program, args...)
		cmd.Stderr = stderr
		return cmd.Run()
	})
	if err != nil {
		said, _ := os.ReadFile(stderr.Name())
		return fmt.Errorf("%s: %w: %s", filepath.Base(program), err, strings.TrimSpace(string(said)))
	}
	return nil
}

// inParallel calls do with each number below count, from several goroutines.
func inParallel(ctx context.Context, count, clients int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for first := range clients {
		group.Go(func() (err error) {
			for i := first; i < count && err == nil; i += clients {
				err = do(ctx, i)
			}
			return err
		})
	}
	return group.Wait()
}

func (c *cluster) awaitIdle(ctx context.Context) error {
	return await(ctx, func() (bool, error) {
		jobs, err := c.run(ctx, c.queue, "--noheader", "--format=%i")
		return jobs == "", err
	})
}

func await(ctx context.Context, done func() (bool, error)) error {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
	return ctx.Err()
}
