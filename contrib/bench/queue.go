package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/proto"
)

// longQueue fills the queue behind a job that has every node, lists it, and
// then weighs the controller. Gangway's batches come last, on top of that queue.
func (z sizes) longQueue(ctx context.Context, c *cluster) ([][]float64, error) {
	if _, err := c.run(ctx, c.submit, "--nodes="+nodes, "--exclusive", noOutput, blockScript); err != nil {
		return nil, err
	}
	if _, err := c.awaitTrace(ctx, 1); err != nil {
		return nil, err
	}
	fill := z.submitSingly
	if c.api == nil {
		fill = z.submitByCommand
	}
	singly, err := fill(ctx, c)
	if err != nil {
		return nil, err
	}
	listings := make([]float64, z.samples)
	for i := range listings {
		if listings[i], err = z.listing(ctx, c); err != nil {
			return nil, err
		}
	}
	memory, err := c.residentMB()
	batched := singly // Slurm has no batches
	if err == nil && c.api != nil {
		batched, err = z.submitInBatches(ctx, c)
	}
	return [][]float64{{singly}, {batched}, listings, {memory}}, err
}

// submitByCommand returns the rate of the fastest tenth, so that neither the
// queue's length nor a slow spell in a long turn counts against Slurm.
func (z sizes) submitByCommand(ctx context.Context, c *cluster) (best float64, err error) {
	for tenth := range 10 {
		count := (z.pending + tenth) / 10
		rate, err := rateOf(count, func() error { return c.runMany(ctx, count, z.clients, c.submit, noOutput, tallyScript) })
		if err != nil {
			return 0, err
		}
		best = max(best, rate)
	}
	return best, nil
}

// submitSingly sends the script and the environment with each job, as sbatch does.
func (z sizes) submitSingly(ctx context.Context, c *cluster) (float64, error) {
	job := proto.Submission{Spec: c.spec(), Script: tally, Env: c.env}
	return rateOf(z.pending, func() error {
		return inParallel(ctx, z.pending, z.clients, func(ctx context.Context, _ int) error {
			_, err := c.api.Submit(ctx, job)
			return err
		})
	})
}

func (z sizes) submitInBatches(ctx context.Context, c *cluster) (float64, error) {
	batches := slices.Collect(slices.Chunk(slices.Repeat([]proto.Submission{{Spec: c.spec()}}, z.pending), proto.MaxBatch))
	return rateOf(z.pending, func() error {
		return inParallel(ctx, len(batches), z.clients, func(ctx context.Context, i int) error {
			results, err := c.api.SubmitBatch(ctx, proto.BatchSubmission{Script: tally, Env: c.env, Jobs: batches[i]})
			for _, result := range results {
				if result.Error != nil {
					return result.Error
				}
			}
			return err
		})
	})
}

// spec is the job that the submit command makes of the tally script.
func (c *cluster) spec() proto.JobSpec {
	return proto.JobSpec{
		Kind: proto.ScriptJob, Name: filepath.Base(tallyScript), ScriptPath: filepath.Join(c.work, tallyScript),
		WorkDir: c.work, SubmitDir: c.work, Stdout: os.DevNull,
	}
}

// listing times the queue command, with its default columns, into a pipe.
func (z sizes) listing(ctx context.Context, c *cluster) (float64, error) {
	start := time.Now()
	out, err := c.run(ctx, c.queue)
	took := time.Since(start)
	if listed := strings.Count(out, "\n") - 1; err == nil && listed != z.pending { // less the header and the running job
		err = fmt.Errorf("the queue has %d pending jobs, not %d", listed, z.pending)
	}
	return millis(took), err
}

// residentMB is the controller's resident set, with its program and mapped files.
func (c *cluster) residentMB() (float64, error) {
	pid, err := os.ReadFile(c.pidFile)
	if err != nil {
		return 0, err
	}
	statm, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/statm")
	if err != nil {
		return 0, err
	}
	var size, resident int
	_, err = fmt.Sscan(string(statm), &size, &resident)
	return float64(resident*os.Getpagesize()) / 1e6, err
}
