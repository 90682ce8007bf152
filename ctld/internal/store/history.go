package store

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/dgraph-io/badger/v4"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

// Ended returns a job or one array task that has ended, or nil. A task that
// was cancelled along with others gives the record that they share.
func (s *Store) Ended(ref proto.JobRef) (*state.Job, error) {
	if ref.Tasks.IsZero() {
		return read[state.Job](s, key(endedJobs).id(ref.ID))
	}
	id, err := read[proto.JobID](s, arrayKey(ref.ID, false).number(int64(ref.Tasks.Min())))
	if err != nil {
		return nil, err
	}
	if id != nil {
		return s.Ended(proto.JobRef{ID: *id})
	}
	shared := arrayKey(ref.ID, true)
	for j, err := range s.indexed(shared, shared) {
		if err != nil || j.Array.Tasks.Has(ref.Tasks.Min()) {
			return j, err
		}
	}
	return nil, nil
}

// EndedJob is Ended for the state machine, which must not go on after a
// failed read: the next Commit fails instead.
func (s *Store) EndedJob(ref proto.JobRef) *state.Job {
	j, err := s.Ended(ref)
	s.failed = cmp.Or(s.failed, err)
	return j
}

// EndedTasks yields the ended records of an array's tasks.
func (s *Store) EndedTasks(array proto.JobID) iter.Seq2[*state.Job, error] {
	prefix := key(byArray).id(array)
	return s.indexed(prefix, prefix)
}

// EndedSince yields, by end time, one user's jobs or, with no user, everyone's.
func (s *Store) EndedSince(user proto.UserName, since proto.Time) iter.Seq2[*state.Job, error] {
	return s.indexed(endsOf(user), endsOf(user).time(since))
}

func endsOf(user proto.UserName) keyBytes {
	if user == "" {
		return key(byEnd)
	}
	return userKey(user)
}

func (s *Store) indexed(prefix, start keyBytes) iter.Seq2[*state.Job, error] {
	return func(yield func(*state.Job, error) bool) {
		err := s.db.View(func(txn *badger.Txn) error {
			return scan(txn, prefix, start, func(item *badger.Item) (bool, error) {
				j, err := s.indexedJob(txn, item)
				if err != nil {
					return false, err
				}
				return j == nil || yield(j, nil), nil
			})
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// Events returns a job's event log.
func (s *Store) Events(id proto.JobID) (log []proto.Event, err error) {
	err = s.view(func(txn *badger.Txn) error { return collect(txn, key(events).id(id), &log) })
	return log, err
}

// Steps returns the steps of all of a job's attempts, but for the batch steps.
func (s *Store) Steps(j *state.Job) (all []*state.Step, err error) {
	if j.Steps == 0 {
		return nil, nil
	}
	err = s.view(func(txn *badger.Txn) error { return collect(txn, key(steps).id(j.ID), &all) })
	return all, err
}

// Step returns one step, or nil.
func (s *Store) Step(ref proto.StepRef) (*state.Step, error) {
	return read[state.Step](s, stepKey(ref))
}

// Blob returns the content with that digest. The zero digest is that of nothing.
func (s *Store) Blob(d state.Digest) ([]byte, error) {
	if d == (state.Digest{}) {
		return nil, nil
	}
	data, err := read[[]byte](s, key(blobs).bytes(d[:]))
	if data == nil {
		return nil, cmp.Or(err, fmt.Errorf("the store lacks the content %x", d[:8]))
	}
	return *data, err
}
