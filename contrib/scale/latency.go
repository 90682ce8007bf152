package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"gangway/contrib/internal/fleet"
	"gangway/proto"
)

// pollers is how many run gq, each with a second's pause as under watch.
const pollers = 4

// latency times small jobs that fit beside those which hold every GPU.
func latency(ctx context.Context, o *options, r *report) error {
	nodes := o.nodes / 5
	r.head(fmt.Sprintf("Submission to the node's order, on %s full nodes", count(nodes)), "Empty queue", fmt.Sprintf("%s pending", count(o.pending)), "Ratio")
	return withCluster(ctx, o, nodes, func(c *cluster) error {
		if err := c.fill(ctx); err != nil {
			return err
		}
		empty, err := c.probe(ctx, "latency-empty", 0)
		if err != nil {
			return err
		}
		if err := c.enqueue(ctx, o.pending); err != nil {
			return err
		}
		deep, err := c.probe(ctx, "latency-deep", 0)
		if err != nil {
			return err
		}
		deep.report(r, "", empty)
		polled, err := c.probeWhilePolled(ctx)
		if err == nil {
			polled.report(r, fmt.Sprintf(", while %d poll `gq`", pollers), empty)
		}
		return err
	})
}

// starts are the times of jobs from gsub, and of those from a client that is connected already.
type starts struct{ gsub, api []time.Duration }

func (s starts) report(r *report, when string, base starts) {
	compare(r, "`gsub`, median"+when, median(base.gsub), median(s.gsub), 2)
	compare(r, "`gsub`, 90th percentile"+when, quantile(base.gsub, 0.9), quantile(s.gsub, 0.9), 0)
	compare(r, "API, median"+when, median(base.api), median(s.api), 0)
	compare(r, "API, 90th percentile"+when, quantile(base.api, 0.9), quantile(s.api, 0.9), 0)
}

// probe starts one job after another, at random moments, for at least so long.
func (c *cluster) probe(ctx context.Context, profile string, least time.Duration) (s starts, err error) {
	err = c.profiled(ctx, profile, func() error {
		for began := time.Now(); len(s.api) < 10*c.samples || time.Since(began) < least; {
			job := c.work.job(0, 1, 0)
			job.Spec.TimeLimit, job.Spec.Comment = proto.Minute, fleet.Plays(0, 0)
			name := job.Spec.Name + "-gsub"
			viaGsub, err := c.probeOnce(ctx, name, func() error {
				_, err := c.command(ctx, "gsub", "--job-name", name, "--time=1", "--comment", job.Spec.Comment, "--wrap", "true")
				return err
			})
			if err != nil {
				return err
			}
			viaAPI, err := c.probeOnce(ctx, job.Spec.Name, func() error {
				_, err := c.admin.Submit(ctx, single(0, job))
				return err
			})
			if err != nil {
				return err
			}
			s.gsub, s.api = append(s.gsub, viaGsub), append(s.api, viaAPI)
		}
		return nil
	})
	return s, err
}

func (c *cluster) probeOnce(ctx context.Context, name string, submit func() error) (time.Duration, error) {
	time.Sleep(rand.N(c.watch / 200))
	return c.launch(ctx, name, 1, submit)
}

func (c *cluster) probeWhilePolled(ctx context.Context) (s starts, err error) {
	polling, stop := context.WithCancel(ctx)
	var group errgroup.Group
	for i := range pollers {
		group.Go(func() error {
			for wait := time.Duration(i) * time.Second / pollers; pause(polling, wait) == nil; wait = time.Second {
				if _, err := c.timed(ctx, 1, c.pending, "gq"); err != nil {
					return err
				}
			}
			return nil
		})
	}
	s, err = c.probe(ctx, "latency-polled", c.watch)
	stop()
	return s, cmp.Or(err, group.Wait())
}
