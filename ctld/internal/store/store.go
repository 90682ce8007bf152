// Package store keeps the controller's records in Badger: the live state that
// a restart rebuilds, and the history, which stays on disk.
//
// One goroutine writes; any number may read.
package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"

	"gangway/proto"
)

// formatVersion rises with each change that an older release could misread.
const formatVersion = 1

// Badger keeps eight buffers for building tables, which each grow to four times
// a memtable or fifteen times a table. So both are small.
const (
	// memTableSize can never be lowered, since the log of an older one must fit.
	memTableSize = 8 << 20
	tableSize    = 2 << 20
	// chunkSize is under half of what one transaction holds.
	chunkSize = memTableSize / 16
)

// Store is an open database.
type Store struct {
	db *badger.DB
	upkeep
	// failed is a read error that the state machine could not be told of.
	failed error
	// purged is how far a purge has come, so that its next chunk starts there.
	purged proto.Time
	// replicator is nil unless the controller is one of a group.
	replicator atomic.Pointer[Replicator]
}

// Open opens or creates the store in dir, which the caller must have locked.
func Open(dir string, log *slog.Logger) (*Store, error) {
	if err := removeStillborn(dir); err != nil {
		return nil, err
	}
	options := badger.DefaultOptions(dir).
		WithSyncWrites(true).
		WithDetectConflicts(false). // there is one writer
		WithVerifyValueChecksum(true).
		WithMemTableSize(memTableSize).
		WithValueThreshold(chunkSize).
		WithNumMemtables(3).
		WithNumCompactors(2).
		WithBaseTableSize(tableSize).
		WithBlockCacheSize(16 << 20).
		WithValueLogFileSize(256 << 20).
		WithMetricsEnabled(false).
		WithLogger(logger{log})
	options.TableSizeMultiplier = 1
	db, err := badger.Open(options)
	if err != nil {
		return nil, fmt.Errorf("opening the store in %s: %w", dir, err)
	}
	s := &Store{db: db}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("the store in %s: %w", dir, err), db.Close())
	}
	return s, nil
}

// removeStillborn deletes log files that a crash left before they were given
// a size. They hold nothing, and Badger refuses to start beside them.
func removeStillborn(dir string) error {
	entries, _ := os.ReadDir(dir) // Badger creates it, or says what is wrong
	for _, entry := range entries {
		ext := filepath.Ext(entry.Name())
		if info, err := entry.Info(); err == nil && info.Size() == 0 && (ext == ".mem" || ext == ".vlog") {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) prepare() error {
	version, err := read[int](s, key(versionKey))
	switch {
	case err != nil:
		return err
	case version == nil:
		return s.writeHere([]change{put(key(versionKey), formatVersion)})
	case *version > formatVersion:
		return fmt.Errorf("it has format %d, and gctld %s reads up to %d; run the release that wrote it, or a later one", *version, proto.Version, formatVersion)
	}
	return s.finishIntent()
}

// Close flushes and closes the store.
func (s *Store) Close() error {
	if s.guard.Paused() != nil { // the flush would crash, and all is in Badger's log
		return nil
	}
	return s.db.Close()
}

// logger passes on Badger's problems, and drops its chatter.
type logger struct{ log *slog.Logger }

func (l logger) Errorf(format string, args ...any) {
	l.log.Error("store: " + strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (l logger) Warningf(format string, args ...any) {
	l.log.Warn("store: " + strings.TrimSpace(fmt.Sprintf(format, args...)))
}
func (logger) Infof(string, ...any)  {}
func (logger) Debugf(string, ...any) {}
