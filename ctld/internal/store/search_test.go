package store

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

const (
	jobsADay = 100
	day      = 24 * proto.Hour
)

var firstDay = proto.Time(0).Add(1000 * day)

func dayOf(n int) proto.Time { return firstDay.Add(proto.Duration(n) * day) }

// addDays stores the jobs of four users from one day until another. Most last
// minutes, and some up to a week.
func addDays(t testing.TB, s *Store, from, until int) (all []*state.Job) {
	random := rand.New(rand.NewPCG(uint64(from), 1))
	for n := from * jobsADay; n < until*jobsADay; n++ {
		submitted := firstDay.Add(day / jobsADay * proto.Duration(n))
		lifetime := proto.Minute + proto.Duration(math.Pow(random.Float64(), 30)*float64(7*day))
		j := job(proto.JobID(n+1), proto.UserName(fmt.Sprint("u", n%4)), submitted.Add(lifetime))
		j.Submitted, all = submitted, append(all, j)
	}
	for jobs := range slices.Chunk(all, 2000) {
		if err := s.Commit(batchOf(jobs...)); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func TestSearchesFindWhatAFilterMatches(t *testing.T) {
	t.Parallel()
	s, random := open(t, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	all := addDays(t, s, 0, 10)
	some := func() *state.Job { return all[random.IntN(len(all))] }
	for range 60 {
		f := proto.JobFilter{EndedSince: some().Ended, Users: []proto.UserName{"u1", "u2", "u1", "", "u1\x01", "\x01"}[:random.IntN(7)]}
		if random.IntN(3) > 0 {
			f.SubmittedBefore = some().Submitted
		}
		matching := func(jobs func(func(*state.Job, error) bool)) []proto.JobID {
			return slices.DeleteFunc(ids(t, jobs), func(id proto.JobID) bool { return !f.Match(&all[id-1].Job) })
		}
		want := matching(func(yield func(*state.Job, error) bool) {
			slices.Values(all)(func(j *state.Job) bool { return yield(j, nil) })
		})
		cursor := some().ID
		older, newer := matching(s.CandidatesByID(f, proto.NewestFirst, cursor)), matching(s.CandidatesByID(f, proto.OldestFirst, cursor-1))
		slices.Reverse(older)
		if unordered := matching(s.Candidates(f)); !slices.Equal(slices.Sorted(slices.Values(unordered)), want) || !slices.Equal(append(older, newer...), want) {
			t.Fatalf("%+v found %v, and from %d both ways %v and %v; want %v", f, unordered, cursor, older, newer, want)
		}
	}
}

// question is a search whose answer has about the same size for any length of history.
type question struct {
	name   string
	filter proto.JobFilter
	// order is set for a page.
	order proto.Order
}

func questions(days int) []question {
	u1 := []proto.UserName{"u1"}
	return []question{
		{"a user's today", proto.JobFilter{Users: u1, EndedSince: dayOf(days - 1)}, ""},
		{"a user's day long ago", proto.JobFilter{Users: u1, EndedSince: dayOf(2), SubmittedBefore: dayOf(3)}, ""},
		{"everyone's day long ago", proto.JobFilter{EndedSince: dayOf(2), SubmittedBefore: dayOf(3)}, ""},
		{"the newest page", proto.JobFilter{EndedSince: 1}, proto.NewestFirst},
		{"the oldest page", proto.JobFilter{EndedSince: 1}, proto.OldestFirst},
		{"a user's newest page", proto.JobFilter{Users: u1, EndedSince: 1}, proto.NewestFirst},
		{"today's oldest page", proto.JobFilter{EndedSince: dayOf(days - 1)}, proto.OldestFirst},
	}
}

func (a question) ask(t testing.TB, s *Store) (work int) {
	const pageSize = 50
	found := 0
	for j, err := range s.search(a.filter, func(q *search) error {
		defer func() { work = q.work }()
		switch a.order {
		case proto.NewestFirst:
			return q.byID(true, math.MaxInt64)
		case proto.OldestFirst:
			return q.byID(false, 0)
		}
		return q.unordered()
	}) {
		if err != nil {
			t.Fatal(err)
		}
		if a.filter.Match(&j.Job) {
			found++
		}
		if a.order != "" && found == pageSize {
			break
		}
	}
	if found < jobsADay/4 {
		t.Fatalf("%s has only %d jobs", a.name, found)
	}
	return work
}

func TestSearchesDoNotGrowWithTheHistory(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	addDays(t, s, 0, 10)
	var before []int
	for _, q := range questions(10) {
		before = append(before, q.ask(t, s))
	}
	addDays(t, s, 10, 100)
	for i, q := range questions(100) {
		if work := q.ask(t, s); work > before[i]*3/2 {
			t.Errorf("%s took %d reads, and %d in ten times the history", q.name, before[i], work)
		}
	}
}

func BenchmarkHistory(b *testing.B) {
	s, err := Open(b.TempDir(), slog.New(slog.DiscardHandler))
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	from := 0
	for _, days := range []int{100, 1000, 10_000} {
		addDays(b, s, from, days)
		from = days
		b.Run(fmt.Sprintf("one job/%d", days*jobsADay), func(b *testing.B) {
			for b.Loop() {
				if j, err := s.Ended(proto.JobRef{ID: 1 + rand.N(proto.JobID(days*jobsADay))}); j == nil {
					b.Fatal(err)
				}
			}
		})
		for _, q := range questions(days) {
			b.Run(fmt.Sprintf("%s/%d", q.name, days*jobsADay), func(b *testing.B) {
				for b.Loop() {
					b.ReportMetric(float64(q.ask(b, s)), "reads")
				}
			})
		}
	}
}
