package main

import (
	"context"
	"fmt"
	"time"

	"gangway/proto"
)

// restart kills the controller of a full cluster, and also gives the cost of each node.
func restart(ctx context.Context, o *options, r *report) error {
	r.head(fmt.Sprintf("%s nodes of 8 GPUs", count(o.nodes)), "Figure")
	began := time.Now()
	return withCluster(ctx, o, o.nodes, func(c *cluster) error {
		r.add("All have joined", time.Since(began))
		if err := c.fill(ctx); err != nil {
			return err
		}
		if err := c.enqueue(ctx, 2*o.nodes); err != nil {
			return err
		}
		if err := c.profiled(ctx, "idle", func() error { return c.watchIdle(ctx, r) }); err != nil {
			return err
		}
		before, err := c.list(ctx, proto.JobFilter{})
		if err != nil {
			return err
		}
		back, err := c.crash(ctx, "reconnect")
		if err != nil {
			return err
		}
		r.add("After kill -9 and a start: the API answers", back.answered)
		r.add("Every node is back", back.linked)
		r.add("The controller's CPU until then", back.cpu)
		r.add("Its peak RSS", back.peak)
		return c.checkSurvival(ctx, r, before)
	})
}

// watchIdle measures a controller whose nodes only keep in touch and send readings.
func (c *cluster) watchIdle(ctx context.Context, r *report) error {
	before, traffic, began := c.ctl.usage(), c.fleet.Traffic(), time.Now()
	if err := pause(ctx, c.watch); err != nil {
		return err
	}
	after, since, took := c.ctl.usage(), c.fleet.Traffic(), time.Since(began).Seconds()
	m, err := c.ctl.metrics(ctx)
	each := func(before, after uint64) float64 { return float64(after-before) / took / float64(c.nodes) }
	r.add("While nothing changes: the controller's CPU", fmt.Sprintf("%.0f%% of a core", 100*(after.cpu-before.cpu).Seconds()/took))
	r.add("Its RSS", after.rss)
	r.add("Its goroutines", count(m["go_goroutines"]))
	r.add("Each second, from a node", fmt.Sprintf("%.2f packets, %.0f B", each(traffic.PacketsUp, since.PacketsUp), each(traffic.BytesUp, since.BytesUp)))
	r.add("Each second, to a node", fmt.Sprintf("%.2f packets, %.0f B", each(traffic.PacketsDown, since.PacketsDown), each(traffic.BytesDown, since.BytesDown)))
	return err
}

// checkSurvival compares the queue with what it was, and reads the nodes' events since the cluster began.
func (c *cluster) checkSurvival(ctx context.Context, r *report, before []*proto.Job) error {
	// A job that starts shows that the controller has dealt with the hellos, and marks the end of the events.
	last := c.work.job(0, 1, 0)
	if _, err := c.launch(ctx, last.Spec.Name, 1, func() error { return c.send(ctx, 0, last) }); err != nil {
		return err
	}
	after, err := c.list(ctx, proto.JobFilter{})
	if err != nil {
		return err
	}
	now := map[proto.JobID]*proto.Job{}
	for _, j := range after {
		now[j.ID] = j
	}
	running, harmed, down := 0, 0, 0
	for _, was := range before {
		if was.State == proto.Running {
			running++
		}
		if is := now[was.ID]; is == nil || is.State != was.State || len(is.Attempts) != len(was.Attempts) {
			harmed++
		}
	}
	for e, err := range c.admin.Watch(ctx, 0, proto.EventFilter{Types: []proto.EventType{proto.NodeWentDown, proto.EventStarted.Type()}}) {
		if err != nil {
			return err
		}
		if e.Type == proto.NodeWentDown {
			down++
		} else if e.Job != nil && e.Job.Name == last.Spec.Name {
			break
		}
	}
	r.add(fmt.Sprintf("Lost or restarted, of %s running and %s pending jobs", count(running), count(len(before)-running)), harmed)
	r.goal("none", harmed == 0)
	r.add("Attempts that the nodes were told to stop", c.fleet.Ends.Load())
	r.goal("none", c.fleet.Ends.Load() == 0)
	r.add("Nodes marked down", down)
	r.goal("none", down == 0)
	return nil
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err()
}
