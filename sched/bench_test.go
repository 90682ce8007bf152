package sched

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"gangway/proto"
)

// largeCluster has simulated 8-GPU nodes under the default policy, and jobs of
// 2,000 requests and 96 time limits from 1,000 users. Unlike cluster it checks nothing.
type largeCluster struct {
	*Scheduler
	random  *rand.Rand
	now     proto.Time
	infos   []*proto.Node
	users   []proto.UserName
	specs   []proto.JobSpec
	lastID  proto.JobID
	running []Run
	// worked adds up the work of the passes.
	worked int
}

func newLargeCluster(tb testing.TB, nodes int) *largeCluster {
	config := testConfig()
	config.Policy = proto.DefaultPolicy()
	c := &largeCluster{Scheduler: New(config), random: rand.New(rand.NewPCG(1, 1)), now: epoch}
	model := newCluster(tb).parseNode("", "cpus=128 mem=1024G gres=gpu:h100:8 partitions=batch")
	for i := range nodes {
		n := *model
		n.Name = proto.NodeName(fmt.Sprint("n", i))
		c.infos = append(c.infos, &n)
		c.SetNode(&n)
	}
	for i := range 1000 {
		c.users = append(c.users, proto.UserName(fmt.Sprint("u", i)))
	}
	for _, size := range []string{
		"--gpus=1", "--gres=gpu:1", "--gres=gpu:h100:1", "--gpus=2", "--gres=gpu:2", "--gres=gpu:4", "--gres=gpu:8",
		"-N2 --gres=gpu:8", "-N4 --gres=gpu:8", "--gpus=128 --ntasks-per-gpu=1",
	} {
		for i := range 200 {
			c.specs = append(c.specs, *parseJob(0, fmt.Sprintf("%s --cpus-per-gpu=%d --mem-per-gpu=%dG", size, 1+i%10, 4+i/10*5)).Spec)
		}
	}
	return c
}

// newBusyCluster is full, with so many jobs waiting.
func newBusyCluster(tb testing.TB, nodes, pending int) *largeCluster {
	c := newLargeCluster(tb, nodes)
	for c.waiting() < pending {
		for range pending - c.waiting() {
			c.submit(c.job())
		}
		c.settle()
	}
	return c
}

func (c *largeCluster) waiting() int { return int(c.lastID) - len(c.running) }

func (c *largeCluster) job() Job {
	spec := c.specs[c.random.IntN(len(c.specs))]
	spec.TimeLimit = proto.Duration(1+c.random.IntN(96)) * 30 * proto.Minute
	c.lastID++
	return Job{ID: c.lastID, Rank: c.lastID, Eligible: c.now, Count: 1, User: c.users[c.random.IntN(len(c.users))], Spec: &spec}
}

func (c *largeCluster) submit(j Job) {
	c.Track(j.ID, j.User, j.Spec, j.Count)
	c.Enqueue(j)
}

// pass carries out one, and reports whether another is to follow at once.
func (c *largeCluster) pass() (more bool) {
	const batch = 256
	last := c.last
	plan := c.Pass(c.now, batch)
	if plan != last {
		c.worked += c.work
	}
	for _, s := range plan.Starts {
		j := c.queue.entries.get(s.Job).job()
		if j.Count--; j.Count > 0 {
			c.Enqueue(j)
			c.lastID++
			j.ID = c.lastID
		} else {
			c.Dequeue(j.ID)
		}
		r := Run{ID: j.ID, User: j.User, Spec: j.Spec, Partition: s.Partition, Size: s.Shares.Totals(), Started: c.now, Held: s.Shares, Until: c.now.Add(s.TimeLimit)}
		if r.Until != proto.Never {
			// Jobs end at different moments, as they do when they start at different ones.
			r.Until = r.Until.Add(-proto.Duration(c.random.Int64N(int64(s.TimeLimit / 2))))
		}
		c.Occupy(r)
		c.running = append(c.running, r)
	}
	return len(plan.Starts) == batch || plan.Due <= c.now+1
}

// drain passes for as long as there is more to do at once.
func (c *largeCluster) drain() {
	for more := true; more; {
		more = c.pass()
	}
}

// settle also waits for the review that is due, and what follows from it.
func (c *largeCluster) settle() {
	c.drain()
	c.now = c.now.Add(longestRest)
	c.drain()
}

func (c *largeCluster) end(i int) {
	c.Vacate(c.now, c.running[i].ID)
	c.Track(c.running[i].ID, "", nil, 0)
	last := len(c.running) - 1
	c.running[i], c.running = c.running[last], c.running[:last]
}

// probe submits a job that needs only a CPU, and passes once, which must start it.
func (c *largeCluster) probe(tb testing.TB) {
	j := c.job()
	j.Spec.Resources, j.Spec.TimeLimit = proto.Resources{}, proto.Minute
	c.submit(j)
	if c.pass(); c.running[len(c.running)-1].ID != j.ID {
		tb.Fatal("the job did not start")
	}
}

// timeEach reports the median and the 99th percentile of one step of each round.
func timeEach(b *testing.B, step, rest func()) {
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		step()
		times = append(times, time.Since(began))
		rest()
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Microseconds()), "median-µs")
	b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "p99-µs")
}

func atEachSize(b *testing.B, run func(b *testing.B, nodes, pending int)) {
	for _, size := range [][2]int{{500, 100_000}, {5000, 100_000}, {5000, 1_000_000}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) { run(b, size[0], size[1]) })
	}
}

