package sched

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gangway/proto"
	"gangway/sched/priority"
)

// mostBlockers is how many of the jobs in the way an explanation names.
const mostBlockers = 10

// subject is the job that a rehearsal stops at, and the slot that it would get.
type subject struct {
	*entry
	decided bool
	slot    *slot
}

// rehearse runs a pass as far as e, lets look see the scheduler as e finds it,
// and leaves no trace.
func (s *Scheduler) rehearse(now proto.Time, e *entry, look func(*pass)) {
	p := s.begin(now, math.MaxInt)
	defer p.forget()
	p.subject = &subject{entry: e}
	p.walkFront(append(slices.Clip(s.queue.fresh), e.class))
	look(p)
}

// suppose queues j, in place of the job with its ID, for as long as try runs.
func (s *Scheduler) suppose(j Job, try func(*entry)) {
	gains, old := s.gains, s.queue.entries.get(j.ID)
	e := s.queue.entryFor(j)
	e.count = max(j.Count, 1)
	defer func(b *backlog, was backlog) { *b = was }(e.class.backlog, *e.class.backlog)
	if old != nil {
		s.queue.extract(old)
		defer s.queue.insert(old)
		s.gains += uint64(old.promised)
	}
	s.queue.insert(e)
	try(e)
	s.queue.extract(e)
	if old == nil || old.class != e.class {
		s.prune(e.class)
	}
	s.gains = gains
}

// Explain says all that is known of why a job waits. It reports false for a
// job that is not queued.
func (s *Scheduler) Explain(now proto.Time, id proto.JobID) (proto.Explanation, bool) {
	e := s.queue.entries.get(id)
	if e == nil {
		return proto.Explanation{}, false
	}
	return *s.foresee(now, e).Why, true
}

// Forecast says when and where a job would start if it were submitted now. A
// job without an ID or an Eligible time is the newest.
func (s *Scheduler) Forecast(now proto.Time, j Job) (f proto.Forecast) {
	j.ID = cmp.Or(j.ID, math.MaxInt64)
	j.Rank, j.Eligible = cmp.Or(j.Rank, j.ID), cmp.Or(j.Eligible, now)
	s.suppose(j, func(e *entry) { f = s.foresee(now, e) })
	return f
}

func (s *Scheduler) foresee(now proto.Time, e *entry) proto.Forecast {
	var (
		why   proto.Explanation
		found *slot
	)
	s.rehearse(now, e, func(p *pass) { why, found = p.account(e) })
	if why.Reason != "" {
		why.Suggestions = s.suggest(now, e)
	}
	f := proto.Forecast{Start: why.Start, Detail: why.Detail, Why: &why}
	if why.Start != 0 && found != nil {
		f.Partition, f.Shares, f.TimeLimit = found.route.partitionName, sharesOf(found.parts), found.limit
	}
	return f
}

// account explains the subject of a rehearsal, and returns where it is expected to run.
func (p *pass) account(e *entry) (why proto.Explanation, found *slot) {
	c := e.class
	if w := p.obstacle(c); w != nil {
		why = proto.Explanation{Reason: w.Reason, Detail: w.Detail}
		if c.terms != nil {
			why.Nodes = p.sortNodes(c, p.routesOf(c))
		}
		return why, nil
	}
	r, x := p.hindrance(c)
	found = p.subject.slot
	why = proto.Explanation{Needs: r.least, Priority: p.priorityOf(e)}
	if found != nil && found.from == p.now {
		why.Start = p.now
		return why, found
	}
	why.Nodes = p.sortNodes(c, c.routes)
	var w Wait
	var blockers []proto.Blocker
	ripe, ripens := p.ripens(e, found)
	switch victims := p.victimsOf(e); {
	case ripens:
		ahead := p.hunts.ripenings[e]
		w, why.PreemptsAt, found = ripe.read(), ahead.at, ahead.claim
		blockers = p.inTheWay(found)
	case victims != nil && p.queue.entries.get(e.id) != e:
		w, why.PreemptsAt, blockers = p.explain(c, found.route, found).Wait, p.now, p.inTheWay(found)
		w.Detail = fmt.Sprintf("%s; it would preempt %s, for the room on %s", found.route.needs, nameJobs(victims), nameNodes(nodesIn(found.parts)))
	case found != nil:
		w, blockers = p.explain(c, found.route, found).read(), p.inTheWay(found)
		if why.Promised = w.Start != 0 && p.queue.entries.get(e.id) == e; w.Start != 0 && !why.Promised && !found.isClaim() {
			w.Detail = p.explain(c, found.route, nil).Detail
		}
		why.Firm = why.Promised && (found.isClaim() || p.isFirm(e, 0))
	case x.meter != nil:
		w, blockers = *x.wait(p.rules.LimitPeriod), x.blockers()
		why.Limit = &proto.LimitReached{Holder: x.String(), Key: string(x.key), Limit: x.limit, Used: x.used, Asked: x.asked}
		if x.key == gpuHoursLimit {
			w.Start = p.ledger.end
		} else if found = p.earliest(c, r, someday); found != nil {
			w.Start = found.from
		}
	default:
		w, found, blockers = p.estimate(c, r)
	}
	if why.Limit == nil && p.shutOut(c, r) != nil {
		blockers = nil
	} else if why.Limit == nil && r.wantsGPUs() {
		if found == nil || !found.isClaim() {
			w.Detail += c.termsOn(r).beyondGuarantee(r.least)
		}
		w.Detail += p.freeGPUs(r)
	}
	blockers = distinct(blockers, e.id)
	why.Reason, why.Detail, why.Start = w.Reason, w.Detail, w.Start
	why.WaitsFor, why.MoreJobs = blockers[:min(len(blockers), mostBlockers)], max(len(blockers)-mostBlockers, 0)
	return why, found
}

