package sched

import (
	"cmp"
	"slices"

	"gangway/proto"
	"gangway/sched/fairshare"
)

// Complete fills in a job's default account and QOS. It returns the longest
// time limit that the policy lets the job have in its first partition.
func (s *Scheduler) Complete(user proto.UserName, spec *proto.JobSpec) (longest proto.Duration) {
	p := s.rules.settle(partyOf(user, spec))
	spec.Account, spec.QOS = cmp.Or(p.account, spec.Account), cmp.Or(p.qos, spec.QOS)
	if s.rules.authorize(p).err != nil || len(spec.Partitions) == 0 {
		return proto.Unlimited
	}
	if _, err := s.partition(spec.Partitions[0]); err != nil {
		return proto.Unlimited
	}
	return s.rules.termsOf(p, spec.Partitions[0]).maxTime()
}

// bind applies the policy to a charter, or says why it allows none of its jobs.
func (s *Scheduler) bind(c *charter) refusal {
	if c.rules == s.rules {
		return c.denial
	}
	c.rules, c.terms, c.closes, c.meters = s.rules, nil, 0, nil
	for _, name := range c.partitions {
		t := s.rules.termsOf(c.party, name)
		c.terms = append(c.terms, t)
		for _, m := range t.meters {
			if !slices.Contains(c.meters, m) {
				c.meters = append(c.meters, m)
			}
		}
	}
	p := s.rules.settle(c.party)
	if c.denial = s.rules.authorize(p); c.denial.err == nil && c.reservation != "" {
		c.closes, c.denial.err = s.rules.admitTo(c.reservation, p)
		c.denial.reason = proto.ReasonReservation
	}
	if c.denial.err != nil {
		c.terms = nil
	}
	return c.denial
}

func (c *charter) association() fairshare.Association { return c.terms[0].association() }

// termsOn returns the terms in the partition of one of c's routes.
func (c *charter) termsOn(r *route) *terms {
	if len(c.terms) == 1 {
		return c.terms[0]
	}
	return c.terms[slices.Index(c.partitions, r.partitionName)]
}

// refusal says why c could never take r.
func (s *Scheduler) refusal(c *class, r *route) refusal {
	if r.err != nil {
		return refusal{proto.ReasonUnsatisfiable, r.err}
	}
	t, asked := c.termsOn(r), c.shortest(r)
	if asked > r.maxTime() {
		return refusal{proto.ReasonPartitionTime, unsatisfiable("%s time asked; the most in partition %s is %s; lower --time, add --time-min or choose another partition",
			asked, r.partitionName, r.maxTime())}
	}
	if asked > t.maxTime() {
		reason := proto.ReasonQOSTime
		if t.timer.isAssociation() {
			reason = proto.ReasonAssocTime
		}
		return refusal{reason, forbidden("%s time asked; the most for %s is %s; lower --time or add --time-min", asked, t.timer.meterKey, t.maxTime())}
	}
	for _, m := range t.meters {
		x := cmp.Or(m.exceeded(use{}, useOf(r.least)), m.overspent(0, gpuSeconds(gpusOf(r.least), asked)))
		switch {
		case x.meter == nil:
		case x.key == gpuHoursLimit && asked == proto.Unlimited:
			return refusal{x.reason(), forbidden("%s, so a job with GPUs needs a time limit; add --time", x.rule(s.rules.LimitPeriod))}
		default:
			return refusal{x.reason(), forbidden("%s, and this job alone needs %s; ask for less, or ask an administrator", x.rule(s.rules.LimitPeriod), showNumber(x.asked))}
		}
	}
	return refusal{}
}

// refusal is why jobs can never run somewhere. Its err is nil if they can.
type refusal struct {
	reason proto.Reason
	err    error
}
