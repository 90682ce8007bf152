package sched

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gangway/proto"
)

func drawLimits(t *rapid.T) string {
	return oneOf(t, "{}", "{}", "{}", "{gpus=4}", "{cpus=6}", "{jobs=2}", `{time="8m"}`, "{gpu_hours=0.5}", "{gpus=2,jobs=3}")
}

// drawPolicy returns TOML that turns on a random part of every policy.
func drawPolicy(t *rapid.T, preempts bool) string {
	preempt := func(text string) string {
		if preempts {
			return oneOf(t, "", text, text)
		}
		return ""
	}
	members := "members={alice=1,bob=2,carol=1}"
	return withTimes(strings.Join([]string{
		oneOf(t, `promise_after="2m"`, `promise_after="1d"`), oneOf(t, "backlog=0", "backlog=3"), "per_user=" + drawLimits(t),
		oneOf(t, "weights={fair_share=1000,wait=1000,size=100,qos=500}", "weights={age=10}"),
		fmt.Sprintf("backfill={backlog_reservations=4,enabled=%s,reservations=%s,shortest_first=%s}", oneOf(t, "true", "true", "true", "false"), oneOf(t, "1", "2", "8"), oneOf(t, "true", "false")),
		fmt.Sprintf("preemption={mode=%q,grace=%q,min_run_time=%q,max_per_job=2}", oneOf(t, "requeue", "cancel"), oneOf(t, "0s", "10s"), oneOf(t, "0s", "30s")),
		"[[account]]", `name="top"`, "limits=" + drawLimits(t),
		"[[account]]", `name="a"`, `parent="top"`, members, "per_user=" + drawLimits(t), preempt("guaranteed_gpus=4"),
		"[[account]]", `name="b"`, members, preempt("guaranteed_gpus=2"),
		"[[qos]]", `name="low"`, "limits=" + drawLimits(t),
		"[[qos]]", `name="high"`, "priority=1", preempt(`preempts=["low"]`),
		"[[partition]]", `name="debug"`, "limits=" + drawLimits(t), preempt("tier=1"),
		"[[reservation]]", `name="r"`, `nodes="n[1-2]"`, `users=["alice"]`, oneOf(t, "start=\"@3m\"\nend=\"@9m\"", "start=\"@30d\"\nend=\"@31d\""),
	}, "\n"))
}

func drawParty(t *rapid.T, id proto.JobID) Job {
	j := drawJob(t, id, "--count=3", "--nice=100", "--no-requeue")
	j.User = proto.UserName(oneOf(t, "alice", "bob", "carol"))
	j.Spec.Account, j.Spec.QOS = oneOf(t, "a", "b"), oneOf(t, "low", "low", "high")
	if j.User == "alice" {
		j.Spec.Reservation = oneOf(t, "", "", "", "r")
	}
	return j
}

// nextEvent is when a job next ends, or a pass is due.
func (c *cluster) nextEvent() proto.Time { return min(c.nextEnd(), c.plan.Due) }

// live plays a random history, with jobs ending early and on time, and calls look after each pass.
func live(t *rapid.T, c *cluster, look func(started []run)) {
	c.settle(9)
	for id := proto.JobID(1); id <= 40; id++ {
		switch event := oneOf(t, "submit", "submit", "submit", "wait", "end"); {
		case event == "wait" && c.nextEvent() != proto.Never:
			c.advance(min(c.nextEvent(), c.now.Add(proto.Minute)))
		case event == "end" && len(c.runs) > 0:
			c.finish(rapid.SampledFrom(slices.Sorted(maps.Keys(c.runs))).Draw(t, "ends"))
		default:
			c.submit(drawParty(t, id))
		}
		look(c.settle(rapid.IntRange(1, 4).Draw(t, "batch")))
	}
}

// The cluster checks each start for room, a whole gang, limits and windows,
// and each preemption for its rules. A twin that is asked every question
// there is must decide the same.
func TestAnyPolicyIsSafeAndRepeatable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, policy := drawNodes(t), drawPolicy(t, true)
		c, twin := clusterOf(t, nodes), clusterOf(t, nodes)
		c.setPolicy(policy)
		twin.setPolicy(policy)
		pool := drawNode(t)
		c.setPool("p", 2, pool)
		twin.setPool("p", 2, pool)
		for id := range proto.JobID(40) {
			var event func(*cluster)
			switch some := proto.JobID(rapid.IntRange(1, int(id)+1).Draw(t, "job")); oneOf(t, "submit", "submit", "submit", "submit", "end", "wait", "wait", "node", "restart") {
			case "submit":
				j := drawParty(t, id+1)
				twin.Forecast(twin.now, j)
				twin.Explain(twin.now, some)
				twin.Shares(twin.now)
				twin.Demand(twin.now)
				event = func(c *cluster) { c.submit(j) }
			case "end":
				event = func(c *cluster) { c.finish(some) }
			case "wait":
				event = func(c *cluster) { c.advance(c.now.Add(proto.Duration(some) * 5 * proto.Second)) }
			case "node":
				name, settings := proto.NodeName(oneOf(t, "n1", "n2", "n6")), oneOf(t, "", "drained", "occupied=0", "quarantined=1", "rack=a", "rack=b", drawNode(t))
				event = func(c *cluster) { c.setNode(name, settings) }
			case "restart":
				event = (*cluster).restart
			}
			event(c)
			event(twin)
			batch := rapid.IntRange(1, 4).Draw(t, "batch")
			if a, b := c.settle(batch), twin.settle(batch); !reflect.DeepEqual(a, b) || !slices.Equal(c.preempted, twin.preempted) {
				t.Fatalf("equal input started %+v and %+v, and preempted %+v and %+v", a, b, c.preempted, twin.preempted)
			}
		}
	})
}

