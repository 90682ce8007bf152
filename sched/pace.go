package sched

import (
	"time"

	"gangway/proto"
)

// The scheduler has no clock, so it counts its work: 1 for a look at a node,
// which takes some tens of nanoseconds, and rankWork for ranking a job.
const rankWork = 16

const (
	// restPerWork keeps costly reviews to a few hundredths of the time, up to longestRest apart.
	restPerWork = proto.Duration(2 * time.Microsecond)
	longestRest = proto.Second
	// reviewDelay lets a job that has just started be launched before the review that follows.
	reviewDelay = proto.Duration(50 * time.Millisecond)
	// settledFor is how long a review stands while only priorities drift.
	settledFor = proto.Minute
	// longestRound is about how long a sweep of the whole queue takes while nothing happens.
	longestRound = 5 * proto.Minute
)

// bounds say how much a pass takes on. Tests lower them, so that small queues behave as long ones do.
type bounds struct {
	// A queue is short up to shortQueue classes. Every pass over one is a review
	// if there are at most fewNodes, or the last review took at most cheapWork.
	shortQueue, fewNodes, cheapWork int
	// front is how many classes a review of a long queue turns away before it
	// looks only for those whose nodes no one has reserved.
	front int
	// shortlist is how many classes of a long queue are compared at a time.
	shortlist            int
	topUpWork, sweepWork int
}

var defaultBounds = bounds{shortQueue: 1024, fewNodes: 128, cheapWork: 4000, front: 128, shortlist: 32, topUpWork: 3000, sweepWork: 20_000}

// pace says when the next review is.
type pace struct {
	// Unless eager, it is at due, which is no sooner than rested. From stale
	// on, the passing of time alone calls for one.
	eager              bool
	due, rested, stale proto.Time
	// rouse is when all bays are next woken, for what only time changes.
	rouse proto.Time
	// swept is the class that the sweep has come to, and unswept how many it is to hurry over.
	swept, unswept int
	// barren counts the top-ups in a row that were left unfinished and started nothing.
	barren int
}

func (s *Scheduler) isShort() bool { return len(s.queue.classes) <= s.bounds.shortQueue }

// mayReview is always true without backfill, since only a review knows who is first.
func (s *Scheduler) mayReview(now proto.Time) bool {
	return s.pace.eager || now >= s.pace.due || !s.rules.Backfill.Enabled || s.isShort() && len(s.known) <= s.bounds.fewNodes
}

// reviewed sets the pace after a review that took that much work.
func (p *pass) reviewed(whole bool, work int) {
	pc := &p.pace
	if p.now >= pc.rested {
		pc.rested = p.now.Add(min(proto.Duration(work)*restPerWork, longestRest))
	}
	pc.eager = p.over() || whole && (work <= p.bounds.cheapWork || len(p.known) <= p.bounds.fewNodes)
	pc.stale, pc.due = p.now.Add(settledFor), p.plan.Due
	if first, ok := p.ends.Min(); ok {
		pc.stale = min(pc.stale, max(first.until, p.now.Add(proto.Second)))
	}
	if p.now >= pc.rouse {
		pc.rouse = p.now.Add(longestRound)
		for i := 0; !whole && i < len(p.bays); i++ {
			p.rouse(p.bays[i])
		}
	}
	pc.rouse = min(pc.rouse, p.edge)
	switch parts := 1 + len(p.queue.classes)*rankWork/p.bounds.sweepWork; {
	case whole:
	case pc.unswept > 0:
		pc.due = p.now.Add(reviewDelay)
	default:
		pc.due = min(pc.due, p.now.Add(longestRound/proto.Duration(parts)))
	}
	if !pc.eager {
		pc.due = max(pc.due, pc.rested)
	}
}

// allowance is the work that a top-up may spend on drawing. Each goes over some
// of the last one's ground again, so a search that drags on gets more.
func (s *Scheduler) allowance() int {
	const patient, mostTimes = 8, 16
	return s.bounds.topUpWork * min(max(s.pace.barren-patient, 1), mostTimes)
}

// toppedUp sets the pace after a top-up.
func (p *pass) toppedUp() {
	pc := &p.pace
	if pc.barren++; !p.restless || len(p.plan.Starts) > 0 {
		pc.barren = 0
	}
	if p.changed || p.now >= pc.stale {
		p.dueAt(p.now.Add(reviewDelay))
	}
	pc.due = min(pc.due, max(p.plan.Due, pc.rested))
}

// setDue says when the next pass is, and for how long this one's plan would do for it.
func (p *pass) setDue() {
	switch pc := &p.pace; {
	case (p.restless || len(p.queue.fresh) > 0 && !p.pace.eager) && p.rules.Backfill.Enabled && !p.over():
		p.plan.Due = p.now + 1
	case p.now < pc.stale:
		p.plan.Due, p.plan.expires = pc.due, min(pc.due, pc.stale)
	default:
		p.plan.Due, p.plan.expires = pc.due, pc.due
	}
}
