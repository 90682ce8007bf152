package store

import (
	"github.com/dgraph-io/badger/v4"
)

// InMemory returns a small store that lasts until it is closed. It is for
// simulations, which need thousands.
func InMemory() (*Store, error) {
	db, err := badger.Open(badger.DefaultOptions("").WithInMemory(true).WithDetectConflicts(false).
		WithMemTableSize(memTableSize).WithBlockCacheSize(1 << 20).WithMetricsEnabled(false).WithLogger(nil))
	if err != nil {
		return nil, err
	}
	s := &Store{db: db}
	return s, s.prepare()
}
