package gwhy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gangway/cmd/internal/slurmfmt"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/words"
	"gangway/proto"
)

// evidence gives what is known of how an attempt went wrong.
func (r *report) evidence(label string, a *proto.Attempt) {
	if a.Culprit != nil {
		for _, line := range a.Culprit.Report() {
			r.line(label, "%s", line)
		}
	}
	if len(a.Stalled) > 0 {
		r.stalled(label, a.Stalled)
	}
	if a.Reason == proto.ReasonGPUFault {
		r.line(label, "the hardware failed, not the job; 'gctl show quarantines' lists the GPUs that are out of service")
	}
}

// mostRanks bounds the table of a stall. JSON has them all.
const mostRanks = 16

// stalled lists the ranks in the rarest states first, since the one that hangs
// differs from the many that wait for it.
func (r *report) stalled(label string, ranks []proto.RankState) {
	alike := map[proto.ProcessState]int{}
	for _, s := range ranks {
		alike[s.State]++
	}
	order := func(s proto.RankState) int {
		if s.State == proto.ProcessStopped || s.State == proto.ProcessBlocked {
			return 0
		}
		if s.Step == proto.BatchStep { // which only waits for its tasks
			return len(ranks) + 1
		}
		return alike[s.State]
	}
	ranks = slices.SortedStableFunc(slices.Values(ranks), func(a, b proto.RankState) int { return cmp.Compare(order(a), order(b)) })
	type rank = proto.RankState
	layout := table.Fields[rank]{
		{Name: "Step", Value: func(s rank) string { return s.Step.String() }},
		{Name: "Task", Numeric: true, Value: func(s rank) string { return strconv.Itoa(s.Rank) }},
		{Name: "Node", Value: func(s rank) string { return string(s.Node) }},
		{Name: "PID", Numeric: true, Value: func(s rank) string { return strconv.Itoa(s.PID) }},
		{Name: "State", Value: func(s rank) string { return string(s.State) }},
		{Name: "Waits_in", Value: func(s rank) string { return s.WaitsIn }},
		{Name: "CPU", Numeric: true, Value: func(s rank) string { return words.Roughly(s.CPU).String() }},
		{Name: "Command", Value: func(s rank) string { return s.Command }},
	}.Fit("all")
	var drawn strings.Builder
	_ = layout.Write(&drawn, ranks[:min(len(ranks), mostRanks)]) // a Builder does not fail
	r.line(label, "when it stalled, its processes were in these states:")
	for line := range strings.Lines(drawn.String()) {
		r.line(label, "  %s", strings.TrimSuffix(line, "\n"))
	}
	if more := len(ranks) - mostRanks; more > 0 {
		r.line(label, "  and %d more, which --json lists", more)
	}
}

// work says how the attempt used its GPUs, and how much of that is saved.
func (r *report) work(j *proto.Job, a *proto.Attempt) {
	if c := a.Consumed; c.GPUBusy+c.GPUIdle >= proto.Second {
		r.line("GPUs", "busy %s of the time, and idle for %s; more in: geff %s",
			words.Percent(float64(c.GPUBusy)/float64(c.GPUBusy+c.GPUIdle)), words.GPUTime(c.GPUIdle), quote(j.Ref().String()))
	}
	if a.Saved != 0 {
		r.line("Saved", "%s", r.when(a.Saved))
	}
	if lost := lostWords(a); lost != "" {
		r.line("Lost", "%s", lost)
	}
}

// lostWords is empty if next to nothing was lost.
func lostWords(a *proto.Attempt) string {
	switch {
	case a.Lost() < proto.Second:
		return ""
	case a.Saved == 0:
		return words.GPUTime(a.Lost()) + ", as it reported no checkpoint"
	}
	return words.GPUTime(a.Lost()) + " since its last checkpoint"
}

// retries says how many are left. Only a job's own failures use them up.
func (r *report) retries(j *proto.Job) {
	if allowed := j.Spec.Recovery.Retries; allowed > 0 && (j.Retried > 0 || j.State != proto.Completed) {
		r.line("Retries", "%d used, %d left", j.Retried, max(allowed-j.Retried, 0))
	}
}

// earlier lists the last few attempts that went back to the queue, latest
// first, with the evidence on the latest if the job has none newer.
func (r *report) earlier(j *proto.Job) {
	attempts := j.Attempts[:j.Restarts()]
	current := cmp.Or(j.Current(), &proto.Attempt{})
	for i, a := range slices.Backward(attempts) {
		if len(attempts)-i > mostShown {
			r.line("Earlier", "and %d more, which 'gacct --attempts -j %s' lists", i+1, j.Ref())
			return
		}
		r.line("Earlier", "attempt %d, after %s on %s, %s", a.Number, a.Elapsed(r.now), slurmfmt.NodeList(a.Shares), ending(a.Outcome, a.Reason, a.Detail))
		r.indent = "  "
		if lost := lostWords(&a); lost != "" {
			r.line("Earlier", "it lost %s", lost)
		}
		if i == len(attempts)-1 && current.Culprit == nil && current.Stalled == nil {
			r.evidence("Earlier", &a)
		}
		r.indent = ""
	}
}
