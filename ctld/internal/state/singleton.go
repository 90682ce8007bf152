package state

import (
	"hash/fnv"
	"slices"

	"gangway/proto"
)

// namesake is an entry in the index of live jobs and arrays by a hash of their
// owner and name.
type namesake struct {
	hash uint64
	id   proto.JobID
}

func namesakeOf(j *Job) namesake {
	h := fnv.New64a()
	_, _ = h.Write([]byte(string(j.Owner.Name) + "\x00" + j.Spec.Name)) // it never fails
	return namesake{h.Sum64(), j.Root()}
}

func (a namesake) before(b namesake) bool { return a.hash < b.hash || a.hash == b.hash && a.id < b.id }

// precedes reports whether j is an earlier job of the same owner and name.
func (j *Job) precedes(k *Job) bool {
	return j.Owner.Name == k.Owner.Name && j.Spec.Name == k.Spec.Name && j.Root() < k.Root()
}

// rival returns a job that a singleton must wait for: the nearest earlier one
// with its owner and name, or else a later one that has started.
func (m *Machine) rival(j *Job) (found *Job) {
	own, started := namesakeOf(j), j.Array.ID != 0 && m.Job(j.Array.ID) != nil && m.Job(j.Array.ID).underWay()
	visit := func(n namesake) bool {
		if n.hash != own.hash {
			return false
		}
		other := m.Job(n.id)
		// An earlier singleton waits for an array that has started, so the rest of that array must not wait for it.
		waitsForUs := started && slices.ContainsFunc(other.Unmet.Conditions, isSingleton)
		if other.precedes(j) && !waitsForUs || j.precedes(other) && other.underWay() {
			found = other
		}
		return found == nil
	}
	if m.namesakes.DescendLessOrEqual(own, visit); found == nil {
		m.namesakes.AscendGreaterOrEqual(own, visit)
	}
	return found
}

// underWay reports whether a job, or a live task of an array, has started.
func (j *Job) underWay() bool { return j.Run != nil || j.Tally.Unfinished > j.Tally.Unstarted }

func isSingleton(c proto.Condition) bool { return c.Kind == proto.Singleton }
