package store

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

// lifetimes part the ended jobs into classes, by the longest time from submission
// to end. Those of a class that were submitted by some time have all ended by a
// known later one, where a search can stop.
var lifetimes = [...]proto.Duration{proto.Hour, 8 * proto.Hour, 64 * proto.Hour, 512 * proto.Hour, 4096 * proto.Hour, proto.Unlimited}

func lifetimeClass(j *state.Job) int {
	class, _ := slices.BinarySearch(lifetimes[:], j.Ended.Sub(j.Submitted))
	return class
}

// Candidates yields, in no promised order, ended jobs among which are all that
// f matches. Its work goes by f's users and times, not by the size of the history.
func (s *Store) Candidates(f proto.JobFilter) iter.Seq2[*state.Job, error] {
	return s.search(f, (*search).unordered)
}

// CandidatesByID is Candidates in order of id, from the one after the given id.
func (s *Store) CandidatesByID(f proto.JobFilter, order proto.Order, after proto.JobID) iter.Seq2[*state.Job, error] {
	return s.search(f, func(q *search) error { return q.byID(order == proto.NewestFirst, after) })
}

// search is one look through one snapshot of the history.
type search struct {
	store *Store
	txn   *badger.Txn
	// window is the part of a filter that the indexes know about.
	window proto.JobFilter
	yield  func(*state.Job) bool
	// work counts the index entries and the records that it has read.
	work int
}

func (s *Store) search(f proto.JobFilter, run func(*search) error) iter.Seq2[*state.Job, error] {
	return func(yield func(*state.Job, error) bool) {
		err := s.db.View(func(txn *badger.Txn) error {
			return run(&search{
				store: s, txn: txn, yield: func(j *state.Job) bool { return yield(j, nil) },
				window: proto.JobFilter{Users: f.Users, EndedSince: f.EndedSince, SubmittedBefore: f.SubmittedBefore},
			})
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// stretch is the entries of one index that end between two times, or at either.
type stretch struct {
	index    keyBytes
	from, to proto.Time
}

// stretches cover the window, and name no job twice.
func (q *search) stretches() (all []stretch) {
	users := []proto.UserName{""}
	if len(q.window.Users) > 0 {
		users = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(q.window.Users))), isNobody)
	}
	since, before := q.window.EndedSince, q.window.SubmittedBefore
	for _, user := range users {
		soon := before.Add(lifetimes[0])
		if before == 0 || soon == proto.Never {
			all = append(all, stretch{endsOf(user), since, proto.Never})
			continue
		}
		all = append(all, stretch{endsOf(user), since, soon})
		for class := 1; class < len(lifetimes); class++ {
			all = append(all, stretch{classKey(user, class), max(since, soon+1), before.Add(lifetimes[class])})
		}
	}
	return all
}

// isNobody is true of names that no user has, and whose keys could be those of another index.
func isNobody(user proto.UserName) bool {
	return user == "" || strings.ContainsFunc(string(user), func(r rune) bool { return int(r) < len(lifetimes) })
}

// ids yields what the stretches name, from the indexes alone.
func (q *search) ids(yield func(proto.JobID) bool) {
	more := true
	for _, s := range q.stretches() {
		last := s.index.time(s.to).number(-1)
		_ = scan(q.txn, s.index, s.index.time(s.from), func(entry *badger.Item) (bool, error) { // only this could fail
			if q.work++; bytes.Compare(entry.Key(), last) > 0 {
				return false, nil
			}
			more = yield(proto.JobID(lastNumber(entry)))
			return more, nil
		})
		if !more {
			return
		}
	}
}

func (q *search) unordered() error { return q.fetch(q.ids) }

func (q *search) fetch(ids iter.Seq[proto.JobID]) error {
	for id := range ids {
		var j *state.Job
		q.work++
		if err := q.store.cope(getInto(q.txn, key(endedJobs).id(id), &j)); err != nil || j != nil && !q.yield(j) {
			return err
		}
	}
	return nil
}

// byID has two ways, and cannot know which is shorter. Going through the records,
// which lie by id, suits a window that has most of them; sorting the window's ids
// suits a small one. So it goes through them, and each time that its misses have
// doubled it sees whether the ids are few enough to be had for as much work.
func (q *search) byID(descending bool, after proto.JobID) error {
	const (
		entriesForARecord = 8 // in the time that they take to read
		forgiven          = 8 // misses, for each job that is found
	)
	it := q.txn.NewIterator(badger.IteratorOptions{Prefix: key(endedJobs), Reverse: descending})
	defer it.Close()
	misses, patience := 0, 16
	for it.Seek(key(endedJobs).id(after)); it.Valid(); it.Next() {
		var j *state.Job
		q.work++
		_ = q.store.cope(decode(it.Item(), &j)) // which leaves it nil
		if j == nil || j.ID == after {
			continue
		}
		if after = j.ID; q.window.Match(&j.Job) {
			if misses = max(0, misses-forgiven); !q.yield(j) {
				return nil
			}
		} else if misses++; misses == patience {
			if ids, few := q.sortedIDs(descending, after, entriesForARecord*patience); few {
				return q.fetch(slices.Values(ids))
			}
			patience *= 2
		}
	}
	return nil
}

// sortedIDs gives up if the window has more than most jobs.
func (q *search) sortedIDs(descending bool, after proto.JobID, most int) (ids []proto.JobID, few bool) {
	for id := range q.ids {
		if most--; most < 0 {
			return nil, false
		}
		if id != after && (id < after) == descending {
			ids = append(ids, id)
		}
	}
	if slices.Sort(ids); descending {
		slices.Reverse(ids)
	}
	return ids, true
}
