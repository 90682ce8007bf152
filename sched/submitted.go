package sched

import (
	"slices"

	"gangway/proto"
)

// submission is the live jobs that one of the caller's records stands for.
type submission struct {
	charter *charter
	count   int
}

// Track records how many live jobs, whether held, queued or running, go by an
// id. Zero forgets it. The limits on submitted jobs count these.
func (s *Scheduler) Track(id proto.JobID, user proto.UserName, spec *proto.JobSpec, count int) {
	old, sub := s.submissions.get(id), submission{}
	if count > 0 {
		sub = submission{s.queue.charterOf(user, spec), count}
		s.queue.refer(sub.charter, 0, count)
		s.tally(sub.charter, count)
	}
	if old.count > 0 {
		s.queue.refer(old.charter, 0, -old.count)
		s.tally(old.charter, -old.count)
	}
	s.submissions.set(id, sub)
}

func (s *Scheduler) tally(c *charter, count int) {
	s.bind(c)
	for _, m := range c.meters {
		m.submitted += count
	}
}

// checkRoom applies the limits on submitted jobs, to what j would add under its charter.
func (s *Scheduler) checkRoom(j Job, c *charter) error {
	old := s.submissions.get(j.ID)
	for _, m := range c.meters {
		adds := max(j.Count, 1)
		if old.count > 0 && slices.Contains(old.charter.meters, m) {
			adds -= old.count
		}
		if most := m.limits.Submitted; most != nil && adds > 0 && m.submitted+adds > *most {
			return forbidden("%s may have %s waiting or running, has %d, and this adds %d; submit fewer, or wait for some to end",
				m.meterKey, count(*most, "job"), m.submitted, adds)
		}
	}
	return nil
}
