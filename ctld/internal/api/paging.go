package api

import (
	"cmp"
	"iter"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

// page is the part of a listing that a request asks for. Pages go by job id,
// which a job keeps when it ends, so none is missed or repeated for changing.
type page struct {
	// order is empty for a whole listing, in whichever order is quickest.
	order proto.Order
	// limit is zero for all that remain.
	limit int
	// after is the id at which the page before ended.
	after proto.JobID
}

// takePage reads the parameters of paging, and removes them from query.
func takePage(query url.Values) (p page, err error) {
	if !query.Has("order") && !query.Has("limit") && !query.Has("cursor") {
		return p, nil
	}
	order, limit, cursor := query.Get("order"), query.Get("limit"), query.Get("cursor")
	query.Del("order")
	query.Del("limit")
	query.Del("cursor")

	switch p.order = cmp.Or(proto.Order(order), proto.OldestFirst); p.order {
	case proto.OldestFirst:
	case proto.NewestFirst:
		p.after = math.MaxInt64
	default:
		return p, proto.Errorf(proto.Invalid, "order=%.64q is neither oldest nor newest", order)
	}
	if limit != "" {
		if p.limit, err = strconv.Atoi(limit); err != nil || p.limit < 1 || p.limit > proto.MaxPage {
			return p, proto.Errorf(proto.Invalid, "limit=%.64q is not a number from 1 to %d; leave it out to get every job", limit, proto.MaxPage)
		}
	}
	if cursor != "" {
		id, ours := strings.CutPrefix(cursor, string(p.order)+"-")
		if p.after, err = proto.ParseJobID(id); err != nil || !ours || p.after == math.MaxInt64 {
			return p, proto.Errorf(proto.Invalid, "%.64q is not a cursor of a listing with order=%s; pass on %s as it came, with the same parameters", cursor, p.order, proto.NextCursorHeader)
		}
	}
	return p, nil
}

func (p page) cursorAfter(id proto.JobID) string { return string(p.order) + "-" + id.String() }

func (p page) compare(a, b proto.JobID) int {
	if p.order == proto.NewestFirst {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

func (p page) live(view *state.View) iter.Seq[*state.Job] {
	if p.order == proto.NewestFirst {
		return view.JobsBelow(p.after - 1)
	}
	return view.Jobs(p.after + 1)
}

// sortedAtOnce bounds the items that inOrder holds.
const sortedAtOnce = 2 * proto.MaxPage

// inOrder yields, by id and each id once, the items that come after the page
// before. It goes through them all again for each sortedAtOnce that are wanted.
func inOrder[T any](p page, items iter.Seq2[T, error], idOf func(T) proto.JobID) iter.Seq2[T, error] {
	firstOf := func(held []T) []T {
		slices.SortFunc(held, func(a, b T) int { return p.compare(idOf(a), idOf(b)) })
		held = slices.CompactFunc(held, func(a, b T) bool { return idOf(a) == idOf(b) })
		return held[:min(len(held), sortedAtOnce)]
	}
	return func(yield func(T, error) bool) {
		for after := p.after; ; {
			var held []T
			for item, err := range items {
				if err != nil {
					yield(item, err)
					return
				}
				if p.compare(after, idOf(item)) < 0 {
					if held = append(held, item); len(held) == 2*sortedAtOnce {
						held = firstOf(held)
					}
				}
			}
			held = firstOf(held)
			for _, item := range held {
				if after = idOf(item); !yield(item, nil) {
					return
				}
			}
			if len(held) < sortedAtOnce {
				return
			}
		}
	}
}

// everyJobInOrder is everyJob for a page. Its records may be kept.
func (s *Server) everyJobInOrder(view *state.View, f proto.JobFilter, p page) jobs {
	return func(yield func(*state.Job, error) bool) {
		history := func(func(*state.Job, error) bool) {}
		if f.EndedSince != 0 {
			history = notLive(view, s.Store.CandidatesByID(f, p.order, p.after))
		}
		next, stop := iter.Pull2(history)
		defer stop()
		ended, err, more := next()
		// endedBefore yields the ended jobs that come before a live one, or all.
		endedBefore := func(live *state.Job) bool {
			for ; more && (err != nil || live == nil || p.compare(ended.ID, live.ID) < 0); ended, err, more = next() {
				if !yield(ended, err) || err != nil {
					return false
				}
			}
			return true
		}
		for j := range p.live(view) {
			if !endedBefore(j) || !yield(j, nil) {
				return
			}
		}
		endedBefore(nil)
	}
}

// cut gathers one page of a listing, since the header that says whether another
// follows must go ahead of it.
func (p page) cut(c call, listing jobs) (jobs, error) {
	var gathered []*state.Job
	for j, err := range listing {
		if err != nil {
			return nil, err
		}
		if len(gathered) == p.limit {
			c.w.Header().Set(proto.NextCursorHeader, p.cursorAfter(gathered[p.limit-1].ID))
			break
		}
		gathered = append(gathered, j)
	}
	return func(yield func(*state.Job, error) bool) {
		for _, j := range gathered {
			if !yield(j, nil) {
				return
			}
		}
	}, nil
}