func TestASuggestionStartsTheJob(t *testing.T) {
	taken := 0
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		c.setPolicy(drawPolicy(t, true))
		live(t, c, func([]run) {
			if len(c.waiting) == 0 {
				return
			}
			j := c.waiting[rapid.SampledFrom(slices.Sorted(maps.Keys(c.waiting))).Draw(t, "asked")]
			why, _ := c.Explain(c.now, j.ID)
			if len(why.Suggestions) == 0 {
				return
			}
			taken++
			advice := rapid.SampledFrom(why.Suggestions).Draw(t, "advice")
			j.Spec = new(advice.Apply(*j.Spec))
			c.submit(j)
			if !slices.ContainsFunc(c.settle(99), func(r run) bool { return r.Job == j.ID }) {
				t.Fatalf("job %d was told %q, and waits: %+v", j.ID, advice.Text, c.why(j.ID))
			}
		})
	})
	if taken < 100 {
		t.Errorf("only %d suggestions were tried", taken)
	}
}

// Whatever arrives or ends early, and however priorities shift, an overdue job
// starts by the time that it was promised.
func TestOverdueJobsKeepTheirPromise(t *testing.T) {
	kept := 0
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		c.setPolicy(drawPolicy(t, false))
		c.setPolicy("backlog=0\npromise_after=\"30s\"")
		if rapid.Bool().Draw(t, "long") {
			c.lengthen(t)
		}
		promised := map[proto.JobID]proto.Time{}
		live(t, c, func(started []run) {
			for _, r := range started {
				delete(promised, r.Job)
			}
			for id, j := range c.waiting {
				start := c.why(id).Start
				if was := promised[id]; was != 0 {
					if kept++; start == 0 || start > was {
						t.Fatalf("job %d was promised%s, and now%s: %+v", id, showStart(was), cmp.Or(showStart(start), " nothing"), c.why(id))
					}
				}
				if c.now.Sub(j.Eligible) >= 30*proto.Second {
					promised[id] = start
				}
			}
		})
	})
	if kept < 100 {
		t.Errorf("only %d promises were checked", kept)
	}
}

// Once its victims are gone, a preemptor starts, whatever came meanwhile.
func TestNoJobIsPreemptedInVain(t *testing.T) {
	served := 0
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		c.setPolicy(drawPolicy(t, true))
		if rapid.Bool().Draw(t, "long") {
			c.lengthen(t)
		}
		owed := map[proto.JobID]proto.Time{}
		live(t, c, func(started []run) {
			for _, r := range started {
				served += min(int(owed[r.Job]), 1)
				delete(owed, r.Job)
			}
			for id, by := range owed {
				if c.now >= by && c.nextEnd() > c.now {
					t.Fatalf("job %d preempted others, and waits: %+v", id, c.why(id))
				}
			}
			for _, p := range c.preempted {
				if !slices.ContainsFunc(started, func(r run) bool { return r.Job == p.For }) {
					owed[p.For] = cmp.Or(owed[p.For], c.now.Add(p.Grace))
				}
			}
			c.preempted = nil
		})
	})
	if served < 20 {
		t.Errorf("only %d preemptors were seen to start", served)
	}
}

// Trying every set of jobs on every node finds none cheaper than the victims chosen.
func TestVictimsAreTheCheapest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, slices.Repeat([]string{"gres=gpu:8"}, rapid.IntRange(1, 5).Draw(t, "nodes")))
		c.setPolicy(`billing={gpu=1,cpu=0}` + "\n" + `qos=[{name="low"},{name="high",preempts=["low"]}]`)
		id := proto.JobID(0)
		for _, name := range slices.Sorted(maps.Keys(c.infos)) {
			for free := 8; free > 0; {
				gpus := rapid.IntRange(1, min(free, 4)).Draw(t, "gpus")
				id, free = id+1, free-gpus
				c.submit(parseJob(id, fmt.Sprintf("-qlow -w%s --gres=gpu:%d", name, gpus)))
				c.settle(9)
				c.advance(c.now.Add(proto.Duration(rapid.IntRange(1, 100).Draw(t, "minutes")) * proto.Minute))
			}
		}
		needs, nodes := rapid.IntRange(1, 8).Draw(t, "needs"), rapid.IntRange(1, len(c.infos)).Draw(t, "width")
		loss := func(r run) float64 {
			return float64(r.Shares.Totals().GPUs) * (1 + c.now.Sub(r.started).Std().Seconds())
		}
		var cheapest []float64
		for name := range c.infos {
			runs := slices.DeleteFunc(slices.Collect(maps.Values(c.runs)), func(r run) bool { return r.Shares[0].Node != name })
			least := math.Inf(1)
			for set := range 1 << len(runs) {
				gpus, lost := 0, 0.0
				for i, r := range runs {
					if set>>i&1 == 1 {
						gpus, lost = gpus+r.Shares.Totals().GPUs, lost+loss(r)
					}
				}
				if gpus >= needs {
					least = min(least, lost)
				}
			}
			cheapest = append(cheapest, least)
		}
		slices.Sort(cheapest)
		c.submit(parseJob(99, fmt.Sprintf("-qhigh -N%d --gres=gpu:%d", nodes, needs)))
		c.settle(9)
		var got, want float64
		for _, p := range c.preempted {
			got += loss(c.runs[p.Job])
		}
		for _, lost := range cheapest[:nodes] {
			want += lost
		}
		if got != want {
			t.Fatalf("%v GPU-seconds are lost to %+v; %v would do", got, c.preempted, want)
		}
	})
}
