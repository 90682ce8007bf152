package sched

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gangway/gres"
	"gangway/proto"
)

// TestMain fixes rapid's seed and count, which its flags can still change.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "200"), flag.Set("rapid.shrinktime", "3s"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawNode(t *rapid.T) string {
	return strings.Join([]string{
		oneOf(t, "cpus=8", "cpus=4", "cpus=2"), oneOf(t, "mem=8G", "mem=2G", "mem=300"),
		oneOf(t, "gres=gpu:a:4", "gres=gpu:b:2", "gres=gpu:a:2,gpu:b:2", "gres=gpu:0",
			"gres=gpu:a:4,shard:3,fpga:2 links=abab", "gres=gpu:t4:2,gpu:h80:1,shard:4,licence:3", "gres=gpu:a40:2,gpu:1g.10gb:2"),
		oneOf(t, "weight=0", "weight=0", "weight=1"), oneOf(t, "features=x", "features=x,y"),
		oneOf(t, "partitions=batch,debug", "partitions=batch"), oneOf(t, "", "", "", "", "only=bob"),
	}, " ")
}

func drawNodes(t *rapid.T) []string {
	return rapid.SliceOfN(rapid.Custom(drawNode), 2, 5).Draw(t, "nodes")
}

func clusterOf(t *rapid.T, nodes []string) *cluster {
	c := newCluster(t)
	for i, settings := range nodes {
		c.setNode(proto.NodeName(fmt.Sprint("n", i+1)), settings)
	}
	return c
}

// drawFlags takes a few flags, no two of one group.
func drawFlags(t *rapid.T, groups ...string) string {
	var flags []string
	for _, group := range rapid.SliceOfNDistinct(rapid.SampledFrom(groups), 0, 4, rapid.ID).Draw(t, "groups") {
		flags = append(flags, oneOf(t, strings.Fields(group)...))
	}
	return strings.Join(flags, " ")
}

var resourceFlags = []string{
	"-N1 -N2 -N3 -N1-3 -N2-4", "-n1 -n2 -n4 -n7", "-c2 -c3 --cpus-per-gpu=2 --mincpus=3", "--ntasks-per-node=1 --ntasks-per-node=2",
	"--gpus=1 --gpus=4 --gpus=a:3 --gpus=6", "--gres=gpu:1 --gres=gpu:2 --gres=gpu:b:2 --gres=gpu:1,gpu:a:2 --gres=gpu:0 --gres=gpu:a|b:3 --gres=shard:1 --gres=shard:2 --gres=fpga:1,gpu:1 --gres=licence:2",
	"--gpus-per-task=1 --gpus-per-task=a:2 --ntasks-per-gpu=1 --ntasks-per-gpu=2",
	"--mem=0 --mem=1G --mem-per-cpu=512 --mem-per-gpu=1G --gpu-mem=16G", "-wn1 -wn[1-2] -xn1",
}

func drawJob(t *rapid.T, id proto.JobID, more ...string) Job {
	flags := drawFlags(t, slices.Concat(resourceFlags, more, []string{"--exclusive -Cy --user=bob --avoid=n2 -pdebug,batch"})...)
	return parseJob(id, flags+" "+oneOf(t, "-t1", "-t2", "-t3", "-t7", "-t40", "-t9 --time-min=2", "-t0 --time-min=1", "-t0"))
}

