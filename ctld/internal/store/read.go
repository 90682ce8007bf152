package store

import (
	"encoding/binary"
	"errors"

	"github.com/dgraph-io/badger/v4"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/codec"
)

// Load reads the live state.
func (s *Store) Load() (saved state.Saved, err error) {
	err = s.view(func(txn *badger.Txn) error {
		var withSteps []proto.JobID
		err := errors.Join(
			loadSite(txn, &saved.Site),
			loadLastID(txn, &saved.LastID),
			loadFeed(txn, &saved.Feed),
			collect(txn, key(tokens), &saved.Tokens),
			collect(txn, key(nodes), &saved.Nodes),
			collect(txn, key(submissionKeys), &saved.Keys),
			collect(txn, key(usage), &saved.Usage),
			each(txn, key(liveJobs), func(j *state.Job) {
				if j.Run != nil && j.Run.NextStep > 0 {
					withSteps = append(withSteps, j.ID)
				}
				saved.Jobs.Add(j)
			}),
		)
		for _, id := range withSteps {
			err = errors.Join(err, each(txn, key(steps).id(id), func(step *state.Step) {
				if !step.State.Ended() {
					saved.Steps = append(saved.Steps, step)
				}
			}))
		}
		return err
	})
	return saved, err
}

// view runs f on one snapshot, and sets aside the records that it could not
// read. So f should go on after getInto or collect fails, and join the errors.
func (s *Store) view(f func(*badger.Txn) error) error { return s.cope(s.db.View(f)) }

// read returns the record under k, or nil.
func read[T any](s *Store, k keyBytes) (record *T, err error) {
	err = s.view(func(txn *badger.Txn) error { return getInto(txn, k, &record) })
	return record, err
}

// getInto leaves into as it is if there is no such key, or it cannot be read.
func getInto[T any](txn *badger.Txn, k keyBytes, into *T) error {
	item, err := txn.Get(k)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return decode(item, into)
}

// decode fails only with an *unreadable.
func decode[T any](item *badger.Item, into *T) error {
	var record T
	err := item.Value(func(data []byte) error {
		if len(data) == 1 && (data[0] == cborNull || data[0] == cborUndefined) {
			return errors.New("it is null")
		}
		return codec.Unmarshal(data, &record)
	})
	if err == nil {
		err = checkRecord(item.Key(), record)
	}
	if err != nil {
		value, _ := item.ValueCopy(nil) // none, if that was the trouble
		return &unreadable{change{item.KeyCopy(nil), value}, err}
	}
	*into = record
	return nil
}

// These decode into anything, and leave it empty.
const cborNull, cborUndefined = 0xf6, 0xf7

// scan visits the keys with a prefix, from start on, while visit returns true.
func scan(txn *badger.Txn, prefix, start keyBytes, visit func(*badger.Item) (bool, error)) error {
	it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer it.Close()
	for it.Seek(start); it.Valid(); it.Next() {
		if more, err := visit(it.Item()); !more || err != nil {
			return err
		}
	}
	return nil
}

// collect appends the records with a prefix.
func collect[T any](txn *badger.Txn, prefix keyBytes, into *[]T) error {
	return each(txn, prefix, func(record T) { *into = append(*into, record) })
}

// each visits the records with a prefix. Its error lists those that it had to leave out.
func each[T any](txn *badger.Txn, prefix keyBytes, visit func(T)) error {
	var skipped []error
	err := scan(txn, prefix, prefix, func(item *badger.Item) (bool, error) {
		var record T
		if err := decode(item, &record); err != nil {
			skipped = append(skipped, err)
		} else {
			visit(record)
		}
		return true, nil
	})
	return errors.Join(append(skipped, err)...)
}

// highest returns the number that follows prefix in its last key, or zero.
func highest(txn *badger.Txn, prefix keyBytes) int64 {
	it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix, Reverse: true})
	defer it.Close()
	if it.Seek(prefix.bytes([]byte{0xff})); it.Valid() && len(it.Item().Key()) >= len(prefix)+8 {
		return numberAt(it.Item().Key(), len(prefix))
	}
	return 0
}

func numberAt(k []byte, offset int) int64 { return int64(binary.BigEndian.Uint64(k[offset:])) }
