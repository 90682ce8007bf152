package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"gangway/proto"
)

// soak keeps a cluster busy in every way, with two real gnoded among the played
// nodes. The first third is a warm-up, and the last must be like the second.
func soak(ctx context.Context, o *options, r *report) error {
	r.head(fmt.Sprintf("Medians, in %s", o.soak), "Second third", "Last third", "Ratio")
	return withCluster(ctx, o, o.fewNodes(), func(c *cluster) error {
		if err := c.enrol(ctx, min(o.users, churnUsers)); err != nil {
			return err
		}
		node, err := c.addRealNodes(ctx)
		defer c.stopRealNodes(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		churning, stop := context.WithCancel(ctx)
		group, churning := errgroup.WithContext(churning)
		for _, chore := range c.chores() {
			group.Go(func() error { return chore.repeat(ctx, churning) })
		}
		ctl, noded, err := c.sampleVitals(churning, node)
		stop()
		if err := cmp.Or(group.Wait(), err); err != nil {
			return err
		}
		judge(r, "gctld", ctl)
		judge(r, "gnoded", noded)
		r.add("Attempts on the played nodes, in all", "", count(c.fleet.Runs.Load()))
		return nil
	})
}

// repeat lets the chore finish its turn when until ends.
func (c chore) repeat(ctx, until context.Context) (err error) {
	for err == nil && until.Err() == nil {
		err = c.do(ctx)
		_ = pause(until, c.every)
	}
	return err
}

func (c *cluster) addRealNodes(ctx context.Context) (d *daemon, err error) {
	for i := 0; i < 2 && err == nil; i++ {
		d, err = c.addDaemon("gnoded", "--controller", c.fleet.Controllers, "--join", c.fleet.Token.Text(), "--name", fmt.Sprint("real", i),
			"--partitions=real", "--sim-gpus=2", "--on-stop=leave", "--leave-within=0")
	}
	if err != nil {
		return nil, err
	}
	return d, c.await(ctx, "the real nodes have joined", func() bool {
		nodes, _ := c.admin.Nodes(ctx)
		return len(nodes) == c.work.nodes+2
	})
}

// stopRealNodes lets them end their jobs and supervisors, which a kill would leave behind.
func (c *cluster) stopRealNodes(ctx context.Context) {
	_, _ = c.admin.WithPatience(0).Act(ctx, proto.Action{Verb: proto.Cancel, Jobs: proto.JobFilter{Partitions: []proto.PartitionName{"real"}}})
	for _, d := range c.daemons[1:] {
		d.stop(syscall.SIGTERM)
	}
	c.daemons = c.daemons[:1]
}

// vitals are one sample of a daemon.
type vitals struct {
	usage
	// goal is the size of heap at which it next collects, which follows what was live at the last collection.
	goal size
	// descriptors leaves out the store's tables, whose number follows the history on disk.
	goroutines, descriptors, tables count
}

func (d *daemon) vitals(ctx context.Context) (vitals, error) {
	m, err := d.metrics(ctx)
	v := vitals{usage: d.usage(), goal: size(m["go_memstats_next_gc_bytes"]), goroutines: count(m["go_goroutines"])}
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", d.process.Pid)) // the pattern is sound
	for _, descriptor := range open {
		if file, _ := os.Readlink(descriptor); filepath.Ext(file) == ".sst" {
			v.tables++
		} else {
			v.descriptors++
		}
	}
	return v, err
}

// sampleVitals also logs each sample, to show a trend early.
func (c *cluster) sampleVitals(ctx context.Context, node *daemon) (ctl, noded []vitals, err error) {
	samples := 18 * c.samples
	for i := 1; i <= samples; i++ {
		if err := pause(ctx, c.soak/time.Duration(samples)); err != nil {
			return nil, nil, err
		}
		a, errA := c.ctl.vitals(ctx)
		b, errB := node.vitals(ctx)
		if err := cmp.Or(errA, errB); err != nil {
			return nil, nil, err
		}
		ctl, noded = append(ctl, a), append(noded, b)
		if c.soak >= time.Minute {
			fmt.Fprintf(os.Stderr, "%d of %d: gctld %s; gnoded %s\n", i, samples, a, b)
		}
		if i%(samples/3) == 0 {
			if err := c.profiled(ctx, fmt.Sprint("soak-", 3*i/samples), func() error { return nil }); err != nil {
				return nil, nil, err
			}
		}
	}
	return ctl, noded, nil
}

func (v vitals) String() string {
	return fmt.Sprintf("RSS %s (%s not files), heap goal %s, %s goroutines, %s descriptors, CPU %s", v.rss, v.own, v.goal, v.goroutines, v.descriptors, span(v.cpu))
}

func judge(r *report, program string, samples []vitals) {
	flat(r, program+": RSS, less mapped files", samples, func(v vitals) size { return v.own }, 4e6)
	flat(r, program+": the collector's goal for the heap", samples, func(v vitals) size { return v.goal }, 2e6)
	flat(r, program+": goroutines", samples, func(v vitals) count { return v.goroutines }, 10)
	flat(r, program+": descriptors", samples, func(v vitals) count { return v.descriptors }, 5)
	second, last := thirds(samples, func(v vitals) size { return v.rss })
	compare(r, program+": RSS", second, last, 0)
	if second, last := thirds(samples, func(v vitals) count { return v.tables }); last > 0 {
		compare(r, program+": descriptors of the store's tables", second, last, 0)
	}
}

// flat allows a rise of a tenth or, since small figures are coarse, of slack.
func flat[T size | count](r *report, name string, samples []vitals, figure func(vitals) T, slack T) {
	second, last := thirds(samples, figure)
	compare(r, name, second, last, 0)
	r.goal(fmt.Sprintf("up by at most 10%% or %v", slack), last-second <= max(slack, second/10))
}

func thirds[T size | count](samples []vitals, figure func(vitals) T) (second, last T) {
	var figures []T
	for _, v := range samples {
		figures = append(figures, figure(v))
	}
	third := len(figures) / 3
	return median(figures[third : 2*third]), median(figures[2*third:])
}