// Every start is checked against its request and the free resources, and
// every pass against the books, whatever happens in between. A twin that is
// also asked for forecasts must decide the same.
func TestAnyHistoryIsSafeAndRepeatable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := drawNodes(t)
		c, twin := clusterOf(t, nodes), clusterOf(t, nodes)
		for id := range proto.JobID(30) {
			var event func(*cluster)
			switch victim := proto.JobID(rapid.IntRange(1, int(id)+1).Draw(t, "victim")); oneOf(t, "submit", "submit", "submit", "update", "end", "wait", "node") {
			case "submit":
				victim = id + 1
				fallthrough
			case "update":
				j := drawJob(t, victim, "--count=3", "--nice=-1 --nice=1", "--deadline=20")
				twin.Forecast(twin.now, j)
				event = func(c *cluster) {
					if _, runs := c.runs[victim]; !runs {
						c.submit(j)
					}
				}
			case "end":
				event = func(c *cluster) { c.end(victim) }
			case "wait":
				event = func(c *cluster) { c.advance(c.now.Add(proto.Duration(victim) * 20 * proto.Second)) }
			case "node":
				name, settings := proto.NodeName(oneOf(t, "n1", "n2", "n6")), oneOf(t, "", "drained", "occupied=0", "quarantined=1 occupied=2", drawNode(t))
				event = func(c *cluster) { c.setNode(name, settings) }
			}
			event(c)
			event(twin)
			batch := rapid.IntRange(1, 4).Draw(t, "batch")
			if a, b := c.settle(batch), twin.settle(batch); !reflect.DeepEqual(a, b) {
				t.Fatalf("equal input started %+v and %+v", a, b)
			}
			for id := range c.waiting {
				if a, b := c.why(id), twin.why(id); a != b {
					t.Fatalf("equal input explained %+v and %+v", a, b)
				}
			}
		}
	})
}

func TestCheckAcceptsWhatStartsOnAnEmptyCluster(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		for range 10 {
			j := drawJob(t, 1, "-pdebug")
			_, err := c.Check(c.now, j)
			c.submit(j)
			if started := c.settle(9); (err == nil) != (len(started) == 1) {
				t.Fatalf("Check says %v, but %d jobs started", err, len(started))
			}
			c.end(1)
		}
	})
}

// While jobs run to their limits, no later job makes one start after its
// promise. Only one ahead of it can, which has at last got a slot of its own.
func TestBackfillKeepsPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		promised := map[proto.JobID]proto.Time{}
		settle := func() {
			firstBare := proto.JobID(math.MaxInt64)
			for id := range c.waiting {
				if e := c.queue.entries.get(id); int(e.promised) < e.count {
					firstBare = min(firstBare, id)
				}
			}
			for _, r := range c.settle(rapid.IntRange(1, 4).Draw(t, "batch")) {
				delete(promised, r.Job)
			}
			for id := range c.waiting {
				start := c.why(id).Start
				if was := promised[id]; was != 0 && id <= firstBare && (start == 0 || start > was) {
					t.Fatalf("job %d was promised%s, and now%s", id, showStart(was), cmp.Or(showStart(start), " nothing"))
				}
				promised[id] = start
			}
		}
		for id := proto.JobID(1); id <= 25 || c.nextEnd() != proto.Never; id++ {
			if id > 25 || oneOf(t, "submit", "submit", "wait") == "wait" && c.nextEnd() != proto.Never {
				c.advance(c.nextEnd())
			} else {
				c.submit(drawJob(t, id, "--count=3"))
			}
			settle()
		}
	})
}

// The search through time finds the very moment at which a lone job first fits.
func TestForecastIsExactForTheNextJob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		for id := range proto.JobID(12) {
			c.submit(drawJob(t, id+1))
			if len(c.settle(9)) == 0 {
				c.end(id + 1)
			}
		}
		j := drawJob(t, 99)
		forecast := c.Forecast(c.now, j)
		var start proto.Time
		for ; start == 0 && c.now != proto.Never; c.advance(c.nextEnd()) {
			// Queued afresh each time, it cannot lean on a reservation.
			if c.submit(j); len(c.settle(9)) > 0 {
				start = c.now
			}
			c.end(j.ID)
		}
		if start != forecast.Start {
			t.Fatalf("it started%s; the forecast was%s", showStart(start), showStart(forecast.Start))
		}
	})
}

