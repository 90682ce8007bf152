package sched

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gangway/proto"
	"gangway/proto/codec"
)

const epoch proto.Time = 1_700_000_000_000_000

type failer interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// cluster plays the controller over simulated nodes. It keeps its own books,
// and checks each start against them.
type cluster struct {
	*Scheduler
	t       failer
	now     proto.Time
	infos   map[proto.NodeName]*proto.Node
	waiting map[proto.JobID]Job
	classes map[proto.JobID]Class
	runs    map[proto.JobID]run
	// tasks is the last id given to an array task.
	tasks proto.JobID
	plan  *Plan
	// preempted lists the preemptions carried out, and preemptions counts them by job.
	preempted   []Preemption
	preemptions map[proto.JobID]int
	// stored is what the controller would have on disk, and ended what has run.
	stored map[string][]byte
	ended  []run
}

type run struct {
	Start
	id                    proto.JobID
	job                   Job
	started, saved, until proto.Time
	// stopping is the mode of a job that has been preempted.
	stopping proto.PreemptMode
}

// testConfig orders jobs by nice and age alone, so that no test rests on the tuning of the defaults.
func testConfig() Config {
	policy := proto.DefaultPolicy()
	policy.Weights, policy.PromiseAfter, policy.Backlog = proto.Weights{MaxAge: proto.Day}, proto.Unlimited, 0
	policy.Billing, policy.HalfLife = proto.Billing{GPU: 1, CPU: 0.02}, 7*proto.Day
	policy.Backfill = proto.Backfill{Enabled: true, Reservations: 8}
	return Config{DefaultMemPerCPU: 100, Policy: policy, Partitions: []proto.Partition{
		{Name: "batch", Default: true, State: proto.PartitionUp, MaxTime: proto.Unlimited},
		{Name: "debug", State: proto.PartitionUp, MaxTime: 30 * proto.Minute},
	}}
}

func newCluster(t failer) *cluster {
	return &cluster{
		Scheduler: New(testConfig()), t: t, now: epoch, tasks: 1000,
		infos: map[proto.NodeName]*proto.Node{}, waiting: map[proto.JobID]Job{},
		classes: map[proto.JobID]Class{}, runs: map[proto.JobID]run{},
		preemptions: map[proto.JobID]int{}, stored: map[string][]byte{},
	}
}

// setPolicy lays TOML over the policy. A list of tables replaces the one there was.
func (c *cluster) setPolicy(text string) {
	config := c.config
	config.Policy = proto.Policy{}
	if err := cmp.Or(codec.Unmarshal(codec.Marshal(c.config.Policy), &config.Policy),
		toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&config.Policy), config.Policy.Check()); err != nil {
		c.t.Fatalf("%s: %v", text, err)
	}
	c.Configure(config)
}

func (c *cluster) submit(j Job) {
	j.Eligible = cmp.Or(j.Eligible, c.waiting[j.ID].Eligible, c.now)
	c.waiting[j.ID], c.classes[j.ID] = j, c.Enqueue(j)
	c.Track(j.ID, j.User, j.Spec, j.Count)
}

func (c *cluster) end(id proto.JobID) {
	if r, ok := c.runs[id]; ok {
		r.until = c.now
		c.ended = append(c.ended, r)
	}
	delete(c.waiting, id)
	delete(c.runs, id)
	c.Dequeue(id)
	c.Track(id, "", nil, 0)
	for _, record := range c.Vacate(c.now, id) {
		c.stored[record.Key] = codec.Marshal(record)
	}
}

// release frees the last share of a run that has several.
func (c *cluster) release(id proto.JobID) {
	if r := c.runs[id]; len(r.Shares) > 1 {
		last := len(r.Shares) - 1
		c.Release(id, r.Shares[last].Node)
		r.Shares = r.Shares[:last]
		c.runs[id] = r
	}
}

// finish ends a run, and requeues the job if it was preempted so.
func (c *cluster) finish(id proto.JobID) {
	r := c.runs[id]
	if c.end(id); r.stopping == proto.PreemptRequeue {
		r.job.ID, r.job.Count = id, 1
		c.submit(r.job)
	}
}

