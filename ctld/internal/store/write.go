package store

import (
	"errors"

	"github.com/dgraph-io/badger/v4"

	"gangway/proto/codec"
)

// change sets a key or, with no value, deletes it.
type change struct {
	Key   []byte `cbor:"1,keyasint"`
	Value []byte `cbor:"2,keyasint,omitempty"`
}

func put[T any](k keyBytes, record T) change { return change{k, codec.Marshal(record)} }
func remove(k keyBytes) change               { return change{Key: k} }

// writeHere makes changes to this store alone, atomically whatever their number.
// When they are too many for one transaction, it first stores them in pieces and
// then the number of pieces, from which point Open would carry them out after a crash.
func (s *Store) writeHere(changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	err := s.transact(changes)
	if !errors.Is(err, badger.ErrTxnTooBig) {
		return err
	}
	if err := s.recordIntent(changes); err != nil {
		return err
	}
	return s.finishIntent()
}

func (s *Store) recordIntent(changes []change) error {
	pieces := chunks(changes)
	for i, piece := range pieces {
		if err := s.transact([]change{put(key(intentPieces).number(int64(i)), piece)}); err != nil {
			return err
		}
	}
	return s.transact([]change{put(key(intentKey), len(pieces))})
}

func (s *Store) transact(changes []change) error {
	if err := s.makeRoom(changes); err != nil {
		return err
	}
	if len(changes) > 0 && table(changes[0].Key[0]) != logStateKey && table(changes[0].Key[0]) != logEntries { // those come beside the writer
		changes = s.afterEvictions(changes)
	}
	return s.db.Update(func(txn *badger.Txn) (err error) {
		for i := 0; i < len(changes) && err == nil; i++ {
			if c := changes[i]; c.Value == nil {
				err = txn.Delete(c.Key)
			} else {
				err = txn.Set(c.Key, c.Value)
			}
		}
		return err
	})
}

// chunks cuts changes into pieces that each fit a transaction. Values of
// chunkSize or more go to the value log, and take no room there.
func chunks(changes []change) (pieces [][]change) {
	const overhead = 256
	start, size := 0, 0
	for i, c := range changes {
		if size += len(c.Value) + overhead; size >= chunkSize || i == len(changes)-1 {
			pieces, start, size = append(pieces, changes[start:i+1]), i+1, 0
		}
	}
	return pieces
}

// finishIntent deletes each piece along with carrying it out, so it can itself
// be cut short.
func (s *Store) finishIntent() error {
	count, err := read[int64](s, key(intentKey))
	if count == nil || err != nil {
		return err
	}
	for i := range *count {
		k := key(intentPieces).number(i)
		piece, err := read[[]change](s, k)
		if piece != nil {
			err = s.transact(append(*piece, remove(k)))
		}
		if err != nil {
			return err
		}
	}
	return s.transact([]change{remove(key(intentKey))})
}
