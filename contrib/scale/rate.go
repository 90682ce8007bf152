package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// submitters is how many clients each send one job after another.
const submitters = 32

// throughput is that of one group of controllers.
type throughput struct {
	jobs, tasks count
	// start is that of a job alone, and cpu is the leader's for each separate job.
	start, cpu time.Duration
}

// rate runs jobs that end at once, so that the controllers are the limit.
func rate(ctx context.Context, o *options, r *report) error {
	r.head(fmt.Sprintf("%s jobs that end at once, on %s nodes", count(o.burst), count(o.fewNodes())), "One controller", "Three, on one machine", "Ratio")
	var with [2]throughput
	for i, name := range []string{"rate-one", "rate-three"} {
		err := withCluster(ctx, o, o.fewNodes(), func(c *cluster) (err error) {
			if i > 0 {
				err = c.addFollowers(ctx)
			}
			if err == nil {
				with[i], err = c.throughput(ctx, name)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	compare(r, fmt.Sprintf("Separate jobs a second, from %d clients", submitters), with[0].jobs, with[1].jobs, 0)
	compare(r, "The leader's CPU for each", with[0].cpu, with[1].cpu, 0)
	compare(r, "Tasks of an array a second", with[0].tasks, with[1].tasks, 0)
	compare(r, "One job alone, from the API to the node's order", with[0].start, with[1].start, 0)
	return nil
}

func (c *cluster) throughput(ctx context.Context, profile string) (t throughput, err error) {
	if err := c.enrol(ctx, submitters); err != nil {
		return t, err
	}
	spent, err := c.spend(ctx, profile, func() (err error) {
		t.jobs, err = c.timeBurst(ctx, func() error { return c.sendSingly(ctx) })
		return err
	})
	if err != nil {
		return t, err
	}
	t.cpu = spent.cpu / time.Duration(c.burst)
	err = c.profiled(ctx, profile+"-array", func() (err error) {
		t.tasks, err = c.timeBurst(ctx, func() error { return c.sendArray(ctx, 0, c.instant(0), c.burst) })
		return err
	})
	starts := make([]time.Duration, 10*c.samples)
	for i := 0; i < len(starts) && err == nil; i++ {
		job := c.instant(0)
		starts[i], err = c.probeOnce(ctx, job.Spec.Name, func() error { return c.send(ctx, 0, job) })
	}
	t.start = median(starts)
	return t, err
}

// timeBurst returns the rate from before the first submission until the queue is empty.
func (c *cluster) timeBurst(ctx context.Context, submit func() error) (count, error) {
	began, due := time.Now(), int(c.fleet.Runs.Load())+c.burst
	if err := submit(); err != nil {
		return 0, err
	}
	if err := c.awaitEmpty(ctx, due); err != nil {
		return 0, err
	}
	if extra := int(c.fleet.Runs.Load()) - due; extra != 0 {
		return 0, fmt.Errorf("the nodes ran %d jobs more than were submitted", extra)
	}
	return perSecond(c.burst, time.Since(began)), nil
}

func (c *cluster) sendSingly(ctx context.Context) error {
	var sent atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for user := range submitters {
		group.Go(func() (err error) {
			job := single(user, c.instant(user))
			for err == nil && sent.Add(1) <= int64(c.burst) {
				job.Spec = c.instant(user).Spec
				_, err = c.clients[user].Submit(ctx, job)
			}
			return err
		})
	}
	return group.Wait()
}
