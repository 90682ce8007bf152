package main

import (
	"context"
	"fmt"
	"time"

	"gangway/proto"
)

// deepQueue fills the queue of a busy cluster with separate jobs.
func deepQueue(ctx context.Context, o *options, r *report) error {
	const most size = 2e9
	r.head(fmt.Sprintf("%s pending jobs of %s users", count(o.jobs), count(o.users)), "Figure")
	return withCluster(ctx, o, o.fewNodes(), func(c *cluster) error {
		if err := c.fill(ctx); err != nil {
			return err
		}
		empty := c.ctl.usage()
		var full usage
		err := c.profiled(ctx, "queue", func() error {
			began := time.Now()
			err := c.enqueue(ctx, o.jobs)
			full = c.ctl.usage()
			r.add("Submitted in batches", fmt.Sprintf("%s a second", perSecond(o.jobs, time.Since(began))))
			return err
		})
		if err != nil {
			return err
		}
		r.add("The controller's CPU for each", (full.cpu-empty.cpu)/time.Duration(o.jobs))
		r.add("Its RSS", full.rss)
		r.goal("at most 2 GB", full.rss <= most)
		r.add("Of that, not mapped files", full.own)
		r.add("Its peak RSS", full.peak)
		r.goal("at most 2 GB", full.peak <= most)

		back, err := c.crash(ctx, "queue-restarted")
		if err != nil {
			return err
		}
		r.add("After kill -9 and a start: the API answers", back.answered)
		began := time.Now()
		if _, err := c.timed(ctx, 1, o.jobs, "gq", "--noheader", "--states", string(proto.Pending)); err != nil {
			return err
		}
		r.add("`gq` then lists them all", time.Since(began))
		peak := c.ctl.usage().peak
		r.add("Peak RSS of the restart and the listing", peak)
		r.goal("at most 2 GB", peak <= most)
		return nil
	})
}

func perSecond(n int, took time.Duration) count { return count(float64(n) / took.Seconds()) }
