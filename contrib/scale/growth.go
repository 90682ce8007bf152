package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gangway/contrib/internal/fleet"
	"gangway/proto"
)

// mostGrowth is what ten times the size may cost.
const mostGrowth = 12

// costs are those of one size of cluster.
type costs struct {
	pass, answered, linked, listing           time.Duration
	rss, passMemory, restartPeak, listingPeak size
}

func moreJobs(ctx context.Context, o *options, r *report) error {
	nodes := o.fewNodes()
	r.head(fmt.Sprintf("On %s full nodes", count(nodes)), fmt.Sprintf("%s pending", count(o.pending/10)), count(o.pending).String(), "Ratio")
	return grow(r, "`gq`", func(tenths int) (costs, error) {
		pending := o.pending * tenths / 10
		return measure(ctx, o, fmt.Sprint("jobs-", pending), nodes, pending, pending, "gq")
	})
}

func moreNodes(ctx context.Context, o *options, r *report) error {
	r.head(fmt.Sprintf("With %s jobs pending", count(o.pending/10)), fmt.Sprintf("%s full nodes", count(o.nodes/10)), count(o.nodes).String(), "Ratio")
	return grow(r, "`ginfo -N`", func(tenths int) (costs, error) {
		nodes := o.nodes * tenths / 10
		return measure(ctx, o, fmt.Sprint("nodes-", nodes), nodes, o.pending/10, nodes, "ginfo", "-N")
	})
}

func grow(r *report, listing string, at func(tenths int) (costs, error)) error {
	small, err := at(1)
	if err != nil {
		return err
	}
	large, err := at(10)
	if err != nil {
		return err
	}
	compare(r, "The controller's RSS", small.rss, large.rss, mostGrowth)
	compare(r, "Scheduling after a job ends", small.pass, large.pass, mostGrowth)
	compare(r, "Memory allocated meanwhile", small.passMemory, large.passMemory, mostGrowth)
	compare(r, listing, small.listing, large.listing, mostGrowth)
	compare(r, "The controller's peak RSS meanwhile", small.listingPeak, large.listingPeak, mostGrowth)
	compare(r, "Restart, until the API answers", small.answered, large.answered, mostGrowth)
	compare(r, "Restart, until every node is back", small.linked, large.linked, mostGrowth)
	compare(r, "Peak RSS of the restart", small.restartPeak, large.restartPeak, mostGrowth)
	return nil
}

// measure makes a full cluster, whose listing is a command that prints so many lines.
func measure(ctx context.Context, o *options, name string, nodes, pending, lines int, listing ...string) (k costs, err error) {
	err = withCluster(ctx, o, nodes, func(c *cluster) error {
		if err := c.fill(ctx); err != nil {
			return err
		}
		if err := c.enqueue(ctx, pending); err != nil {
			return err
		}
		for _, n := range c.fleet.Nodes() { // or a cluster that is quickly made would list fewer readings
			n.Read()
		}
		if err := c.awaitReadings(ctx); err != nil {
			return err
		}
		k.rss = c.ctl.usage().rss
		if err := c.ctl.resetPeak(); err != nil {
			return err
		}
		err := c.profiled(ctx, name+"-listing", func() (err error) {
			k.listing, err = c.timed(ctx, o.samples, lines, listing[0], listing[1:]...)
			return err
		})
		if err != nil {
			return err
		}
		k.listingPeak = c.ctl.usage().peak
		if k.pass, k.passMemory, err = c.passes(ctx, name+"-pass"); err != nil {
			return err
		}
		back, err := c.crash(ctx, name+"-restart")
		k.answered, k.linked, k.restartPeak = back.answered, back.linked, back.peak
		return err
	})
	return k, err
}

func (c *cluster) awaitReadings(ctx context.Context) error {
	return c.await(ctx, "every node has sent readings", func() bool {
		nodes, err := c.admin.Nodes(ctx)
		return err == nil && !slices.ContainsFunc(nodes, func(n proto.Node) bool { return n.Readings == nil })
	})
}

// passes cancels running jobs, one at a time, and returns the mean cost of giving away their room.
func (c *cluster) passes(ctx context.Context, profile string) (time.Duration, size, error) {
	running, err := c.list(ctx, proto.JobFilter{States: []proto.JobState{proto.Running}})
	if err != nil {
		return 0, 0, err
	}
	running = running[max(0, len(running)-10*c.samples):]
	spent, err := c.spend(ctx, profile, func() error {
		for _, j := range running {
			if err := c.cancel(ctx, j.ID); err != nil {
				return err
			}
		}
		return nil
	})
	return spent.scheduling / time.Duration(len(running)), spent.allocated / size(len(running)), err
}

// cancel returns once the job has ended.
func (c *cluster) cancel(ctx context.Context, id proto.JobID) error {
	ref := proto.JobRef{ID: id}
	if _, err := c.admin.Act(ctx, proto.Action{Verb: proto.Cancel, Jobs: proto.JobFilter{Jobs: []proto.JobRef{ref}}}); err != nil {
		return err
	}
	_, err := c.admin.AwaitEnd(ctx, ref)
	return err
}

// spending is what a controller has used.
type spending struct {
	cpu, scheduling time.Duration
	allocated       size
	commits         int
}

// spend returns what the controller uses during f. The memory for one scrape of its metrics is taken off.
func (c *cluster) spend(ctx context.Context, profile string, f func() error) (s spending, err error) {
	var scrapes [3]metrics
	err = c.profiled(ctx, profile, func() (err error) {
		for i := 0; i < 2 && err == nil; i++ {
			scrapes[i], err = c.ctl.metrics(ctx)
		}
		before := c.ctl.usage()
		if err == nil {
			err = f()
		}
		if s.cpu = c.ctl.usage().cpu - before.cpu; err == nil {
			scrapes[2], err = c.ctl.metrics(ctx)
		}
		return err
	})
	rise := func(i int, series string) float64 { return scrapes[i][series] - scrapes[i-1][series] }
	const allocated = "go_memstats_alloc_bytes_total"
	s.scheduling = time.Duration(rise(2, "gangway_schedule_duration_seconds_sum") * float64(time.Second))
	s.allocated, s.commits = size(max(0, rise(2, allocated)-rise(1, allocated))), int(rise(2, "gangway_commit_duration_seconds_count"))
	return s, err
}

// instant returns a job of one GPU that ends as soon as it runs.
func (c *cluster) instant(user int) proto.Submission {
	job := c.work.job(user, 1, 1)
	job.Spec.Comment = fleet.Plays(0, 0)
	return job
}
