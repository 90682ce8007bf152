package store

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dgraph-io/badger/v4"

	"gangway/proto"
	"gangway/proto/backup"
)

// partialKey is there from the start of a Replace until its end.
const partialKey table = 'P'

// local reports whether t concerns this one store, and so is in no copy of it.
// The tables with capital letters do.
func (t table) local() bool {
	return t >= 'A' && t <= 'Z' || t == versionKey || t == intentKey || t == intentPieces
}

// Snapshot is the store as it was between two commits. Until it is closed,
// Badger keeps whatever has been replaced since.
//
// It is one read transaction. Badger's own Backup uses several, and can hold
// half of a commit.
type Snapshot struct {
	db    *badger.DB
	txn   *badger.Txn
	taken proto.Time
}

// Snapshot may be called from any goroutine, and never holds up the writer.
func (s *Store) Snapshot() (*Snapshot, error) {
	for giveUp := time.Now().Add(10 * time.Second); time.Now().Before(giveUp); time.Sleep(time.Millisecond) {
		n := &Snapshot{s.db, s.db.NewTransaction(false), proto.Now()}
		if !has(n.txn, key(intentKey)) && !has(n.txn, key(partialKey)) {
			return n, nil
		}
		n.Close()
	}
	return nil, proto.Errorf(proto.Unavailable, "the store is in the middle of a large write; try again")
}

// has takes a key that cannot be read to be there.
func has(txn *badger.Txn, k keyBytes) bool {
	_, err := txn.Get(k)
	return !errors.Is(err, badger.ErrKeyNotFound)
}

// Close lets go of the snapshot.
func (n *Snapshot) Close() { n.txn.Discard() }

// Write streams every record that is not local. Of h it fills in all but Cluster.
func (n *Snapshot) Write(to io.Writer, h backup.Header) error {
	if err := verify(n.db); err != nil {
		return fmt.Errorf("the store's files are damaged: %w", err)
	}
	h.Format, h.Release, h.Taken = formatVersion, proto.Version, n.taken
	w := backup.NewWriter(to, h)
	err := scanShared(n.txn, func(item *badger.Item) error {
		return item.Value(func(value []byte) error { return w.Add(item.Key(), value) })
	})
	if err != nil {
		return err
	}
	return w.Close()
}

// verify checks Badger's tables, whose iterators take a damaged block for the end.
func verify(db *badger.DB) (err error) {
	defer func() {
		if recover() != nil { // Badger trips over its own error
			err = errors.New("a block of a table cannot be read")
		}
	}()
	return db.VerifyChecksum()
}

// scanShared visits the records of the tables that are not local.
func scanShared(txn *badger.Txn, visit func(*badger.Item) error) error {
	it := txn.NewIterator(badger.IteratorOptions{})
	defer it.Close()
	for it.Rewind(); it.Valid(); {
		if t := table(it.Item().Key()[0]); t.local() {
			it.Seek(key(t + 1))
			continue
		}
		if err := visit(it.Item()); err != nil {
			return err
		}
		it.Next()
	}
	return nil
}

// Replace makes the store hold what a Snapshot wrote, and leaves its local
// tables alone. It is for the writer. If it fails after the header, or is cut
// short, the store is Partial until another succeeds.
func (s *Store) Replace(from io.Reader) (backup.Header, error) {
	r, err := backup.NewReader(from)
	if err != nil {
		return backup.Header{}, err
	}
	if r.Format > formatVersion {
		return r.Header, fmt.Errorf("it has format %d, and gctld %s reads up to %d; use release %q, which wrote it, or a later one", r.Format, proto.Version, formatVersion, r.Release)
	}
	if err := s.writeHere([]change{put(key(partialKey), true)}); err != nil {
		return r.Header, err
	}
	b := bulk{store: s}
	err = s.db.View(func(txn *badger.Txn) error {
		return scanShared(txn, func(item *badger.Item) error { return b.add(remove(item.KeyCopy(nil))) })
	})
	if err == nil {
		err = r.Each(func(k, value []byte) error {
			if table(k[0]).local() {
				return fmt.Errorf("it is damaged: no copy has the key %.40q", k)
			}
			return b.add(change{k, value})
		})
	}
	if err != nil {
		return r.Header, err
	}
	s.purged = 0
	return r.Header, s.writeHere(append(b.changes, put(key(versionKey), r.Format), remove(key(partialKey))))
}

// Partial reports whether a Replace has begun and not ended, so that the
// records are not to be used.
func (s *Store) Partial() bool {
	txn := s.db.NewTransaction(false)
	defer txn.Discard()
	return has(txn, key(partialKey))
}

// bulk writes changes that need not be atomic, a chunk or so at a time.
type bulk struct {
	store   *Store
	changes []change
	size    int
}

func (b *bulk) add(c change) error {
	b.changes = append(b.changes, c)
	if b.size += len(c.Key) + len(c.Value) + 64; b.size < chunkSize {
		return nil
	}
	changes := b.changes
	b.changes, b.size = nil, 0
	return b.store.writeHere(changes)
}
