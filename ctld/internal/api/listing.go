package api

import (
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/rest"
)

// jobs is a sequence of records that may end in an error.
type jobs = iter.Seq2[*state.Job, error]

func (s *Server) listJobs(c call) error {
	query := c.URL.Query()
	withSteps, err := flagOf(query, "steps", false)
	if err != nil {
		return err
	}
	query.Del("steps")
	p, err := takePage(query)
	if err != nil {
		return err
	}
	filter, err := proto.ParseJobFilter(query)
	if err != nil {
		return err
	}
	view := s.Engine.View()
	listing := s.selected(view, filter, p)
	if p.limit > 0 {
		if listing, err = p.cut(c, listing); err != nil {
			return err
		}
	}
	c.w.Header().Set(proto.EventCursorHeader, view.Feed.Latest.String())
	w := &turnTaker{ResponseWriter: c.w, turns: s.listing}
	defer w.release()
	return rest.StreamJobs(w, c.Request, func(yield func(*proto.Listed, error) bool) {
		var entry proto.Listed
		var spare proto.JobSpec
		for j, err := range listing {
			if err != nil {
				yield(nil, err)
				return
			}
			if entry = (proto.Listed{Job: s.presentWith(&spare, c, view, j)}); withSteps {
				entry.Steps, err = s.steps(j)
			}
			if !yield(&entry, err) {
				return
			}
		}
	})
}

// flagOf reads a parameter that is true or false.
func flagOf(query url.Values, name string, otherwise bool) (bool, error) {
	switch value := query.Get(name); value {
	case "":
		return otherwise, nil
	case "true", "false":
		return value == "true", nil
	default:
		return false, proto.Errorf(proto.Invalid, "%s=%.64q is neither true nor false", name, value)
	}
}

// selected yields the records that f selects, from the start of p on.
func (s *Server) selected(view *state.View, f proto.JobFilter, p page) jobs {
	var candidates jobs
	switch named, ordered := len(f.Jobs) > 0, p.order != ""; {
	case named && ordered:
		candidates = inOrder(p, s.namedJobs(view, f), func(j *state.Job) proto.JobID { return j.ID })
	case named:
		candidates = s.namedJobs(view, f)
	case ordered:
		candidates = s.everyJobInOrder(view, f, p)
	default:
		candidates = s.everyJob(view, f)
	}
	return func(yield func(*state.Job, error) bool) {
		for j, err := range candidates {
			if err == nil && (j.IsArray() && j.Array.Tasks.IsZero() || !f.Match(&j.Job)) {
				continue
			}
			if !yield(j, err) {
				return
			}
		}
	}
}

// everyJob yields the live jobs and then the history that f asks for, each only
// until the next. The view is the older of the two, so a job that ends meanwhile is in both.
func (s *Server) everyJob(view *state.View, f proto.JobFilter) jobs {
	return func(yield func(*state.Job, error) bool) {
		for j := range view.Matching(f, 0) {
			if !yield(j, nil) {
				return
			}
		}
		if f.EndedSince != 0 {
			notLive(view, s.Store.Candidates(f))(yield)
		}
	}
}

// notLive leaves out the ended jobs that view still has.
func notLive(view *state.View, ended jobs) jobs {
	return func(yield func(*state.Job, error) bool) {
		for j, err := range ended {
			if (err != nil || !shownLive(view, j)) && !yield(j, err) {
				return
			}
		}
	}
}

// shownLive reports whether view has an ended job as live, by itself or among
// its array's pending tasks.
func shownLive(view *state.View, j *state.Job) bool {
	if live := view.Has(j.ID); live || j.Array.Tasks.IsZero() {
		return live
	}
	whole := view.Job(j.Root())
	return whole != nil && whole.Array.Tasks.Has(j.Array.Tasks.Min())
}

// namedJobs yields each record once, however many of the refs name it.
func (s *Server) namedJobs(view *state.View, f proto.JobFilter) jobs {
	tasks := map[proto.JobID][]string{}
	for _, ref := range f.Jobs {
		tasks[ref.ID] = append(tasks[ref.ID], ref.Tasks.String())
	}
	withEnded := len(f.States) == 0 || slices.ContainsFunc(f.States, proto.JobState.Ended)
	return func(yield func(*state.Job, error) bool) {
		for _, id := range slices.Sorted(maps.Keys(tasks)) {
			ref := proto.JobRef{ID: id}
			if !slices.Contains(tasks[id], "") {
				if err := ref.Tasks.UnmarshalText([]byte(strings.Join(tasks[id], ","))); err != nil {
					yield(nil, proto.Errorf(proto.Invalid, "job %d: %v", id, err))
					return
				}
			}
			for j, err := range s.records(view, ref, withEnded) {
				if !yield(j, err) {
					return
				}
			}
		}
	}
}

// byID returns a record, ended or not, or nil.
func (s *Server) byID(view *state.View, id proto.JobID) (*state.Job, error) {
	if j := view.Job(id); j != nil {
		return j, nil
	}
	return s.Store.Ended(proto.JobRef{ID: id})
}

// records yields every record that ref stands for, narrowed to its tasks.
func (s *Server) records(view *state.View, ref proto.JobRef, withEnded bool) jobs {
	return func(yield func(*state.Job, error) bool) {
		whole, err := s.byID(view, ref.ID)
		if err != nil {
			yield(nil, err)
		}
		if whole == nil || !whole.IsArray() && !ref.Tasks.IsZero() {
			return
		}
		offer := func(j *state.Job) bool {
			if ref.Tasks.IsZero() {
				return yield(j, nil)
			}
			j = new(*j)
			j.Array.Tasks = j.Array.Tasks.Intersect(ref.Tasks)
			return j.Array.Tasks.IsZero() || yield(j, nil)
		}
		if !offer(whole) || !whole.IsArray() {
			return
		}
		for j := range view.Tasks(whole) {
			if !offer(j) {
				return
			}
		}
		if withEnded {
			for j, err := range notLive(view, s.endedTasks(ref)) {
				if err != nil && !yield(nil, err) || err == nil && !offer(j) {
					return
				}
			}
		}
	}
}

func (s *Server) endedTasks(ref proto.JobRef) jobs {
	if ref.Tasks.Len() != 1 {
		return s.Store.EndedTasks(ref.ID)
	}
	return func(yield func(*state.Job, error) bool) {
		if j, err := s.Store.Ended(ref); j != nil || err != nil {
			yield(j, err)
		}
	}
}
