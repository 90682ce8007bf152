package state

import (
	"cmp"

	"gangway/proto"
)

// alarm asks for another look at a job, a node or, with neither, the tokens.
// One that turns out to be needless does no harm, so only tidy withdraws any.
type alarm struct {
	at   proto.Time
	job  proto.JobID
	node proto.NodeName
}

func (a alarm) before(b alarm) bool {
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.job, b.job), cmp.Compare(a.node, b.node)) < 0
}

func (m *Machine) setAlarm(a alarm) {
	if a.at != proto.Never {
		m.alarms.ReplaceOrInsert(a)
	}
}

// NextTick returns when the next Tick is due, or proto.Never.
func (m *Machine) NextTick() proto.Time {
	next := m.keys.nextExpiry()
	if a, ok := m.alarms.Min(); ok {
		next = min(next, a.at)
	}
	if m.plan != nil {
		next = min(next, m.plan.Due)
	}
	return next
}

// Tick lets time pass. Time limits are not its business: the nodes keep them,
// so that they hold while the controller is away.
type Tick struct{}

func (Tick) apply(m *Machine) (Result, error) {
	for a, ok := m.alarms.Min(); ok && a.at <= m.now; a, ok = m.alarms.Min() {
		m.alarms.DeleteMin()
		if a.job != 0 {
			m.stale = append(m.stale, a.job)
		} else if a.node == "" {
			m.sweepTokens()
		} else if n := m.Node(a.node); n != nil {
			if until := n.Probation.Until; until != 0 && until <= m.now {
				m.review(n, n.Cases)
			}
			m.checkSilence(m.Node(a.node))
		}
	}
	m.expireKeys()
	m.tidy()
	return Result{}, nil
}
