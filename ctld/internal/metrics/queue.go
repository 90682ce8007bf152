package metrics

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

var (
	queueDepth = newDesc("gangway_queue_depth",
		"Pending jobs, counting each task of an array. A job with several partitions counts in its first.", "partition", "account", "reason")
	queueGPUs   = newDesc("gangway_queue_gpus", "The least number of GPUs that the pending jobs need.", "partition", "account", "reason")
	queueOldest = newDesc("gangway_queue_oldest_wait_seconds",
		"The longest wait of a pending job: since it became eligible, or else since it was submitted.", "partition", "account", "reason")
)

// The labels of a job that has no account of the policy's, and of one that the
// scheduler has yet to see. The second is Slurm's word.
const (
	noAccount              = "none"
	noReason  proto.Reason = "None"
)

// payer is whom a job is counted under.
type payer struct {
	partition proto.PartitionName
	account   string
}

// accountOf returns the label of a job's account, which until the policy lists
// some is whatever its owner typed.
func accountOf(view *state.View, name string) string {
	if slices.ContainsFunc(view.Site.Policy.Accounts, func(a proto.Account) bool { return a.Name == name }) {
		return name
	}
	return noAccount
}

// queue collects the pending jobs.
type queue struct{ engine Engine }

// line is the pending jobs that share their labels.
type line struct {
	payer
	reason proto.Reason
}

type waiting struct {
	jobs, gpus float64
	longest    proto.Duration
}

func (queue) Describe(out chan<- *prometheus.Desc) { describe(out, queueDepth, queueGPUs, queueOldest) }

func (q queue) Collect(out chan<- prometheus.Metric) {
	for l, w := range lines(q.engine.View(), proto.Now()) {
		labels := []string{string(l.partition), l.account, string(l.reason)}
		scrape(out).gauge(queueDepth, w.jobs, labels...)
		scrape(out).gauge(queueGPUs, w.gpus, labels...)
		scrape(out).gauge(queueOldest, seconds(w.longest), labels...)
	}
}

func lines(view *state.View, now proto.Time) map[line]*waiting {
	all, listed := map[line]*waiting{}, map[string]string{}
	for _, a := range view.Site.Policy.Accounts {
		listed[a.Name] = a.Name
	}
	// An empty queue is to read as zero, not as no data.
	for _, p := range view.Partitions {
		all[line{payer{p.Name, noAccount}, noReason}] = new(waiting)
	}
	for j := range view.Matching(proto.JobFilter{States: []proto.JobState{proto.Pending}}, 0) {
		count := 1.0
		if j.IsArray() {
			count = float64(j.Array.Tasks.Len())
		}
		if count == 0 {
			continue
		}
		l := line{payer{j.Spec.Partitions[0], cmp.Or(listed[j.Spec.Account], noAccount)}, cmp.Or(view.Explain(j).Reason, noReason)}
		w := all[l]
		if w == nil {
			w = new(waiting)
			all[l] = w
		}
		w.jobs, w.gpus = w.jobs+count, w.gpus+count*j.Size.AllGPUs()
		w.longest = max(w.longest, now.Sub(cmp.Or(j.Eligible, j.Submitted)))
	}
	return all
}
