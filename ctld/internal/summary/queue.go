package summary

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/hostlist"
)

// Stretch selects Limit entries of a list, after the first Offset.
type Stretch struct{ Offset, Limit int }

func (s Stretch) end() int { return s.Offset + s.Limit }

func within[T any](s Stretch, all []T) []T {
	return all[min(s.Offset, len(all)):min(s.end(), len(all))]
}

// Selection is the jobs that someone wants to see.
type Selection struct {
	Stretch
	Filter proto.JobFilter
	// Search is a job's id, or a part of its name or its owner's, in any case.
	Search string
}

func (s *Selection) matcher() func(*state.Job) bool {
	search := strings.ToLower(s.Search)
	id, _ := strconv.ParseInt(search, 10, 64)
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), search) }
	return func(j *state.Job) bool {
		if j.IsArray() && j.Array.Tasks.IsZero() || !s.Filter.Match(&j.Job) {
			return false
		}
		return search == "" || j.ID == proto.JobID(id) || j.Root() == proto.JobID(id) || has(j.Spec.Name) || has(string(j.Owner.Name))
	}
}

// ranked is a live job with its place in the queue.
type ranked struct {
	id proto.JobID
	// group is 0 for jobs that run, and 1 for those that wait.
	group int
	// weight is the start of one that runs, and the priority of one that waits.
	weight int64
}

func rank(view *state.View, j *state.Job) ranked {
	if j.State == proto.Pending {
		return ranked{j.ID, 1, view.Explain(j).Priority}
	}
	return ranked{j.ID, 0, int64(j.Current().Started)}
}

func inQueueOrder(a, b ranked) int {
	return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(b.weight, a.weight), cmp.Compare(a.id, b.id))
}

// Queue lists the jobs that run, the latest first, and then those that wait, by priority.
func Queue(view *state.View, s Selection, now proto.Time) proto.JobRows {
	list, matches := proto.JobRows{Jobs: []proto.JobRow{}}, s.matcher()
	var best []ranked
	var last ranked // nothing that follows it can be shown
	for j := range view.Matching(s.Filter, 0) {
		if !matches(j) {
			continue
		}
		list.Total++
		if r := rank(view, j); last.id == 0 || inQueueOrder(r, last) < 0 {
			best = append(best, r)
		}
		if len(best) == 2*s.end() {
			slices.SortFunc(best, inQueueOrder)
			best, last = best[:s.end()], best[s.end()-1]
		}
	}
	slices.SortFunc(best, inQueueOrder)
	for _, r := range within(s.Stretch, best) {
		list.Jobs = append(list.Jobs, row(view.Explain(view.Job(r.id)), now))
	}
	list.More = list.Total > s.end()
	return list
}

// mostSearched bounds the records that one search of the history reads.
const mostSearched = 20_000

// History lists ended jobs, which come the latest first.
func History(ended Jobs, s Selection) (proto.JobRows, error) {
	list, matches := proto.JobRows{Jobs: []proto.JobRow{}}, s.matcher()
	read, found := 0, 0
	for j, err := range ended {
		if err != nil || j.Ended < s.Filter.EndedSince {
			return list, err
		}
		if matches(j) {
			if found++; found > s.end() {
				list.More = true
				break
			} else if found > s.Offset {
				list.Jobs = append(list.Jobs, row(j.Job, j.Ended))
			}
		}
		if read++; read == mostSearched {
			list.SearchedSince = j.Ended
			break
		}
	}
	return list, nil
}

func row(j proto.Job, now proto.Time) proto.JobRow {
	b := proto.JobRow{
		ID: j.ID, Ref: j.Ref(), Name: j.Spec.Name, User: j.Owner.Name, State: j.State, Reason: j.Reason, Detail: j.Detail, Hold: j.Hold,
		Partitions: j.Spec.Partitions, Size: j.Size, Submitted: j.Submitted, ExpectedStart: j.ExpectedStart, Ended: j.Ended, TimeLimit: j.Spec.TimeLimit,
	}
	if a := j.Current(); a != nil {
		b.Partitions, b.Nodes = []proto.PartitionName{a.Partition}, hostlist.Compress(a.Shares.Nodes())
		b.Elapsed, b.TimeLimit = a.Elapsed(now), a.TimeLimit
	}
	return b
}
