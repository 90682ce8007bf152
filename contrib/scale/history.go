package main

import (
	"context"
	"fmt"
	"time"

	"gangway/proto"
)

// moreHistory times gacct, while others' jobs make the history ten times as long.
// All jobs end on one day, so only the user sets that user's day apart.
func moreHistory(ctx context.Context, o *options, r *report) error {
	const most = 1.5
	own, reader := min(100, o.history/20), o.users
	r.head("`gacct`, median", fmt.Sprintf("%s ended jobs", count(o.history/10)), count(o.history).String(), "Ratio")
	return withCluster(ctx, o, o.fewNodes(), func(c *cluster) error {
		if err := c.enrol(ctx, reader+1); err != nil {
			return err
		}
		for range own {
			if err := c.send(ctx, reader, c.instant(reader)); err != nil {
				return err
			}
		}
		var job, day [2]time.Duration
		ended := own
		for i, history := range []int{o.history / 10, o.history} {
			if err := c.runUntil(ctx, &ended, history); err != nil {
				return err
			}
			err := c.profiled(ctx, fmt.Sprint("history-", history), func() (err error) {
				if job[i], err = c.timed(ctx, 10*o.samples, 1, "gacct", "--noheader", "--jobs=1"); err == nil {
					day[i], err = c.timed(ctx, 2*o.samples, own, "gacct", "--noheader", "--user", string(userName(reader)), "--starttime=now-1days")
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		compare(r, "One job", job[0], job[1], most)
		compare(r, fmt.Sprintf("One user's day of %d jobs", own), day[0], day[1], most)
		return nil
	})
}

// runUntil runs jobs until so many have ended. They come as arrays, which is quickest.
func (c *cluster) runUntil(ctx context.Context, ended *int, goal int) error {
	for user := 0; *ended < goal; user = (user + 1) % c.users {
		tasks := min(goal-*ended, max(1, c.history/c.users))
		if err := c.sendArray(ctx, user, c.instant(user), tasks); err != nil {
			return err
		}
		*ended += tasks
	}
	return c.awaitEmpty(ctx, goal)
}

func (c *cluster) sendArray(ctx context.Context, user int, job proto.Submission, tasks int) (err error) {
	if job.Spec.Array.Indices, err = proto.ParseIndexSet(fmt.Sprintf("1-%d", tasks)); err != nil {
		return err
	}
	return c.send(ctx, user, job)
}