// With no time limits and no end of later jobs, the first in line starts by
// the time that the jobs which were there before it have ended.
func TestNothingStarvesWithoutTimeLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		small := []string{"--count=99 --gpus=1", "--count=99 -c2", "--count=99 --mem=1G"}
		c.submit(parseJob(2, oneOf(t, small...)))
		c.submit(parseJob(3, oneOf(t, small...)))
		before := c.settle(999)
		large := parseJob(1, drawFlags(t, append(resourceFlags, "--exclusive")...))
		if _, err := c.Check(c.now, large); err != nil {
			large = parseJob(1, "--exclusive --user=bob")
		}
		c.submit(large)
		c.settle(999)
		for _, r := range rapid.Permutation(before).Draw(t, "order") {
			c.end(r.id)
			c.settle(999)
		}
		if _, waits := c.waiting[1]; waits {
			t.Fatalf("it still waits: %+v", c.why(1))
		}
	})
}

func TestStepsStayWithinTheirJob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		j := drawJob(t, 1)
		if _, err := c.Check(c.now, j); err != nil {
			j = parseJob(1, "-N2 --exclusive --user=bob")
		}
		c.submit(j)
		shares := c.settle(9)[0].Shares
		var hosts []StepHost
		for _, s := range shares {
			hosts = append(hosts, StepHost{Share: s, Devices: c.infos[s.Node].Devices, Stocks: c.infos[s.Node].Stocks})
		}
		plain, err := PlaceStep(j.Spec.Resources, hosts, proto.StepSpec{})
		if err != nil || !slices.EqualFunc(plain.Shares, shares, func(a, b proto.Share) bool { return a.Node == b.Node && a.Tasks == b.Tasks }) {
			t.Fatalf("a plain step in %v got %v, %v", shares, plain.Shares, err)
		}
		idle := slices.Clone(hosts)
		for range 8 {
			spec := proto.StepSpec{Resources: parseJob(0, drawFlags(t, resourceFlags...)).Spec.Resources, Overlap: rapid.Bool().Draw(t, "overlap")}
			p, err := PlaceStep(j.Spec.Resources, hosts, spec)
			_, alone := PlaceStep(j.Spec.Resources, idle, spec)
			if busy := errors.Is(err, ErrBusy); errors.Is(alone, ErrBusy) || busy && spec.Overlap || (alone == nil) != (busy || err == nil) {
				t.Fatalf("beside other steps: %v; alone: %v", err, alone)
			}
			if want, got := spec.Resources.Tasks, p.Shares.Totals().Tasks; err == nil && want > 0 && got != want {
				t.Fatalf("%d tasks asked, %d placed", want, got)
			}
			for i, s := range p.Shares {
				h, claim := hosts[shares.Index(s.Node)], amountOf(p.Claims[i])
				if job := h.node().total; s.Tasks < 1 || !job.covers(amountOf(s)) || !amountOf(s).covers(claim) || !job.minus(amountOf(h.Claimed)).covers(claim) {
					t.Fatalf("on %+v a step got %+v and claimed %+v", h, s, claim)
				}
			}
			addClaims(hosts, p.Claims)
		}
	})
}

// Requests come from the network, so any numbers at all must get a share that
// exists or a typed one-line refusal.
func TestWildRequests(t *testing.T) {
	number := rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 64, maxCount, maxCount, -1, math.MaxInt, math.MinInt})
	word := rapid.SampledFrom([]string{"", "", "", "a", "x\n\x1b[0m"})
	devices := rapid.Custom(func(t *rapid.T) gres.Request {
		return gres.Request{Kind: gres.Kind(cmp.Or(word.Draw(t, "kind"), "gpu")), Type: word.Draw(t, "type"), Count: number.Draw(t, "count")}
	})
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		host := StepHost{Share: proto.Share{Node: "n1", Tasks: 1, CPUs: 2, Memory: 200}}
		for range 20 {
			j := parseJob(1, "")
			r := &j.Spec.Resources
			fields := []*int{&r.MinNodes, &r.MaxNodes, &r.Tasks, &r.TasksPerNode, &r.TasksPerGPU, &r.CPUsPerTask, &r.CPUsPerGPU, &r.MinCPUsPerNode}
			for _, field := range rapid.SliceOfN(rapid.SampledFrom(fields), 0, 5).Draw(t, "fields") {
				*field = number.Draw(t, "number")
			}
			r.Memory = proto.Memory{Size: proto.MiB(number.Draw(t, "size")), Per: proto.MemoryUnit(oneOf(t, "node", "cpu", "gpu", ""))}
			switch oneOf(t, "gpus", "per task", "per node", "size", "constraint", "nothing") {
			case "size":
				r.GPUMemory = proto.MiB(number.Draw(t, "size"))
			case "gpus":
				r.GPUs = devices.Draw(t, "gpus")
			case "per task":
				r.GPUsPerTask = devices.Draw(t, "gpus")
			case "per node":
				r.PerNode = rapid.SliceOfN(devices, 1, 2).Draw(t, "gres")
			case "constraint":
				r.Constraint = word.Draw(t, "constraint")
			}
			_, jobErr := c.Check(c.now, j)
			_, stepErr := PlaceStep(proto.Resources{}, []StepHost{host}, proto.StepSpec{Resources: *r})
			for _, err := range []error{jobErr, stepErr} {
				if code := proto.CodeOf(err); err != nil && (code != proto.Invalid && code != proto.Unsatisfiable || strings.ContainsAny(err.Error(), "\n\x1b")) {
					t.Fatalf("%+v is refused with %s: %q", r, code, err)
				}
			}
			c.submit(j)
			c.settle(9)
			c.end(1)
		}
	})
}

