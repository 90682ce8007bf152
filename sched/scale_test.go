package sched

import (
	"testing"

	"gangway/proto"
)

// workOf returns what the passes did while step ran.
func (c *largeCluster) workOf(step func()) int {
	before := c.worked
	step()
	return c.worked - before
}

// A look at every class, or at every node, would exceed each of these bounds.
func TestAPassCostsWhatChanged(t *testing.T) {
	const nodes, pending, rounds = 1000, 10_000, 50
	c := newBusyCluster(t, nodes, pending)
	for _, event := range []struct {
		name string
		most int
		step func()
	}{
		{"a job that starts", nodes / 5, func() { c.probe(t) }},
		{"a job that waits", nodes / 2, func() { c.submit(c.job()) }},
		{"a job's end", nodes, func() { c.end(c.random.IntN(len(c.running))) }},
		{"a node's return", nodes / 2, func() {
			n := c.infos[c.random.IntN(nodes)]
			drained := *n
			drained.Drained = true
			c.SetNode(&drained)
			c.SetNode(n)
		}},
	} {
		c.settle()
		c.pass()
		c.standUp(c.now)
		work := c.workOf(func() {
			for range rounds {
				event.step()
				c.drain()
			}
		}) / rounds
		if t.Logf("%s: %d", event.name, work); work > event.most {
			t.Errorf("%s takes %d of work; want at most %d", event.name, work, event.most)
		}
	}
	c.now = c.now.Add(longestRest)
	if work := c.workOf(func() { c.pass() }); work < c.bounds.sweepWork || work >= pending*rankWork {
		t.Errorf("a review takes %d of work, where ranking all would take %d", work, pending*rankWork)
	}
}

// The classes that a limit holds back are not looked at again for the room that others leave.
func TestLimitedJobsCostNothing(t *testing.T) {
	const pending = 10_000
	c := newLargeCluster(t, 1000)
	config := c.config
	config.Policy.PerUser.Jobs = new(1)
	c.Configure(config)
	c.users, c.specs = c.users[:200], c.specs[:200]
	for range pending {
		c.submit(c.job())
	}
	c.settle()
	c.settle()
	work := c.workOf(func() {
		c.end(0)
		c.drain()
	})
	if len(c.running) != len(c.users) || work > pending/2 {
		t.Errorf("%d jobs run after %d of work; want one of each user, after at most %d", len(c.running), work, pending/2)
	}
}

// The front of a long queue is for other nodes, yet a large job reserves its own, and small ones do not pass it.
func TestEachPartitionHasAFront(t *testing.T) {
	c := newBusyCluster(t, 200, 3000)
	c.SetNode(newCluster(t).parseNode("side", "partitions=debug"))
	submit := func(flags string) proto.JobID {
		c.lastID++
		j := parseJob(c.lastID, "-pdebug --nice=9999 "+flags)
		j.Eligible = c.now
		c.submit(j)
		c.settle()
		return j.ID
	}
	submit("-t10")
	large, small := submit("-t10 -c16"), submit("-t20")
	for id, promised := range map[proto.JobID]bool{large: true, small: false} {
		if e := c.queue.entries.get(id); e == nil || promised && e.promised != 1 {
			t.Errorf("job %d is queued as %+v", id, e)
		}
	}
}

func TestAJobTakesLittleMemory(t *testing.T) {
	const jobs, most = 20_000, 260
	c := newBusyCluster(t, 10, 0)
	c.specs = c.specs[:100]
	add := func() {
		for range jobs {
			c.submit(c.job())
		}
		c.settle()
	}
	add()
	before := liveBytes()
	add()
	if each := (liveBytes() - before) / jobs; each > most || len(c.queue.classes) < jobs {
		t.Errorf("a job takes %d bytes, in %d classes; want at most %d", each, len(c.queue.classes), most)
	} else {
		t.Log(each, "bytes")
	}
}