// estimate explains a job for which the pass has kept no room.
func (p *pass) estimate(c *class, r *route) (w Wait, found *slot, blockers []proto.Blocker) {
	w, found = p.explain(c, r, nil).read(), p.reserve(c, nil)
	switch {
	case found != nil:
		if blockers = p.inTheWay(found); found.from != someday {
			w.Start = found.from
		}
	case r.window != nil && p.shutOut(c, r) == nil:
		if blockers = p.holders(r); blockers != nil {
			w.Detail += "; other jobs hold the nodes of reservation " + r.window.Name + ", and may leave too little of it"
		}
	}
	return w, found, blockers
}

// victimsOf returns the jobs that this pass would preempt for e.
func (p *pass) victimsOf(e *entry) (victims []*tenure) {
	for _, preemption := range p.plan.Preemptions {
		if preemption.For == e.id {
			victims = append(victims, p.running[preemption.Job])
		}
	}
	return victims
}

// beyondGuarantee says so if a job of that size has a guarantee, but does not fit within it.
func (t *terms) beyondGuarantee(size proto.Totals) string {
	if t.quota == nil || gpusOf(size) == 0 || t.entitled(size) {
		return ""
	}
	return fmt.Sprintf("; it would take %s beyond its guarantee of %s, so it cannot take GPUs back", t.quota.meterKey, count(t.quota.guarantee, "GPU"))
}

// freeGPUs says how many of the GPUs that r could use are idle.
func (p *pass) freeGPUs(r *route) string {
	var free, all, withheld int
	for _, n := range p.known {
		if _, suits := r.bidEmpty(n); suits && n.available {
			gpus := r.matching(n, r.gpuKind())
			free, all, withheld = free+(gpus&n.free.devices).Len(), all+gpus.Len(), withheld+(gpus&n.withheld()).Len()
		}
	}
	text := fmt.Sprintf("; GPUs free where it could run: %d of %d", free, all)
	if withheld > 0 {
		text += fmt.Sprintf(", with %d withheld", withheld)
	}
	return text
}

func (p *pass) priorityOf(e *entry) proto.Priority {
	t, j := p.turnOf(e), p.weigh(e)
	factors := priority.Score(p.rules.Weights, j)
	priority := proto.Priority{Total: t.score, Factors: factors[:], Waited: j.Waited, Expected: j.Expected}
	switch {
	case t.overdue:
		priority.Precedence = fmt.Sprintf("it has waited over %s", p.rules.PromiseAfter)
	case t.entitled:
		priority.Precedence = "it fits within its account's guaranteed GPUs"
	case slices.ContainsFunc(p.config.Partitions, func(other proto.Partition) bool { return p.rules.tierOf(other.Name) < t.clout.tier }):
		priority.Precedence = "its partition's tier puts it before the jobs of lower tiers"
	case t.clout.height > 0:
		priority.Precedence = "its QOS preempts others"
	}
	return priority
}
