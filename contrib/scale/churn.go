package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"gangway/contrib/internal/fleet"
	"gangway/proto"
)

// chore is something that is done over and over during a soak.
type chore struct {
	every time.Duration
	do    func(context.Context) error
}

const churnUsers = 50

func (c *cluster) chores() []chore {
	run := func(name string, args ...string) func(context.Context) error {
		return func(ctx context.Context) error { _, err := c.command(ctx, name, args...); return err }
	}
	onReal := []string{"--partition=real", "--time=1", "--output=/dev/null"}
	return []chore{
		{50 * time.Millisecond, c.submitSome},
		{time.Second, c.cancelSome},
		{3 * time.Second, c.upsetNode},
		{2 * time.Second, run("gq")},
		{5 * time.Second, run("ginfo", "-N")},
		{10 * time.Second, run("gacct", "--user", string(userName(0)), "--starttime=now-1minutes")},
		{10 * time.Second, run("gshare")},
		{5 * time.Second, c.followEvents()},
		{time.Second, run("gsub", append(onReal, "--wrap", "true")...)},
		{3 * time.Second, run("gsub", append(onReal, "--gpus=1", "--retries=1", "--wrap", "exit 3")...)},
		{5 * time.Second, run("gsub", append(onReal, "--nodes=2", "--wrap", "grun hostname")...)},
		{5 * time.Second, run("grun", "--partition=real", "--time=1", "--nodes=2", "hostname")},
	}
}

// submitSome sends one job, gang or array, unless the queue is long enough.
func (c *cluster) submitSome(ctx context.Context) error {
	if c.crowded.Load() {
		return nil
	}
	user := rand.N(len(c.clients))
	job, length := c.work.mixed(user), rand.N(4*time.Second)
	job.Spec.Comment = fleet.Plays(length, 0)
	switch rand.N(20) {
	case 0:
		job = c.instant(user)
		return c.sendArray(ctx, user, job, 20)
	case 1:
		job.Spec.Comment = fleet.Plays(length, 1)
	case 2:
		job.Spec.Comment, job.Spec.Recovery.Retries = fleet.Plays(length, 1), 1
	case 3:
		job.Hold = true // until it is cancelled
	}
	return c.send(ctx, user, job)
}

// cancelSome cancels all of one user's jobs, and looks at how long the queue is.
func (c *cluster) cancelSome(ctx context.Context) error {
	user := rand.N(len(c.clients))
	if _, err := c.clients[user].Act(ctx, proto.Action{Verb: proto.Cancel, Jobs: proto.JobFilter{Users: []proto.UserName{userName(user)}}}); err != nil {
		return err
	}
	pending, err := c.list(ctx, proto.JobFilter{States: []proto.JobState{proto.Pending}})
	c.crowded.Store(len(pending) > 500)
	return err
}

// upsetNode restarts a node's daemon, reboots the node, or has it removed and join again.
func (c *cluster) upsetNode(ctx context.Context) error {
	nodes := c.fleet.Nodes()
	n := nodes[rand.N(len(nodes))]
	defer n.Start()
	change := func(verb proto.NodeVerb) error {
		return c.admin.ChangeNodes(ctx, proto.NodeChange{Nodes: []proto.NodeName{n.Name()}, Verb: verb, Reason: "churn"})
	}
	switch rand.N(3) {
	case 0:
		n.Stop()
	case 1:
		n.Reboot()
	default:
		n.Reboot()
		var err error
		if err = change(proto.DownNode); err == nil {
			// It keeps its jobs until the controller has seen its link end.
			err = c.await(ctx, fmt.Sprintf("%s is deleted", n.Name()), func() bool { return change(proto.DeleteNode) == nil })
		}
		if proto.CodeOf(err) != proto.NotFound { // it has not joined since the last time
			return err
		}
	}
	return nil
}

// followEvents returns a chore that reads the stream for a moment, from where it last broke off.
func (c *cluster) followEvents() func(context.Context) error {
	var at proto.Cursor
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, min(time.Second, c.soak/10))
		defer cancel()
		for e, err := range c.admin.Watch(ctx, at, proto.EventFilter{}) {
			if ctx.Err() != nil {
				break
			} else if err != nil {
				return err
			}
			at = e.Cursor
		}
		return nil
	}
}
