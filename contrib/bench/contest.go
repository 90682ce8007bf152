package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// contest gives the systems their turns at the trials.
type contest struct {
	trials []trial
	// confined is Gangway with cgroups, or nil.
	gangway, confined *system
	// slurm has one system for each profile.
	slurm    []*system
	progress io.Writer
}

// round keeps the systems' turns at a trial close in time, and swaps who goes
// first, so that a drift in the machine's load falls on all alike.
func (c *contest) round(ctx context.Context, repeat int) error {
	for _, t := range c.trials {
		sides := []func() error{
			func() error { return c.gangwayTurns(ctx, t) },
			func() error { return c.slurmTurns(ctx, t, repeat) },
		}
		if repeat%2 == 1 {
			slices.Reverse(sides)
		}
		for _, side := range sides {
			if err := side(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *contest) gangwayTurns(ctx context.Context, t trial) error {
	_, err := c.turn(ctx, t, c.gangway, patience)
	if err == nil && c.confined != nil && t.entrants == everyone {
		_, err = c.turn(ctx, t, c.confined, patience)
	}
	return err
}

// slurmTurns tries each of the trial's profiles once, and then repeats the best.
func (c *contest) slurmTurns(ctx context.Context, t trial, repeat int) error {
	if len(c.slurm) == 0 || t.entrants == gangwayAlone || repeat > 0 && t.entrants == slurmOnce {
		return nil
	}
	if repeat > 0 {
		_, err := c.turn(ctx, t, t.rows[0].best(c.slurm), patience)
		return err
	}
	limit := patience
	for _, profile := range t.profiles {
		s := c.slurm[slices.IndexFunc(c.slurm, func(s *system) bool { return s.profile == profile })]
		took, err := c.turn(ctx, t, s, limit)
		switch {
		case errors.Is(err, errTooSlow) && limit < patience:
			fmt.Fprintf(c.progress, "  %s: %s has lost after %s\n", t.name, s.name, limit.Round(time.Second))
		case err != nil:
			return err
		case t.lostAfter != nil:
			limit = min(limit, t.lostAfter(took))
		}
	}
	return nil
}

// patience is how long any turn may take.
const patience = 30 * time.Minute

var errTooSlow = errors.New("it took too long")

// turn runs a trial on a new cluster, and adds its samples to the trial's rows.
func (c *contest) turn(ctx context.Context, t trial, s *system, limit time.Duration) (took time.Duration, err error) {
	var samples [][]float64
	err = s.with(ctx, t.slurmEnv, func(cl *cluster) (err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, limit, errTooSlow)
		defer cancel()
		start := time.Now()
		samples, err = t.run(ctx, cl)
		took = time.Since(start)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %s: %w", t.name, s.name, err)
	}
	fmt.Fprintf(c.progress, "  %s: %s", t.name, s.name)
	for i, r := range t.rows {
		r.samples[s] = append(r.samples[s], samples[i]...)
		fmt.Fprintf(c.progress, ", %s", summary(samples[i], r.unit))
	}
	fmt.Fprintln(c.progress)
	return took, nil
}
