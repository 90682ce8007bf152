package sched

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gangway/proto"
)

// checkBays checks that each bay is a heap, and that its classes know their places.
func (c *cluster) checkBays() {
	for index, b := range c.bays {
		for i, s := range b.seats {
			shortest := s.own
			for _, child := range b.seats[min(2*i+1, len(b.seats)):min(2*i+3, len(b.seats))] {
				if shortest = min(shortest, child.shortest); child.compare(&s.standing) < 0 {
					c.t.Fatalf("job %d is seated below job %d", child.id, s.id)
				}
			}
			if b.index != index || s.class.bay != b || int(s.class.place) != i || s.class.head == nil || s.shortest != shortest {
				c.t.Fatalf("seat %d of bay %d is %+v", i, index, s)
			}
		}
	}
}

// lengthen makes any queue count as long, and cuts every pass into slices.
func (c *cluster) lengthen(t *rapid.T) {
	c.bounds = bounds{
		cheapWork: -1, front: rapid.IntRange(1, 9).Draw(t, "front"), shortlist: rapid.IntRange(1, 9).Draw(t, "shortlist"),
		topUpWork: rapid.IntRange(0, 200).Draw(t, "top-up"), sweepWork: rapid.IntRange(1, 400).Draw(t, "sweep"),
	}
}

// couldStart tries every class from scratch, beside the promises that stand.
func (c *cluster) couldStart() *entry {
	p := c.begin(c.now, math.MaxInt)
	defer p.forget()
	p.standUp(p.now)
	for _, class := range c.queue.classes {
		if p.obstacle(class) == nil && p.startNow(class, nil) != nil {
			return class.head
		}
	}
	return nil
}

// Passes over a long queue look at little of it. Yet whatever has happened, they
// leave no job waiting that a look at each would start, and all that they start
// and preempt passes the cluster's checks.
func TestTopUpsMissNothing(t *testing.T) {
	toppedUp := 0
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		c.lengthen(t)
		if rapid.Bool().Draw(t, "policy") {
			c.setPolicy(drawPolicy(t, true))
			c.setPolicy("backfill.enabled=true")
		}
		kinds := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Job { return drawParty(t, 0) }), 1, 8).Draw(t, "kinds")
		for id := range proto.JobID(60) {
			switch some := proto.JobID(rapid.IntRange(1, int(id)+1).Draw(t, "job")); oneOf(t, "submit", "submit", "submit", "submit", "end", "end", "release", "wait", "node", "ask") {
			case "submit":
				j := rapid.SampledFrom(kinds).Draw(t, "kind")
				j.ID, j.Rank, j.Spec = id+1, id+1, new(*j.Spec)
				j.Avoid = nil // only the sweep forgives nodes
				if j.Spec.TimeMin == 0 {
					j.Spec.TimeLimit = proto.Duration(rapid.IntRange(1, 9).Draw(t, "minutes")) * proto.Minute
				}
				c.submit(j)
			case "end":
				c.finish(some)
			case "release":
				c.release(some)
			case "wait":
				c.advance(min(c.nextEnd(), c.now.Add(proto.Duration(some)*5*proto.Second)))
			case "node":
				c.setNode(proto.NodeName(oneOf(t, "n1", "n2")), oneOf(t, "", "", "drained", "occupied=0"))
			case "ask":
				c.Explain(c.now, some)
			}
			reviews := c.mayReview(c.now)
			if started := c.settle(rapid.IntRange(1, 4).Draw(t, "batch")); !reviews {
				toppedUp += len(started)
			}
			if e := c.couldStart(); e != nil {
				t.Fatalf("job %d could start, and waits: %+v", e.id, c.why(e.id))
			}
		}
	})
	if toppedUp < 500 {
		t.Errorf("top-ups started only %d jobs", toppedUp)
	}
}

// Given the time for its reviews, a long queue starts the jobs that a short one
// does, at the same moments. They are gangs of like nodes, so that it does not
// matter which nodes they get, and their order does not drift.
func TestALongQueueIsServedAsAShortOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := slices.Repeat([]string{""}, rapid.IntRange(2, 8).Draw(t, "nodes"))
		long, short := clusterOf(t, nodes), clusterOf(t, nodes)
		long.lengthen(t)
		long.bounds.topUpWork = math.MaxInt32 // one that is cut short lets fresh jobs go first
		// With backfill, what a limit has let go waits for the top-up, and so for the jobs in front.
		policy := "backfill.reservations=1\nbackfill.enabled=" + oneOf(t, "true", "true", "false", "false\nper_user.jobs=1", "false\nper_user.jobs=2")
		long.setPolicy(policy)
		short.setPolicy(policy)
		for id := proto.JobID(1); id <= 30 || short.nextEnd() != proto.Never; id++ {
			event := func(c *cluster) { c.advance(c.nextEnd()) }
			if id <= 30 && (short.nextEnd() == proto.Never || oneOf(t, "submit", "submit", "wait") == "submit") {
				j := parseJob(id, fmt.Sprintf("--exclusive -N%d -t%d --nice=%d --user=%s",
					rapid.IntRange(1, len(nodes)).Draw(t, "nodes"), rapid.IntRange(1, 9).Draw(t, "minutes"), rapid.IntRange(0, 2).Draw(t, "nice"), oneOf(t, "alice", "alice", "bob")))
				event = func(c *cluster) { c.submit(j) }
			}
			starts := func(c *cluster) (ids []proto.JobID) {
				event(c)
				c.pace.due = 0
				for _, r := range c.settle(99) {
					ids = append(ids, r.id)
				}
				return slices.Sorted(slices.Values(ids))
			}
			if got, want := starts(long), starts(short); !slices.Equal(got, want) {
				t.Fatalf("it started %v; want %v", got, want)
			}
		}
	})
}

// Nothing happens when a period turns or a reservation opens or closes, so a pass must be due then.
func TestALongQueueWakesOnTime(t *testing.T) {
	_, midnight := proto.Daily.Around(epoch)
	evening := midnight.Add(-107 * proto.Minute)
	window := func(from, to proto.Time) string {
		return fmt.Sprintf("reservation=[{name='r', nodes='n1', users=['bob'], start='%s', end='%s'}]", from.Std().Format(time.RFC3339), to.Std().Format(time.RFC3339))
	}
	for _, test := range []struct{ policy, flags string }{
		{"per_user.gpu_hours=1\nlimit_period='day'", ""},
		{window(evening.Add(proto.Hour), midnight), ""},
		{window(midnight, midnight.Add(proto.Day)), "--user=bob --reservation=r"},
	} {
		for _, backfill := range []string{"true", "false"} {
			c := newCluster(t)
			c.now, c.bounds.shortQueue = evening, 0
			c.setNode("n1", "gres=gpu:1")
			c.setPolicy(test.policy + "\nbackfill.enabled=" + backfill)
			c.submit(parseJob(1, "--gpus=1 -t1h"))
			c.settle(9)
			c.advance(c.nextEnd())
			c.submit(parseJob(2, "--gpus=1 -t1h "+test.flags))
			for len(c.settle(9)) == 0 && c.now <= midnight {
				c.advance(c.plan.Due)
			}
			if c.now != midnight {
				t.Errorf("with backfill %s and %s, the job waits until %s; want %s", backfill, test.policy, c.now, midnight)
			}
		}
	}
}
