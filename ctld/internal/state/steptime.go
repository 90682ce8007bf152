package state

import (
	"slices"

	"gangway/proto"
)

// The machine keeps the wall clock's time, which can be set. A step backwards
// does no harm: the machine's time stands still until the clock has caught up,
// so things happen late. A step forwards must not count as time that has
// passed, or it would end leases, time limits and the memory of submissions.

// leastStep is well above the error of reading two clocks one after the other.
const leastStep = proto.Second

// ReadClock tells the machine the time, by the wall clock and by one that is
// never set. Its owner calls it before each Apply and Schedule.
func (m *Machine) ReadClock(now proto.Time, steady proto.Duration) {
	origin := now.Add(-steady)
	step := origin.Sub(m.origin)
	if m.origin != 0 && max(step, -step) <= leastStep {
		return
	}
	known := m.origin != 0
	m.origin = origin
	if leap := min(step, now.Sub(m.now)); known && leap > 0 {
		m.now = now
		m.leap(leap)
	}
}

// leap moves on the instants from which lengths of time are measured.
func (m *Machine) leap(by proto.Duration) {
	shift := func(times ...*proto.Time) {
		for _, t := range times {
			if *t != 0 {
				*t = t.Add(by)
			}
		}
	}
	m.fences.shift(by)
	m.keys.shift(by)
	var active []proto.JobID
	for _, n := range slices.Collect(m.Nodes()) {
		m.changeNode(n, func(n *Node) { shift(&n.lost) })
		active = append(active, n.Jobs...)
	}
	slices.Sort(active)
	for _, id := range slices.Compact(active) {
		j := m.edit(m.Job(id))
		a, run := j.Current(), j.Run
		shift(&a.Started, &a.SuspendedAt, &a.Saved, &run.Ended, &run.InspectUntil)
		if run.Notice != nil {
			run.Notice = new(*run.Notice)
			shift(&run.Notice.Began, &run.Notice.Ends)
		}
		for _, s := range m.steps[id] {
			s = m.editStep(s)
			shift(&s.Started, &s.Ended)
		}
		m.occupy(j)
	}
}
