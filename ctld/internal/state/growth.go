package state

import (
	"fmt"
	"maps"
	"slices"

	"gangway/proto"
)

// What one job can come to. Its attempts are all in its record, which has to
// fit a message, and its nodes remember each of its steps.
const (
	maxAttempts = 10_000
	// maxShares counts the nodes of all its attempts.
	maxShares = 200_000
	maxSteps  = 100_000
)

// spent says why a job can have no further attempt, if it cannot.
func (j *Job) spent() string {
	shares := 0
	for i := range j.Attempts {
		shares += len(j.Attempts[i].Shares)
	}
	if len(j.Attempts) < maxAttempts && shares < maxShares {
		return ""
	}
	return fmt.Sprintf("it has had %d attempts, which is the most for a job of its size", len(j.Attempts))
}

const tidyEvery = 10 * proto.Minute

// tidy forgets what concerns only jobs that have ended. Such entries do no
// harm, but would pile up behind a distant deadline or a job that runs for months.
func (m *Machine) tidy() {
	if m.now < m.tidied.Add(tidyEvery) {
		return
	}
	m.tidied = m.now
	ended := func(id proto.JobID) bool { return id != 0 && !m.Has(id) }
	var needless []alarm
	m.alarms.Ascend(func(a alarm) bool {
		if ended(a.job) || a.node != "" && m.Node(a.node) == nil {
			needless = append(needless, a)
		}
		return true
	})
	for _, a := range needless {
		m.alarms.Delete(a)
	}
	for target, waiting := range m.watchers {
		if maps.DeleteFunc(waiting, func(id proto.JobID, _ struct{}) bool { return ended(id) }); len(waiting) == 0 {
			delete(m.watchers, target)
		}
	}
	for _, a := range m.arrays {
		seen := map[proto.JobID]bool{}
		a.parked = slices.DeleteFunc(a.parked, func(id proto.JobID) (drop bool) {
			drop, seen[id] = seen[id] || ended(id), true
			return drop
		})
	}
}
