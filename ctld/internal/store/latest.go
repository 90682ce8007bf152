package store

import (
	"iter"

	"github.com/dgraph-io/badger/v4"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

// EndedLast yields one user's jobs or, with no user, everyone's: the latest to end first.
func (s *Store) EndedLast(user proto.UserName) iter.Seq2[*state.Job, error] {
	prefix := endsOf(user)
	return func(yield func(*state.Job, error) bool) {
		err := s.db.View(func(txn *badger.Txn) error {
			it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix, Reverse: true})
			defer it.Close()
			for it.Seek(prefix.time(proto.Never)); it.Valid(); it.Next() {
				j, err := s.indexedJob(txn, it.Item())
				if err != nil || j != nil && !yield(j, nil) {
					return err
				}
			}
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// indexedJob returns the ended job that an index entry names, or nil.
func (s *Store) indexedJob(txn *badger.Txn, entry *badger.Item) (j *state.Job, err error) {
	var id proto.JobID
	_ = s.cope(decode(entry, &id)) // which leaves it zero, and no job's
	err = s.cope(getInto(txn, key(endedJobs).id(id), &j))
	return j, err
}
