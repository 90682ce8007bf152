package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"gangway/contrib/internal/fleet"
	"gangway/contrib/internal/harness"
	"gangway/proto"
	"gangway/proto/client"
	"gangway/proto/identity"
)

// patience is how long anything may take. It is no measure of speed.
const patience = 4 * time.Minute

// The settings are the defaults, but for what the scenarios need. Backfill is on by default.
const settings = `
allow_root_jobs = true
[[partition]]
name = "batch"
default = true
[[partition]]
name = "real"
dedicated = true
`

// cluster is a real controller with played nodes, in a temporary folder.
type cluster struct {
	*options
	dir string
	env []string
	// ctl is the first controller, which leads, and daemons has it and all others.
	ctl     *daemon
	daemons []*daemon
	admin   *client.Client
	fleet   *fleet.Fleet
	// clients has one for each user, over TLS.
	clients []*client.Client
	work    *workload
	// probes maps a job's name to a channel for the times at which it begins to run on each node.
	probes sync.Map
	// crowded is set while the queue of a soak is long enough.
	crowded atomic.Bool
}

// withCluster calls f with a new cluster of so many nodes, and then removes it.
func withCluster(ctx context.Context, o *options, nodes int, f func(*cluster) error) (err error) {
	c := &cluster{options: o, work: newWorkload(nodes), fleet: &fleet.Fleet{Interval: 10 * time.Second}}
	if c.dir, err = os.MkdirTemp("", "gangway-scale"); err != nil {
		return err
	}
	defer func() {
		for _, d := range c.daemons {
			err = errors.Join(err, d.died())
			d.stop(syscall.SIGKILL)
		}
		c.fleet.Close()
		err = errors.Join(err, os.RemoveAll(c.dir))
	}()
	if err := c.up(ctx, nodes); err != nil {
		return err
	}
	return f(c)
}

