package sched

import (
	"iter"

	"gangway/proto"
)

// Plan is the outcome of a pass. Any goroutine may read it.
type Plan struct {
	Starts      []Start
	Preemptions []Preemption
	// Due is when to pass again if nothing else has happened, or Never.
	Due proto.Time

	// jobs has the reasons of single jobs. Those of the rest are with their classes.
	jobs   map[proto.JobID]note
	newest proto.JobID

	promises []published
	// expires is when the passing of time alone could change the plan.
	expires proto.Time
}

// note is a Wait whose Detail is to end in the names of some nodes. Few notes
// are ever read, and listing nodes is slow.
type note struct {
	Wait
	on    []part
	class *class
}

func (n note) read() Wait {
	if n.on != nil {
		n.Detail += nameNodes(nodesIn(n.on))
	}
	return n.Wait
}

// Why says why a job waits, as of this pass or a later one. The Reason is empty
// if the plan has not seen the job.
func (p *Plan) Why(id proto.JobID, class Class) Wait {
	c := class.c
	if c == nil {
		return Wait{}
	}
	var w Wait
	if p != nil {
		if n := p.jobs[id]; n.class == c {
			return n.read()
		}
		if shared := c.wait(); shared != nil && id <= p.newest {
			w = *shared
		}
	}
	w.Priority = max(int64(c.priority.Load()), 1)
	return w
}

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
