package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"time"
)

// submitToStart runs from before the submit command starts to the script's first line.
func submitToStart(ctx context.Context, c *cluster) (float64, error) {
	// Slurm schedules on a one-second tick, and samples must not fall in step with it.
	time.Sleep(rand.N(time.Second))
	start := time.Now()
	if _, err := c.run(ctx, c.submit, noOutput, stampScript); err != nil {
		return 0, err
	}
	stamp, err := c.takeTrace(ctx, stampLength)
	if err != nil {
		return 0, err
	}
	return untilLatest(start, stamp)
}

// replaceGang runs from before a rank is killed to the first line of the last
// rank of the job's next attempt.
func replaceGang(ctx context.Context, c *cluster) (float64, error) {
	args := append([]string{noOutput, fmt.Sprint("--nodes=", gangSize)}, c.retry...)
	if _, err := c.run(ctx, c.submit, append(args, gangScript, c.launch)...); err != nil {
		return 0, err
	}
	pids, err := c.awaitTrace(ctx, gangSize*stampLength)
	if err != nil {
		return 0, err
	}
	var victim int
	if _, err := fmt.Sscan(pids, &victim); err != nil {
		return 0, fmt.Errorf("%q has no process id: %w", pids, err)
	}
	time.Sleep(settle)
	start := time.Now()
	if err := syscall.Kill(victim, syscall.SIGKILL); err != nil {
		return 0, err
	}
	trace, err := c.takeTrace(ctx, 2*gangSize*stampLength)
	if err != nil {
		return 0, err
	}
	return untilLatest(start, trace[len(pids):])
}

// settle keeps the tail of a gang's launch out of the time of its replacement.
const settle = 100 * time.Millisecond

// untilLatest returns the milliseconds from start to the latest of the time stamps.
func untilLatest(start time.Time, stamps string) (float64, error) {
	var latest time.Duration
	for stamp := range strings.Lines(stamps) {
		var seconds, micros int64
		var decimalMark rune
		if _, err := fmt.Sscanf(stamp, "%d%c%d", &seconds, &decimalMark, &micros); err != nil {
			return 0, fmt.Errorf("%q is not a time stamp: %w", stamp, err)
		}
		latest = max(latest, time.Unix(seconds, micros*1000).Sub(start))
	}
	return millis(latest), nil
}

// submitCommand holds the job, so that its launch does not compete with the command's exit.
func submitCommand(ctx context.Context, c *cluster) (float64, error) {
	start := time.Now()
	job, err := c.run(ctx, c.submit, "--parsable", "--hold", noOutput, tallyScript)
	took := time.Since(start)
	if err == nil {
		_, err = c.run(ctx, c.cancel, job)
	}
	return millis(took), err
}

func launchCommand(ctx context.Context, c *cluster) (float64, error) {
	start := time.Now()
	_, err := c.run(ctx, c.launch, "true")
	return millis(time.Since(start)), err
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
