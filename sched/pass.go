package sched

import (
	"slices"

	"gangway/proto"
)

// pass is one walk down the queue. It books what it starts, reserves and
// evicts in the scheduler itself, so that later jobs see it, and undoes all of
// that at the end.
type pass struct {
	*Scheduler
	id        uint64
	now       proto.Time
	plan      *Plan
	maxStarts int
	undo      []func()
	// gainsBefore is what a rehearsal restores.
	gainsBefore uint64

	// visit gives a job its turn, in the way of the kind of pass.
	visit    func(*turn) outcome
	hearings []*hearing
	// filling is true while it serves the jobs that were put off for backfill.
	filling bool
	// capped is true if a limit has stopped a start that was tried in this turn.
	capped bool

	// owed are the promises of earlier passes that this one has yet to come
	// to. Firm counts, by class, those that are held already.
	owed map[*entry][]*slot
	firm map[*class]int
	// reservations are the promises that it has made, and pledged what it keeps under limits.
	reservations, pledged []*slot

	// windowed is true if a window is open or to come, and edge is when one next opens or closes.
	windowed bool
	edge     proto.Time
	hunts    hunts
	// subject is the job that a rehearsal is about, and nil in a real pass.
	subject *subject
	// growing is true while the pools' nodes are supposed to be there for the asking.
	growing bool
}

// attempt is what one pass has found out about a route.
type attempt struct {
	pass uint64
	// blocked is the earliest end that a job starting now was refused for.
	// Until something is released, later ends need not be tried.
	blocked  proto.Time
	releases int
	// gainless is the earliest for which no node that has gained was of use.
	gainless proto.Time
	// fitted is the latest end that one was found room for.
	fitted proto.Time
	// Of the first seen reservations, rivals are on its nodes, and rival has the
	// first. First is a job that was turned away before there were any.
	seen, rivals int
	rival, first *entry
	// Windows let a job through that ends by open, and none that ends from shutFrom on.
	open, shutFrom proto.Time
	shut           *Wait
}

func (a *attempt) blocks(until proto.Time) bool { return a.blocked != 0 && until >= a.blocked }

// Pass proposes up to maxStarts starts, and says why the other jobs wait. It
// leaves the queue and the occupancy as they were. After carrying out a plan
// that has maxStarts starts, or any preemptions, the caller passes again.
func (s *Scheduler) Pass(now proto.Time, maxStarts int) *Plan {
	if !s.changed && now < s.last.expires {
		return s.last
	}
	s.clock = max(s.clock, now)
	p := s.begin(now, maxStarts)
	if s.mayReview(now) {
		p.review()
	} else {
		p.topUp()
	}
	p.commit()
	return p.plan
}

func (s *Scheduler) begin(now proto.Time, maxStarts int) *pass {
	s.serial++
	s.work = 0
	s.turnPeriod(now)
	return &pass{
		Scheduler: s, id: s.serial, now: now, maxStarts: maxStarts, gainsBefore: s.gains, edge: proto.Never,
		plan:     &Plan{Due: proto.Never, newest: s.queue.newest},
		windowed: slices.ContainsFunc(s.rules.windows, func(w *window) bool { return w.End > now }),
	}
}

// commit keeps what later passes must know of a real one.
func (p *pass) commit() {
	for _, h := range p.hearings {
		p.record(h)
	}
	p.end()
	p.publishPromises()
	for _, start := range p.plan.Starts {
		p.noteStart(p.queue.entries.get(start.Job))
	}
	for _, preemption := range p.plan.Preemptions {
		p.running[preemption.Job].cut = true
	}
	p.setDue()
	p.last, p.changed = p.plan, len(p.plan.Starts)+len(p.plan.Preemptions) > 0 || p.over()
	if p.changed {
		// The reservations allow for what the caller may not carry out.
		p.gains++
	}
}

func (p *pass) end() {
	p.rollback(0)
	for _, h := range p.hearings {
		h.class.heard = false
	}
}

// forget ends a rehearsal.
func (p *pass) forget() {
	p.end()
	p.gains = p.gainsBefore
}

// onUndo logs how to take back a change.
func (p *pass) onUndo(undo func()) { p.undo = append(p.undo, undo) }

// rollback takes back the changes made since the log had that length.
func (p *pass) rollback(mark int) {
	for _, undo := range slices.Backward(p.undo[mark:]) {
		undo()
	}
	p.undo = p.undo[:mark]
}

// dueAt asks for a review at t, if that is still to come.
func (p *pass) dueAt(t proto.Time) {
	if t > p.now+1 && t < someday {
		p.plan.Due = min(p.plan.Due, t)
	}
}

func (p *pass) over() bool {
	return len(p.plan.Starts) >= p.maxStarts || p.subject != nil && p.subject.decided
}

func (p *pass) attempt(r *route) *attempt {
	if r.tried.pass != p.id {
		r.tried = attempt{pass: p.id}
	}
	if r.tried.releases != p.releases {
		r.tried.releases, r.tried.blocked = p.releases, 0
	}
	return &r.tried
}
