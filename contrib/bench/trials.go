package main

import (
	"context"
	"fmt"
	"time"

	"gangway/proto"
)

// sizes are the amounts of work in one turn.
type sizes struct{ samples, tasks, jobs, pending, clients int }

// trial is what a system does in one turn.
type trial struct {
	name string
	rows []row
	// run finds the cluster idle, and returns the samples of each row.
	run      func(context.Context, *cluster) ([][]float64, error)
	entrants entrants
	// profiles are Slurm's. The likeliest winner is first, so that the others
	// can be abandoned soonest.
	profiles []string
	// lostAfter, if set, is when a turn can no longer beat one that took so long.
	lostAfter func(took time.Duration) time.Duration
	// slurmEnv is for slurm-up.sh, whatever the profile.
	slurmEnv []string
}

type entrants int

const (
	everyone entrants = iota
	// slurmOnce gives each profile one turn, and leaves out Gangway with cgroups.
	slurmOnce
	gangwayAlone
)

var (
	// Packed differs from fast only when more jobs can run than there are CPUs.
	plainProfiles = []string{"fast", "default", "tuned"}
	// Tuned fills the CPUs once in many seconds, for a fraction of the others' rate.
	rateProfiles = []string{"packed", "fast", "default"}
	// Under the others each submission reads the whole queue, and so is slower than the last.
	queueProfiles = []string{"deferred"}
)

func (z sizes) trials() []trial {
	gang := z.latency("gang", "A rank's death to the replacement gang", 50, replaceGang)
	// Slurm has no option for retries, and holds a requeued job until its
	// credential has expired. That takes 120 s by default, and 5 s at least.
	gang.slurmEnv = []string{"EXTRA_CONF=RequeueExit=" + gangFailed, "CRED_EXPIRE=5"}
	gang.run = func(ctx context.Context, c *cluster) ([][]float64, error) {
		if c.api == nil {
			return sample(ctx, c, 1, replaceGang)
		}
		return sample(ctx, c, z.samples, replaceGang)
	}
	bare := rate("bare", "The jobs' script with no scheduler", 0, z.bareLaunches)
	bare.entrants = gangwayAlone
	return []trial{
		z.latency("start", "Submit to script start, idle cluster", 30, submitToStart),
		rate("array", fmt.Sprintf("An array of %d tasks", z.tasks), 8, z.array),
		rate("jobs", fmt.Sprintf("%d separate jobs from %d clients", z.jobs, z.clients), 3, z.separateJobs),
		z.latency("submit", "One gsub, sbatch", 1, submitCommand),
		z.latency("run", "One grun true, srun true", 1.5, launchCommand),
		{name: "queue", run: z.longQueue, entrants: slurmOnce, profiles: queueProfiles, rows: []row{
			newRow("API, one job a request; sbatch", perSecond, 0),
			newRow(fmt.Sprintf("API, %d jobs a request; sbatch", min(proto.MaxBatch, z.pending)), perSecond, 20),
			newRow(fmt.Sprintf("gq, squeue of %d pending jobs", z.pending), milliseconds, 2),
			newRow("The controller's memory with them", megabytes, 1),
		}},
		gang,
		bare,
	}
}

// measurement takes one sample from an idle cluster.
type measurement func(context.Context, *cluster) (float64, error)

func (z sizes) latency(name, title string, goal float64, m measurement) trial {
	return trial{
		name: name, rows: []row{newRow(title, milliseconds, goal)}, profiles: plainProfiles,
		run: func(ctx context.Context, c *cluster) ([][]float64, error) { return sample(ctx, c, z.samples, m) },
		// A longer turn may yet have the better median, so there is a margin.
		lostAfter: func(took time.Duration) time.Duration { return took*3/2 + 2*time.Second },
	}
}

func rate(name, title string, goal float64, m measurement) trial {
	return trial{
		name: name, rows: []row{newRow(title, perSecond, goal)}, profiles: rateProfiles,
		run:       func(ctx context.Context, c *cluster) ([][]float64, error) { return sample(ctx, c, 1, m) },
		lostAfter: func(took time.Duration) time.Duration { return took },
	}
}

func sample(ctx context.Context, c *cluster, count int, m measurement) ([][]float64, error) {
	samples := make([]float64, count)
	for i := range samples {
		var err error
		if samples[i], err = m(ctx, c); err == nil {
			err = c.awaitIdle(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return [][]float64{samples}, nil
}