// A field that the key left out would let two different requests share a class.
func TestEveryResourceFieldMakesAClass(t *testing.T) {
	s := New(testConfig())
	classes := map[Class]string{s.Enqueue(parseJob(1, "")): "nothing"}
	values := []any{1, proto.MiB(1), true, "x", proto.Memory{Per: proto.PerNode}, parseGRES("gpu:1")[0], parseGRES("gpu:1"), []proto.NodeName{"n1"}}
	for i, field := range reflect.VisibleFields(reflect.TypeFor[proto.Resources]()) {
		j := parseJob(proto.JobID(i+2), "")
		value := values[slices.IndexFunc(values, func(v any) bool { return reflect.TypeOf(v) == field.Type })]
		reflect.ValueOf(&j.Spec.Resources).Elem().Field(i).Set(reflect.ValueOf(value))
		class := s.Enqueue(j)
		if other, ok := classes[class]; ok {
			t.Errorf("setting %s gives the same class as setting %s", field.Name, other)
		}
		classes[class] = field.Name
	}
	if same := s.Enqueue(parseJob(99, "")); classes[same] != "nothing" {
		t.Errorf("an equal request is in none of the classes %v", slices.Collect(maps.Values(classes)))
	}
}

func TestWhyKnowsOnlyWhatThePlanSaw(t *testing.T) {
	c := newCluster(t)
	c.submit(parseJob(1, "-c2"))
	c.settle(9)
	seen := c.classes[1]
	sameClass := c.Enqueue(parseJob(2, "-c2"))
	c.Dequeue(1)
	c.Dequeue(2)
	sameIndex := c.Enqueue(parseJob(1, "-c3 --nice=5"))
	for name, w := range map[string]Wait{
		"no plan": (*Plan)(nil).Why(1, seen), "no class": c.plan.Why(1, Class{}),
		"a new job": c.plan.Why(2, sameClass), "a new class": c.plan.Why(1, sameIndex),
	} {
		if w.Reason != "" {
			t.Errorf("%s: %+v", name, w)
		}
	}
	if w := c.plan.Why(1, seen); w.Reason == "" {
		t.Errorf("the plan now says %+v", w)
	}
}

func TestFitsOnIsCheckWithTheOthersExcluded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := clusterOf(t, drawNodes(t))
		c.setNode("n2", oneOf(t, "", "drained"))
		j := drawJob(t, 1)
		got := c.FitsOn(j, func(name proto.NodeName) bool { return name != "n1" })
		j.Avoid, j.Spec.Resources.Exclude = nil, []proto.NodeName{"n1"}
		if c.infos["n2"].Drained {
			j.Spec.Resources.Exclude = append(j.Spec.Resources.Exclude, "n2")
		}
		if _, err := c.Check(c.now, j); got != (err == nil) {
			t.Fatalf("FitsOn says %t, and Check %v", got, err)
		}
	})
}