func BenchmarkPass(b *testing.B) {
	atEachSize(b, func(b *testing.B, nodes, pending int) {
		c := newBusyCluster(b, nodes, pending)
		endOne := func() { c.end(c.random.IntN(len(c.running))) }
		b.Run("start", func(b *testing.B) {
			timeEach(b, func() { c.probe(b) }, func() { c.end(len(c.running) - 1); c.drain() })
		})
		b.Run("wait", func(b *testing.B) {
			timeEach(b, func() { c.submit(c.job()); c.drain() }, func() {})
		})
		b.Run("end", func(b *testing.B) {
			ends := 0
			timeEach(b, func() { endOne(); c.drain() }, func() {
				if c.submit(c.job()); ends%20 == 0 {
					c.settle()
				}
				ends++
			})
		})
		b.Run("review", func(b *testing.B) {
			timeEach(b, func() { c.now = c.now.Add(longestRest); c.pass() }, func() { endOne(); c.submit(c.job()); c.drain() })
		})
		b.Run("explain", func(b *testing.B) {
			j := c.job()
			j.Spec.Resources = c.specs[len(c.specs)-1].Resources
			c.submit(j)
			c.settle()
			timeEach(b, func() { c.Explain(c.now, j.ID) }, func() {})
		})
	})
}

// restarted returns what builds c's like again, with its nodes away, up to the first pass.
func (c *largeCluster) restarted() (rebuild func()) {
	var jobs []Job
	for id := range c.lastID + 1 {
		if e := c.queue.entries.get(id); e != nil {
			jobs = append(jobs, e.job())
		}
	}
	config := c.config
	c.Scheduler = nil
	return func() {
		c.Scheduler = New(config)
		for _, n := range c.infos {
			away := *n
			away.Connected = false
			c.SetNode(&away)
		}
		for _, r := range c.running {
			c.Occupy(r)
		}
		for _, j := range jobs {
			c.submit(j)
		}
		c.pass()
	}
}

// reconnect brings the nodes back one at a time.
func (c *largeCluster) reconnect() {
	for _, n := range c.infos {
		c.now = c.now.Add(proto.Duration(time.Millisecond))
		c.SetNode(n)
		c.pass()
	}
}

func liveBytes() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func BenchmarkRestart(b *testing.B) {
	atEachSize(b, func(b *testing.B, nodes, pending int) {
		c := newBusyCluster(b, nodes, pending)
		rebuild := c.restarted()
		without := liveBytes()
		b.Run("rebuild", func(b *testing.B) {
			for b.Loop() {
				rebuild()
			}
			b.ReportMetric(float64(liveBytes()-without)/1e6, "live-MB")
		})
		b.Run("reconnect", func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				rebuild()
				b.StartTimer()
				c.reconnect()
			}
		})
	})
}

func BenchmarkGang(b *testing.B) {
	for name, flags := range map[string]string{"nodes": "-N1024 --gres=gpu:8", "gpus": "--gpus=8192"} {
		b.Run(name, func(b *testing.B) {
			c := newLargeCluster(b, 5000)
			timeEach(b, func() { c.submit(parseJob(1, flags)); c.pass() }, func() { c.end(0); c.settle() })
		})
	}
}

// drainArray runs 5,000 tasks on 64 CPUs, with a pass after each has ended.
func drainArray(tb testing.TB, flags string) *largeCluster {
	c := newLargeCluster(tb, 0)
	for i := range 4 {
		c.SetNode(newCluster(tb).parseNode(proto.NodeName(fmt.Sprint("n", i)), "cpus=16"))
	}
	c.lastID++
	c.submit(parseJob(c.lastID, "--count=5000 "+flags))
	for c.drain(); len(c.running) > 0; c.drain() {
		c.now = c.now.Add(proto.Duration(time.Millisecond))
		c.end(c.random.IntN(len(c.running)))
	}
	return c
}

func BenchmarkArray(b *testing.B) {
	for name, flags := range map[string]string{"limited": "-t10", "unlimited": ""} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				drainArray(b, flags)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N)/5000, "µs/task")
		})
	}
}

// An urgent gang chooses its victims among all the running jobs.
func BenchmarkPreempt(b *testing.B) {
	c := newBusyCluster(b, 1000, 100_000)
	config := c.config
	config.Policy.QOS, config.Policy.DefaultQOS = []proto.QOS{{Name: "low"}, {Name: "high", Preempts: []string{"low"}}}, "low"
	c.Configure(config)
	c.settle()
	urgent := parseJob(1<<40, "-N4 --gres=gpu:8 -qhigh -t60")
	for b.Loop() {
		c.now = c.now.Add(longestRest)
		c.Enqueue(urgent)
		if c.pace.due = 0; len(c.Pass(c.now, 256).Preemptions) == 0 {
			b.Fatal("nothing was preempted")
		}
		c.Dequeue(urgent.ID)
	}
}

// The queue could fill the pool many times over.
func BenchmarkDemand(b *testing.B) {
	c := newBusyCluster(b, 1000, 100_000)
	config := c.config
	config.Pools = []proto.Pool{{Name: "burst", Max: 1000, Shape: c.infos[0].Inventory}}
	c.Configure(config)
	c.settle()
	for b.Loop() {
		if more := c.Demand(c.now)["burst"]; more != 1000 {
			b.Fatalf("it asks for %d nodes", more)
		}
	}
}

// A submission is checked and queued.
func BenchmarkSubmit(b *testing.B) {
	c := newBusyCluster(b, 1000, 100_000)
	for b.Loop() {
		j := c.job()
		must(c.Check(c.now, j))
		c.submit(j)
	}
}
