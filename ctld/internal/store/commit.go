package store

import (
	"errors"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"gangway/ctld/internal/state"
)

// Commit stores a batch: all of it or none, and on disk when it returns. After
// an error the machine is ahead of the store, and must be thrown away.
func (s *Store) Commit(b *state.Batch) error {
	if s.failed != nil {
		return s.failed
	}
	changes, err := s.blobChanges(b.Blobs)
	if err != nil {
		return err
	}
	feed, err := s.feedChanges(b.Feed)
	if err != nil {
		return err
	}
	changes = append(append(changes, feed...), jobChanges(b)...)
	changes = append(changes, s.auditChanges(b.Audit)...)
	// A renewal stores nothing, yet must not come from a leader that has been replaced.
	if changes = append(changes, clusterChanges(b)...); len(changes) == 0 && slices.ContainsFunc(b.Orders, func(o state.Order) bool { return o.Renewed != 0 }) {
		return s.Confirm()
	}
	return s.write(changes)
}

func jobChanges(b *state.Batch) (changes []change) {
	for _, j := range b.Revived {
		changes = append(changes, unarchive(j)...)
	}
	for id, j := range b.Jobs {
		if !j.State.Ended() {
			changes = append(changes, put(key(liveJobs).id(id), j))
			continue
		}
		changes = append(changes, remove(key(liveJobs).id(id)), put(key(endedJobs).id(id), j))
		for _, k := range indexKeys(j) {
			changes = append(changes, put(k, id))
		}
	}
	for ref, step := range b.Steps {
		changes = append(changes, put(stepKey(ref), step))
	}
	for _, e := range b.Events {
		changes = appendEvent(changes, e)
	}
	return changes
}

func unarchive(j *state.Job) []change {
	changes := []change{remove(key(endedJobs).id(j.ID))}
	for _, k := range indexKeys(j) {
		changes = append(changes, remove(k))
	}
	return changes
}

func clusterChanges(b *state.Batch) (changes []change) {
	if b.Site != nil {
		changes = append(changes, siteChanges(b.Site)...)
	}
	if b.LastID != 0 {
		changes = append(changes, put(key(lastIDKey), b.LastID))
	}
	for _, t := range b.Tokens {
		if k := key(tokens).bytes(t.Hash[:]); t.Deleted() {
			changes = append(changes, remove(k))
		} else {
			changes = append(changes, put(k, t))
		}
	}
	for _, r := range b.Usage {
		changes = append(changes, put(key(usage).bytes([]byte(r.Key)), r))
	}
	for name, n := range b.Nodes {
		if k := key(nodes).bytes([]byte(name)); n == nil {
			changes = append(changes, remove(k))
		} else {
			changes = append(changes, put(k, n))
		}
	}
	for _, submitted := range b.Keys {
		if k := key(submissionKeys).bytes(submitted.Hash[:]); submitted.Expired() {
			changes = append(changes, remove(k))
		} else {
			changes = append(changes, put(k, submitted))
		}
	}
	return changes
}

// blobChanges stores only the blobs that are new, and records every owner.
func (s *Store) blobChanges(owned []state.OwnedBlob) (changes []change, err error) {
	if len(owned) == 0 {
		return nil, nil
	}
	txn := s.db.NewTransaction(false)
	defer txn.Discard()
	seen := map[state.Digest]bool{}
	for _, b := range owned {
		changes = append(changes, put(key(blobOwners).bytes(b.Digest[:]).id(b.Owner), struct{}{}))
		if seen[b.Digest] {
			continue
		}
		seen[b.Digest] = true
		k := key(blobs).bytes(b.Digest[:])
		if _, err := txn.Get(k); errors.Is(err, badger.ErrKeyNotFound) {
			changes = append(changes, put(k, b.Data))
		} else if err != nil {
			return nil, err
		}
	}
	return changes, nil
}