func (c *cluster) up(ctx context.Context, nodes int) (err error) {
	c.env = harness.Environ(c.bin)
	if err := os.WriteFile(filepath.Join(c.dir, "gctld.toml"), []byte(settings), 0o644); err != nil {
		return err
	}
	if c.ctl, c.fleet.Controllers, err = c.addController(); err != nil {
		return err
	}
	c.env = append(c.env, client.SocketVariable+"="+c.ctl.socket())
	c.admin = client.Local(c.ctl.socket()).WithPatience(proto.Duration(patience))
	if err := c.awaitController(ctx); err != nil {
		return err
	}
	token, err := c.admin.NewToken(ctx, proto.TokenRequest{Kind: proto.NodeToken})
	if err != nil {
		return err
	}
	if c.fleet.Token, err = identity.ParseToken(token.Secret); err != nil {
		return err
	}
	c.fleet.OnRun = func(j *proto.Job) {
		if runs, ok := c.probes.Load(j.Spec.Name); ok {
			runs.(chan time.Time) <- time.Now()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.fleet.Grow(ctx, "gpu%05d", nodes, "h100:8")
}

func (c *cluster) addDaemon(program string, args ...string) (d *daemon, err error) {
	d = &daemon{program: filepath.Join(c.bin, program), dir: filepath.Join(c.dir, fmt.Sprint(program, len(c.daemons))), args: args, env: c.env}
	if d.monitor, err = freeAddress(); err == nil {
		err = d.start()
	}
	if err == nil {
		c.daemons = append(c.daemons, d)
	}
	return d, err
}

func (c *cluster) addController(args ...string) (d *daemon, address string, err error) {
	if address, err = freeAddress(); err == nil {
		d, err = c.addDaemon("gctld", append(args, "--config", filepath.Join(c.dir, "gctld.toml"), "--listen", address)...)
	}
	return d, address, err
}

// addFollowers makes the controller the leader of three.
func (c *cluster) addFollowers(ctx context.Context) error {
	token, err := c.admin.NewToken(ctx, proto.TokenRequest{Kind: proto.ControllerToken})
	for i := 0; i < 2 && err == nil; i++ {
		_, _, err = c.addController("--peers", c.fleet.Controllers, "--peer-token", token.Secret)
	}
	if err != nil {
		return err
	}
	return c.await(ctx, "three controllers vote", func() bool {
		all, _ := c.admin.Controllers(ctx)
		return proto.Spare(all) == 1
	})
}

// await polls until done reports true, or a daemon has died.
func (c *cluster) await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done() {
		err := ctx.Err()
		for _, d := range c.daemons {
			err = cmp.Or(err, d.died())
		}
		if err != nil {
			return fmt.Errorf("waiting until %s: %w", what, err)
		}
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}

func (c *cluster) awaitController(ctx context.Context) error {
	return c.await(ctx, "the controller answers", func() bool {
		_, err := c.admin.WithPatience(0).Cluster(ctx)
		return err == nil
	})
}

// recovery is how a controller came back, counted from its start.
type recovery struct {
	answered, linked time.Duration
	usage
}

// crash kills the controller, starts it again, and waits for every node.
func (c *cluster) crash(ctx context.Context, name string) (r recovery, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c.ctl.stop(syscall.SIGKILL)
	began := time.Now()
	if err := cmp.Or(c.ctl.start(), c.awaitController(ctx)); err != nil {
		return r, err
	}
	r.answered = time.Since(began)
	err = c.profiled(ctx, name, func() error {
		err := c.fleet.AwaitLinks(ctx, began)
		r.linked, r.usage = time.Since(began), c.ctl.usage()
		return err
	})
	return r, err
}

// profiled calls f and, with -profiles, saves NAME.cpu.N for each two seconds
// of it, which 'go tool pprof' merges, and then NAME.heap.
func (c *cluster) profiled(ctx context.Context, name string, f func() error) error {
	if c.profiles == "" {
		return f()
	}
	if err := os.MkdirAll(c.profiles, 0o755); err != nil {
		return err
	}
	path := filepath.Join(c.profiles, name)
	sampling, stop := context.WithCancel(ctx)
	saved := make(chan error)
	go func() {
		var err error
		for i := 0; err == nil && (i == 0 || sampling.Err() == nil); i++ {
			err = c.ctl.save(ctx, "cpu?seconds=2", fmt.Sprintf("%s.cpu.%d", path, i))
		}
		saved <- err
	}()
	err := f()
	stop()
	return cmp.Or(err, <-saved, c.ctl.save(ctx, "heap", path+".heap"))
}

// outcome is what a real command took and printed.
type outcome struct {
	took  time.Duration
	lines int
}

type lineCounter struct{ lines *int }

func (l lineCounter) Write(p []byte) (int, error) {
	*l.lines += bytes.Count(p, []byte("\n"))
	return len(p), nil
}

// command runs one of Gangway's, as the user who runs this program.
func (c *cluster) command(ctx context.Context, name string, args ...string) (o outcome, err error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, filepath.Join(c.bin, name), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.dir, c.env, lineCounter{&o.lines}, &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return o, fmt.Errorf("%s: %w: %s", name, err, stderr.String())
	}
	o.took = time.Since(began)
	return o, nil
}

// timed returns the median time of a command, which must print at least so many lines.
func (c *cluster) timed(ctx context.Context, samples, lines int, name string, args ...string) (time.Duration, error) {
	var times []time.Duration
	for range samples {
		o, err := c.command(ctx, name, args...)
		if err != nil {
			return 0, err
		} else if o.lines < lines {
			return 0, fmt.Errorf("%s %q printed %d lines, where %d were due", name, args, o.lines, lines)
		}
		times = append(times, o.took)
	}
	return median(times), nil
}

// launch returns the time from before submit until the job of that name runs on all its nodes.
func (c *cluster) launch(ctx context.Context, name string, nodes int, submit func() error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	runs := make(chan time.Time, nodes)
	c.probes.Store(name, runs)
	defer c.probes.Delete(name)
	began := time.Now()
	last, err := began, submit()
	for i := 0; i < nodes && err == nil; i++ {
		select {
		case last = <-runs:
		case <-ctx.Done():
			err = fmt.Errorf("waiting for the job %s to start: %w", name, ctx.Err())
		}
	}
	return last.Sub(began), err
}
