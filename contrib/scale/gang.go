package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"gangway/proto"
)

// gang launches one job on every node of an idle cluster, and cancels it.
func gang(ctx context.Context, o *options, r *report) error {
	r.head(fmt.Sprintf("A job on %s nodes", count(o.gang)), "Median")
	return withCluster(ctx, o, o.gang, func(c *cluster) error {
		var launches, ends []time.Duration
		before, played := c.fleet.Traffic(), cpuOf(os.Getpid())
		spent, err := c.spend(ctx, "gang", func() error {
			for range o.samples {
				job := single(0, c.work.job(0, o.gang, 8))
				var receipt proto.Receipt
				took, err := c.launch(ctx, job.Spec.Name, o.gang, func() (err error) {
					receipt, err = c.admin.Submit(ctx, job)
					return err
				})
				if err != nil {
					return err
				}
				began := time.Now()
				if err := c.cancel(ctx, receipt.Job); err != nil {
					return err
				}
				launches, ends = append(launches, took), append(ends, time.Since(began))
			}
			return nil
		})
		if err != nil {
			return err
		}
		r.add("From its submission until it runs on all", median(launches))
		r.add("From its cancellation until it has ended", median(ends))
		r.add("For both: the controller's CPU (mean)", spent.cpu/time.Duration(o.samples))
		r.add("The played nodes' CPU, which real ones would spend side by side (mean)", (cpuOf(os.Getpid())-played)/time.Duration(o.samples))
		r.add("Commits (mean)", count(spent.commits/o.samples))
		r.add("Sent to each node (mean)", size(c.fleet.Traffic().BytesDown-before.BytesDown)/size(o.samples*o.gang))
		return nil
	})
}
