package sched

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gangway/proto"
)

const (
	// maxHunts bounds the searches for victims in one pass.
	maxHunts = 32
	// patience is how long past its end a job is still expected to go.
	patience = 5 * proto.Minute
)

// right is what decides whom a job may preempt.
type right struct {
	tier     uint16
	qos      string
	quota    *meter
	entitled bool
}

// hunts is what a pass has found out about preemption.
type hunts struct {
	count int
	// runs are all the running jobs by id, and prey those that each right reaches.
	runs []*tenure
	prey map[right][]*tenure
	// futile holds the earliest end for which no victims would do.
	futile map[quest]proto.Time

	// young are the jobs that only their minimum run time keeps from being prey,
	// and spokenFor the victims of the ripenings found so far.
	young     map[right][]*tenure
	ripenings map[*entry]ripening
	spokenFor map[*tenure]bool
	looks     int
}

type quest struct {
	right
	route *route
}

// leaving reports whether t will be gone as soon as preempting it would make it.
func (p *pass) leaving(t *tenure) bool {
	return t.doomed || (t.stopping || t.until <= p.now.Add(p.grace())) && p.now.Add(-patience) < t.until
}

func (p *pass) grace() proto.Duration { return proto.Duration(p.rules.Preemption.Grace) }

// goneBy returns when the last of some jobs has ended, if they are preempted now.
func (p *pass) goneBy(victims ...*tenure) (by proto.Time) {
	for _, v := range victims {
		gone := v.until
		if !v.stopping {
			gone = min(gone, p.now.Add(p.grace()).Add(cmp.Or(v.killWait, p.config.KillWait)))
		}
		by = max(by, gone)
	}
	return by
}

// claim hunts for victims, with time for each to stop. Ready allows for the
// site's time. If they need more, the room must be free for longer, so it hunts
// again; failing that, it makes do with the jobs that are gone by ready.
func (p *pass) claim(c *class, q quest, prey []*tenure, ready proto.Time) (*slot, []*tenure) {
	for by := ready; by <= c.lastStart(); {
		sl, victims := p.hunt(c, q, prey, by, proto.Never)
		if sl == nil && by == ready || sl != nil && p.goneBy(sl.victims...) <= by {
			return sl, victims
		}
		if sl == nil {
			break
		}
		by = p.goneBy(sl.victims...)
	}
	return p.hunt(c, q, prey, ready, ready)
}

// preempt returns a claim on room that running jobs are to give up, or nil.
// A job keeps the claim that it has until its victims are gone.
func (p *pass) preempt(e *entry, kept *slot) *slot {
	if kept != nil && kept.isClaim() && len(kept.victims) > 0 {
		return kept
	}
	c := e.class
	for _, r := range c.routes {
		t := c.termsOn(r)
		q := quest{right{t.tier, t.qos, t.quota, t.entitled(r.least)}, r}
		if !q.entitled && t.clout == (clout{}) || p.hunts.count == maxHunts {
			continue
		}
		prey := p.preyOf(q.right, t)
		ready := p.now.Add(p.grace()).Add(p.config.KillWait) + 1
		until := ready.Add(c.acceptable(r, ready))
		if futile, ok := p.hunts.futile[q]; len(prey) == 0 || ok && until >= futile || ready > c.lastStart() || p.limitOn(c, r).meter != nil {
			p.lookAhead(e, q, ready)
			continue
		}
		p.hunts.count++
		sl, victims := p.claim(c, q, prey, ready)
		if sl == nil {
			p.hunts.futile[q] = until
			p.lookAhead(e, q, ready)
			continue
		}
		for _, v := range victims {
			p.doom(v, e, q.grounds(t, v))
		}
		return sl
	}
	return nil
}

// reaches reports whether the right, which jobs on those terms have, extends to v.
func (r right) reaches(t *terms, v *tenure) bool {
	return r.tier > v.terms.tier || r.byQOS(t, v) || r.entitled && gpusOf(v.size) > 0 && v.terms.quota != r.quota
}

func (r right) byQOS(t *terms, v *tenure) bool {
	return r.tier == v.terms.tier && slices.Contains(t.preempts, v.terms.qos)
}

func (r right) grounds(t *terms, v *tenure) string {
	switch {
	case r.tier > v.terms.tier:
		return fmt.Sprintf("partition %s has a higher tier than %s", t.partition, v.partition)
	case r.byQOS(t, v):
		return fmt.Sprintf("QOS %s preempts QOS %s", t.qos, v.terms.qos)
	}
	return fmt.Sprintf("it had borrowed GPUs that are guaranteed to %s", r.quota.meterKey)
}

// guarded reports whether v's account needs its GPUs to have its guarantee.
func (r right) guarded(v *tenure) bool {
	q := v.terms.quota
	return q != nil && q != r.quota && gpusOf(v.size) > 0 && q.used.gpus-q.leaving <= wholeGPUs(q.guarantee)
}

// preyOf returns the jobs that a right lets be preempted now, cheapest first.
func (p *pass) preyOf(r right, t *terms) []*tenure {
	h := &p.hunts
	if h.prey == nil {
		h.runs = slices.SortedFunc(maps.Values(p.running), func(a, b *tenure) int { return cmp.Compare(a.id, b.id) })
		h.prey, h.futile = map[right][]*tenure{}, map[quest]proto.Time{}
		h.young, h.ripenings, h.spokenFor = map[right][]*tenure{}, map[*entry]ripening{}, map[*tenure]bool{}
	}
	prey, ok := h.prey[r]
	if ok {
		return prey
	}
	for _, v := range h.runs {
		if v.stopping || v.preemptions >= p.rules.Preemption.MaxPerJob || !r.reaches(t, v) || r.guarded(v) {
			continue
		}
		if ripe := p.ripeAt(v); ripe > p.now {
			p.dueAt(ripe)
			h.young[r] = append(h.young[r], v)
		} else {
			prey = append(prey, v)
		}
	}
	slices.SortStableFunc(prey, p.byCost)
	h.prey[r] = prey
	return prey
}

func (p *pass) byCost(a, b *tenure) int { return cmp.Compare(p.cost(a), p.cost(b)) }

// cost is the unsaved work that preempting v loses. A little more for each job
// makes fewer victims the cheaper among equals.
func (p *pass) cost(v *tenure) float64 {
	const perJob = 1e-3
	return float64(p.rules.Billing.Of(v.size)*(1+max(p.now.Sub(v.saved), 0).Std().Seconds())) + perJob
}

// doom proposes to preempt v for e.
func (p *pass) doom(v *tenure, e *entry, grounds string) {
	v.doomed = true
	v.leave(1)
	p.onUndo(func() {
		v.doomed = false
		v.leave(-1)
	})
	mode := p.rules.Preemption.Mode
	if !v.requeues {
		mode = proto.PreemptCancel
	}
	p.plan.Preemptions = append(p.plan.Preemptions, Preemption{Job: v.id, For: e.id, Mode: mode, Grace: p.grace(), Detail: grounds})
}

// renewClaim drops the victims that are gone, and reports whether the others are going.
func (p *pass) renewClaim(sl *slot) bool {
	sl.victims = slices.DeleteFunc(slices.Clone(sl.victims), func(v *tenure) bool { return v.gone })
	sl.from, sl.ready = p.now+1, p.now+1
	for _, v := range sl.victims {
		if sl.ready = max(sl.ready, v.until); !p.leaving(v) {
			return false
		}
	}
	return true
}
