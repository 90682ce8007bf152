package sched

import (
	"iter"

	"gangway/proto"
)

// Promise is room that a plan keeps for one copy of a waiting job.
type Promise struct {
	Job proto.JobID
	// Until is Never for a job without a time limit.
	Start, Until proto.Time
	// Firm is true if no other job can take its place.
	Firm bool
	// Shares have only their nodes, CPUs and whole GPUs.
	Shares proto.Allocation
}

// published is a Promise whose shares are worked out only if it is read.
type published struct {
	Promise
	parts []part
}

// publishPromises copies the reservations that have a time into the plan.
func (p *pass) publishPromises() {
	for _, sl := range p.promises {
		if sl.start() < someday {
			p.plan.promises = append(p.plan.promises, published{Promise{Job: sl.entry.id, Start: sl.start(), Until: sl.until(), Firm: sl.firm}, sl.parts})
		}
	}
}

// Promises yields the starts that backfill protects.
func (p *Plan) Promises() iter.Seq[Promise] {
	return func(yield func(Promise) bool) {
		for i := 0; p != nil && i < len(p.promises); i++ {
			promise := p.promises[i].Promise
			for _, part := range p.promises[i].parts {
				promise.Shares = append(promise.Shares, proto.Share{Node: part.node.name, CPUs: part.cpus, Devices: part.devices})
			}
			if !yield(promise) {
				return
			}
		}
	}
}