func (c *cluster) occupy(r run) {
	c.runs[r.id] = r
	c.Track(r.id, r.job.User, r.job.Spec, 1)
	c.Occupy(Run{
		ID: r.id, User: r.job.User, Spec: r.job.Spec, Partition: r.Partition, Size: r.Shares.Totals(), Started: r.started, Saved: r.saved,
		Preemptions: c.preemptions[r.id], Stopping: r.stopping != "", Held: r.Shares, Until: r.until,
	})
}

// restart replaces the scheduler with one that knows only what was stored.
func (c *cluster) restart() {
	bounds := c.bounds
	c.Scheduler = New(c.config)
	c.bounds = bounds
	for _, data := range c.stored {
		var record Record
		if err := codec.Unmarshal(data, &record); err != nil {
			c.t.Fatalf("%v", err)
		}
		c.Restore(record)
	}
	for _, n := range c.infos {
		c.SetNode(n)
	}
	for _, id := range slices.Sorted(maps.Keys(c.runs)) {
		c.occupy(c.runs[id])
	}
	for _, j := range c.waiting {
		c.submit(j)
	}
}

func (c *cluster) why(id proto.JobID) Wait { return c.plan.Why(id, c.classes[id]) }

// settle carries out passes until nothing more starts or is preempted.
func (c *cluster) settle(batch int) (started []run) {
	for more := true; more; more = len(c.plan.Starts) == batch || len(c.plan.Preemptions) > 0 || c.plan.Due == c.now+1 {
		c.plan = c.Pass(c.now, batch)
		for _, s := range c.plan.Starts {
			j := c.waiting[s.Job]
			r := run{Start: s, id: j.ID, job: j, started: c.now, until: c.now.Add(s.TimeLimit)}
			c.t.Logf("%s: job %d starts for %s on %s", c.now.Sub(epoch), j.ID, s.TimeLimit, showShares(s.Shares))
			c.checkStart(j, s)
			if j.Count--; j.Count > 0 {
				c.tasks++
				r.id = c.tasks
				c.submit(j)
			} else {
				c.end(j.ID)
			}
			started = append(started, r)
			c.occupy(r)
			c.checkLimits(r)
		}
		for _, p := range c.plan.Preemptions {
			r := c.runs[p.Job]
			c.t.Logf("%s: %+v", c.now.Sub(epoch), p)
			c.checkPreemption(r, p)
			r.stopping, r.until = p.Mode, min(r.until, c.now.Add(p.Grace+r.job.Spec.Recovery.Grace))
			c.preemptions[r.id]++
			c.preempted = append(c.preempted, p)
			c.occupy(r)
		}
	}
	c.checkBooks()
	return started
}

// advance moves the clock, and ends the jobs that reach their limit.
func (c *cluster) advance(to proto.Time) {
	ids := slices.Sorted(maps.Keys(c.runs))
	slices.SortStableFunc(ids, func(a, b proto.JobID) int { return cmp.Compare(c.runs[a].until, c.runs[b].until) })
	for _, id := range ids {
		if until := c.runs[id].until; until <= to && until != proto.Never {
			c.now = max(c.now, until)
			c.finish(id)
		}
	}
	c.now = to
}

func (c *cluster) nextEnd() proto.Time {
	next := proto.Never
	for _, r := range c.runs {
		next = min(next, r.until)
	}
	return next
}

func (c *cluster) used(name proto.NodeName) (sum proto.Share) {
	for _, r := range c.runs {
		if i := r.Shares.Index(name); i >= 0 {
			sum = addShares(sum, r.Shares[i])
		}
	}
	return sum
}

func addShares(a, b proto.Share) proto.Share {
	return proto.Share{CPUs: a.CPUs + b.CPUs, Memory: a.Memory + b.Memory, Devices: a.Devices | b.Devices, Stocks: a.Stocks.Plus(b.Stocks)}
}
