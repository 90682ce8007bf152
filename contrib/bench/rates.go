package main

import (
	"context"
	"fmt"
	"time"
)

func (z sizes) array(ctx context.Context, c *cluster) (float64, error) {
	return c.endToEnd(ctx, z.tasks, func() error {
		_, err := c.run(ctx, c.submit, fmt.Sprintf("--array=1-%d", z.tasks), noOutput, tallyScript)
		return err
	})
}

func (z sizes) separateJobs(ctx context.Context, c *cluster) (float64, error) {
	return c.endToEnd(ctx, z.jobs, func() error { return c.runMany(ctx, z.jobs, z.clients, c.submit, noOutput, tallyScript) })
}

// bareLaunches runs the jobs' script with no scheduler, which is the limit for any.
func (z sizes) bareLaunches(ctx context.Context, c *cluster) (float64, error) {
	rate, err := rateOf(z.jobs, func() error { return c.runMany(ctx, z.jobs, z.clients, tallyScript) })
	if err == nil {
		_, err = c.takeTrace(ctx, z.jobs)
	}
	return rate, err
}

// endToEnd is jobs a second, from before the first is submitted until the queue is empty.
func (c *cluster) endToEnd(ctx context.Context, jobs int, submit func() error) (float64, error) {
	return rateOf(jobs, func() error {
		if err := submit(); err != nil {
			return err
		}
		_, err := c.takeTrace(ctx, jobs)
		return err
	})
}

func rateOf(count int, do func() error) (float64, error) {
	start := time.Now()
	err := do()
	return float64(count) / time.Since(start).Seconds(), err
}
