package metrics

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"gangway/ctld/internal/state"
	"gangway/ctld/internal/telemetry"
	"gangway/proto"
)

// A measure is one kind of use. The first two follow from the clock, and the
// rest are reported by nodes.
const (
	gpuAllocated = iota
	cpuAllocated
	gpuBusy
	gpuIdle
	gpuEnergy
	cpuBusy
	measures
)

// usage has an amount of each measure.
type usage [measures]float64

var (
	jobsRunning = newDesc("gangway_jobs_running", "Jobs that hold resources.", "partition", "account")
	usageTotals = usageDescs("gangway_usage_", "partition", "account")
)

func usageDescs(prefix string, labels ...string) [measures]*prometheus.Desc {
	return [...]*prometheus.Desc{
		gpuAllocated: newDesc(prefix+"gpu_allocated_seconds_total", "GPU time held. A shard counts as its part of a GPU.", labels...),
		cpuAllocated: newDesc(prefix+"cpu_allocated_seconds_total", "CPU time held.", labels...),
		gpuBusy:      newDesc(prefix+"gpu_busy_seconds_total", "Held GPU time in which a kernel ran.", labels...),
		gpuIdle:      newDesc(prefix+"gpu_idle_seconds_total", "Held GPU time in which no kernel ran.", labels...),
		gpuEnergy:    newDesc(prefix+"gpu_energy_joules_total", "Energy drawn by held GPUs.", labels...),
		cpuBusy:      newDesc(prefix+"cpu_busy_seconds_total", "CPU time used.", labels...),
	}
}

// ledger adds up what attempts use while they run, so that a job of a month
// shows as a steady rate and not as one step at its end.
//
// Each is charged what it has used beyond its last charge, so that totals never
// fall. The lock, which the engine needs, is held for one attempt at a time.
type ledger struct {
	board *telemetry.Board

	mu     sync.Mutex
	open   map[proto.JobID]*tab
	totals map[payer]usage
}

// tab is a running attempt's account with the ledger.
type tab struct {
	payer
	// gpus is a fraction for a job with shards.
	gpus, cpus float64

	// job is nil once the attempt has ended.
	job     *state.Job
	charged usage
	// inherited is true until it is known what nodes had reported of the attempt
	// before this controller started. None of that is charged again.
	inherited bool
}

func newLedger(view *state.View, board *telemetry.Board) *ledger {
	l := &ledger{board: board, open: map[proto.JobID]*tab{}, totals: map[payer]usage{}}
	for _, p := range view.Partitions {
		l.totals[payer{p.Name, noAccount}] = usage{}
	}
	for j := range view.Awake(0) {
		if j.Run != nil {
			l.update(view, j)
			t := l.open[j.ID]
			t.charged, t.inherited = t.used(j.Current(), proto.Consumption{}), true
		}
	}
	return l
}

// update takes the latest record of an active job.
func (l *ledger) update(view *state.View, j *state.Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[j.ID] == nil {
		a := j.Current()
		l.open[j.ID] = &tab{payer: payer{a.Partition, accountOf(view, j.Spec.Account)}, gpus: j.Size.AllGPUs(), cpus: float64(j.Size.CPUs)}
	}
	l.open[j.ID].job = j
}

// close makes the last charge for an attempt that has ended.
func (l *ledger) close(id proto.JobID, a *proto.Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.open[id]
	l.charge(t, t.used(a, a.Consumed), true)
	t.job = nil
	delete(l.open, id)
}

func (t *tab) used(a *proto.Attempt, c proto.Consumption) usage {
	held := seconds(max(0, cmp.Or(a.Ended, proto.Now()).Sub(a.Started)))
	return usage{
		gpuAllocated: held * t.gpus, cpuAllocated: held * t.cpus,
		gpuBusy: seconds(c.GPUBusy), gpuIdle: seconds(c.GPUIdle), gpuEnergy: c.GPUJoules, cpuBusy: seconds(c.CPU),
	}
}

// charge needs the lock. The figures are complete if every node has reported.
func (l *ledger) charge(t *tab, used usage, complete bool) {
	if t.inherited {
		copy(t.charged[gpuBusy:], used[gpuBusy:])
		t.inherited = !complete
	}
	total := l.totals[t.payer]
	for m := range used {
		if more := used[m] - t.charged[m]; more > 0 {
			total[m], t.charged[m] = total[m]+more, used[m]
		}
	}
	l.totals[t.payer] = total
}

// statement is what one running attempt has used since it started.
type statement struct {
	payer
	job  *state.Job
	used usage
}

// settle charges every running attempt up to now.
func (l *ledger) settle() (running []statement) {
	l.mu.Lock()
	tabs := slices.AppendSeq(make([]*tab, 0, len(l.open)), maps.Values(l.open))
	l.mu.Unlock()
	for _, t := range tabs {
		l.mu.Lock()
		if j := t.job; j != nil {
			consumed, complete := l.board.Consumed(j)
			l.charge(t, t.used(j.Current(), consumed), complete)
			running = append(running, statement{t.payer, j, t.charged})
		}
		l.mu.Unlock()
	}
	return running
}

func (*ledger) Describe(out chan<- *prometheus.Desc) {
	describe(out, jobsRunning)
	describe(out, usageTotals[:]...)
}

func (l *ledger) Collect(out chan<- prometheus.Metric) {
	running := map[payer]int{}
	for _, s := range l.settle() {
		running[s.payer]++
	}
	l.mu.Lock()
	totals := maps.Clone(l.totals)
	l.mu.Unlock()
	for p, total := range totals {
		scrape(out).gauge(jobsRunning, float64(running[p]), string(p.partition), p.account)
		for m, amount := range total {
			scrape(out).counter(usageTotals[m], amount, string(p.partition), p.account)
		}
	}
}
