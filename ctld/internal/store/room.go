package store

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"gangway/ctld/internal/disk"
	"gangway/proto"
)

// upkeep is what a Store needs to outlast a full disk and damaged records.
type upkeep struct {
	guard *disk.Guard
	// unreserved counts what has been written since the last prepareLog.
	unreserved atomic.Int64
	aside      aside
}

// Size returns the room that the store in dir takes.
func Size(dir string) (size int64) {
	entries, _ := os.ReadDir(dir) // none yet
	for _, entry := range entries {
		size += disk.Taken(filepath.Join(dir, entry.Name()))
	}
	return size
}

// Guard has every write wait for g to find room. It is for before the store is shared.
func (s *Store) Guard(g *disk.Guard) {
	s.guard = g
	s.prepareLog()
}

// Disk returns the store's guard, which may be nil.
func (s *Store) Disk() *disk.Guard { return s.guard }

// makeRoom comes before each transaction.
func (s *Store) makeRoom(changes []change) error {
	var size int64
	for _, c := range changes {
		size += int64(len(c.Key) + len(c.Value))
	}
	if s.guard != nil && s.unreserved.Add(size) > 1<<20 {
		s.unreserved.Store(0)
		s.prepareLog()
	}
	return s.guard.Await(size)
}

// prepareLog allocates Badger's write-ahead log, which is sparse, so that a
// commit cannot fault however quickly someone else fills the disk. It also sees
// to it that a small commit is a small write.
func (s *Store) prepareLog() {
	options := s.db.Opts()
	size := options.MemTableSize + s.db.MaxBatchSize()
	entries, _ := os.ReadDir(options.Dir)
	for _, entry := range slices.Backward(entries) {
		if filepath.Ext(entry.Name()) != ".mem" {
			continue
		}
		path := filepath.Join(options.Dir, entry.Name())
		if disk.Taken(path) < size && s.guard.Admit(size) == nil {
			_ = disk.Reserve(path, size) // without it, the guard's slack has to do
		}
		disk.MapSinglePages(path)
		return
	}
}

// Status says how the store is.
func (s *Store) Status() proto.StoreStatus {
	host, _ := os.Hostname() // only ever shown
	status := proto.StoreStatus{Host: host, Disk: s.guard.Status()}
	status.SetAside, status.Skipped = s.listAside()
	return status
}
