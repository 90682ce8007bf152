package summary

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

// Period is how far usage is traced back.
type Period string

// grid is the steps of a Period.
type grid struct {
	step  proto.Duration
	steps int64
}

var grids = map[Period]grid{
	"hour": {proto.Minute, 60}, "day": {30 * proto.Minute, 48}, "week": {3 * proto.Hour, 56}, "month": {12 * proto.Hour, 60},
}

// index numbers the steps from 1970.
func (g grid) index(t proto.Time) int64 { return int64(t.Sub(0) / g.step) }

func (g grid) start(index int64) proto.Time { return proto.Time(0).Add(proto.Duration(index) * g.step) }

// UsageQuestion asks what the largest few users or accounts have held.
type UsageQuestion struct {
	Period Period
	// ByAccount and OfCPUs replace users and GPUs.
	ByAccount, OfCPUs bool
	Limit             int
}

// Ledger adds up usage from the history of jobs, so it stores nothing and yet
// outlasts a restart. It reads each ended job once for each Period, and only
// when asked. Its zero value is ready.
type Ledger struct {
	mu    sync.Mutex
	books map[Period]*book
}

// book is the usage of the jobs that ended before settled.
type book struct {
	settled proto.Time
	hours   tally
}

type tally map[cell]hours

type cell struct {
	step    int64
	user    proto.UserName
	account string
}

type hours struct{ gpu, cpu float64 }

// Usage answers q. endedSince yields jobs in the order in which they ended.
func (l *Ledger) Usage(ctx context.Context, latest func() *state.View, endedSince func(proto.Time) Jobs, q UsageQuestion, now proto.Time) (proto.UsageHistory, error) {
	g, ok := grids[q.Period]
	if !ok {
		return proto.UsageHistory{}, proto.Errorf(proto.Invalid, "%q is not a period; use hour, day, week or month", q.Period)
	}
	first := g.index(now) - g.steps + 1
	l.mu.Lock()
	defer l.mu.Unlock()
	view := latest() // with the lock held, so that it has no job that a book has
	if l.books == nil {
		l.books = map[Period]*book{}
	}
	b := cmp.Or(l.books[q.Period], &book{hours: tally{}})
	l.books[q.Period] = b
	maps.DeleteFunc(b.hours, func(c cell, _ hours) bool { return c.step < first })

	// A job's end is dated by its node, so one that is reported late falls in the past.
	recent, horizon := tally{}, now.Add(-proto.Minute)
	for j := range view.Awake(0) {
		recent.add(j, g, first, now)
		if j.Run != nil && !surelyRuns(view, j) {
			horizon = min(horizon, j.Current().Started)
		}
	}
	for j, err := range endedSince(max(b.settled, g.start(first))) {
		switch {
		case err != nil:
			delete(l.books, q.Period)
			return proto.UsageHistory{}, err
		case j.Ended >= b.settled && ctx.Err() != nil: // the next to ask goes on from here
			return proto.UsageHistory{}, proto.Errorf(proto.Unavailable, "the request ended before the history was read; try again")
		case view.Job(j.ID) != nil:
		case j.Ended < horizon:
			b.hours.add(j, g, first, now)
			b.settled = j.Ended + 1
		default:
			recent.add(j, g, first, now)
		}
	}
	return proto.UsageHistory{Start: g.start(first), Step: g.step, Series: q.series(first, g.steps, b.hours, recent)}, nil
}

// surelyRuns reports whether an active job cannot have ended unbeknown to the controller.
func surelyRuns(view *state.View, j *state.Job) bool {
	return j.State != proto.Completing && !slices.ContainsFunc(j.Current().Shares, func(s proto.Share) bool {
		n := view.Node(s.Node)
		return n == nil || !n.Connected
	})
}

// add spreads a job's attempts over the steps from first on.
func (t tally) add(j *state.Job, g grid, first int64, now proto.Time) {
	for i := range j.Attempts {
		a := &j.Attempts[i]
		size, end := a.Shares.Totals(), min(cmp.Or(a.Ended, now), now)
		for step := max(first, g.index(a.Started)); step <= g.index(end); step++ {
			held := min(end, g.start(step+1)).Sub(max(a.Started, g.start(step))).Std().Hours()
			if held > 0 {
				c := cell{step, j.Owner.Name, j.Spec.Account}
				t[c] = hours{t[c].gpu + held*size.AllGPUs(), t[c].cpu + held*float64(size.CPUs)}
			}
		}
	}
}

func (q UsageQuestion) series(first, steps int64, tallies ...tally) []proto.UsageSeries {
	byName, totals := map[string][]float64{}, map[string]float64{}
	for _, t := range tallies {
		for c, h := range t {
			name, held := string(c.user), h.gpu
			if q.ByAccount {
				name = cmp.Or(c.account, proto.RootAccount)
			}
			if q.OfCPUs {
				held = h.cpu
			}
			if held == 0 || c.step >= first+steps { // the clock was set back
				continue
			}
			if byName[name] == nil {
				byName[name] = make([]float64, steps)
			}
			byName[name][c.step-first] += held
			totals[name] += held
		}
	}
	series := []proto.UsageSeries{}
	largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) }
	for i, name := range slices.SortedFunc(maps.Keys(byName), largestFirst) {
		if i <= q.Limit {
			series = append(series, proto.UsageSeries{Name: name, Hours: byName[name]})
			continue
		}
		rest := &series[q.Limit]
		rest.Name = ""
		for step, held := range byName[name] {
			rest.Hours[step] += held
		}
	}
	return series
}
