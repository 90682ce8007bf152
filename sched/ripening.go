package sched

import (
	"fmt"
	"slices"
	"sort"

	"gangway/proto"
)

// maxRipenings bounds the jobs for which one pass looks ahead to a preemption.
const maxRipenings = 8

// ripening is a preemption that only its victims' minimum run time puts off.
// It serves explanations, and no decision rests on it.
type ripening struct {
	at    proto.Time
	claim *slot
}

// ripeAt is when v has had its minimum run time.
func (p *pass) ripeAt(v *tenure) proto.Time {
	return v.started.Add(proto.Duration(p.rules.Preemption.MinRunTime))
}

// lookAhead notes the first moment at which e would find enough victims.
func (p *pass) lookAhead(e *entry, q quest, ready proto.Time) {
	h := &p.hunts
	_, seen := h.ripenings[e]
	if seen || len(h.young[q.right]) == 0 || h.looks >= maxRipenings && (p.subject == nil || p.subject.entry != e) || p.limitOn(e.class, q.route).meter != nil {
		return
	}
	h.looks++
	prey := slices.DeleteFunc(slices.Concat(h.young[q.right], h.prey[q.right]), func(v *tenure) bool { return h.spokenFor[v] })
	slices.SortStableFunc(prey, p.byCost)
	var times []proto.Time
	for _, v := range h.young[q.right] {
		times = append(times, p.ripeAt(v))
	}
	slices.Sort(times)
	times = slices.Compact(times)
	var found ripening
	var chosen []*tenure
	enough := func(i int) bool {
		claim, victims := p.claim(e.class, q, slices.DeleteFunc(slices.Clone(prey), func(v *tenure) bool { return p.ripeAt(v) > times[i] }), ready)
		if claim != nil {
			found, chosen = ripening{times[i], claim}, victims
		}
		return claim != nil
	}
	if !enough(len(times) - 1) {
		return
	}
	sort.Search(len(times)-1, enough)
	if !slices.ContainsFunc(chosen, func(v *tenure) bool { return p.ripeAt(v) > p.now }) {
		return
	}
	h.ripenings[e] = found
	for _, v := range chosen {
		h.spokenFor[v] = true
	}
}

// ripens says why e waits, if preempting later would start it before the slot that it has, if any.
func (p *pass) ripens(e *entry, reserved *slot) (_ note, ok bool) {
	r, ok := p.hunts.ripenings[e]
	start := r.at.Add(p.grace())
	if !ok || start > e.class.lastStart() || reserved != nil && (reserved.isClaim() || reserved.from <= start) {
		return note{}, false
	}
	detail := fmt.Sprintf("%s; it may preempt %s after the min_run_time of %s, for the room on ",
		r.claim.route.needs, nameJobs(r.claim.victims), proto.Duration(p.rules.Preemption.MinRunTime))
	return note{Wait: Wait{Reason: proto.ReasonResources, Detail: detail, Start: start}, on: r.claim.parts}, true
}
