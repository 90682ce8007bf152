package api

import (
	"slices"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

// present returns a job as the caller may see it, with what it has used so far.
// Every route that gives out a job does so through here.
func (s *Server) present(c call, view *state.View, j *state.Job) proto.Job {
	return s.presentWith(new(proto.JobSpec), c, view, j)
}

// presentWith may use spare for the spec, so that a listing needs only one.
func (s *Server) presentWith(spare *proto.JobSpec, c call, view *state.View, j *state.Job) proto.Job {
	shown := view.Explain(j)
	if j.Run != nil {
		if consumed, _ := s.Board.Consumed(j); consumed != j.Current().Consumed {
			shown.Attempts = slices.Clone(shown.Attempts)
			shown.Current().Consumed = consumed
		}
	}
	if !c.Sees(&shown) {
		redact(&shown, spare)
	}
	return shown
}

// redact drops what a job ran and what it printed. All that j points to is
// shared with the state, so it is copied first, and only if it must change.
func redact(j *proto.Job, spare *proto.JobSpec) {
	if len(j.Spec.Args) > 0 || j.Spec.Upload != "" { // a hash would confirm a guess at the files
		*spare, j.Spec = *j.Spec, spare
		j.Spec.Args, j.Spec.Upload = nil, ""
	}
	if !slices.ContainsFunc(j.Attempts, func(a proto.Attempt) bool { return a.Culprit != nil || a.Stalled != nil }) {
		return
	}
	j.Attempts = slices.Clone(j.Attempts)
	for i := range j.Attempts {
		a := &j.Attempts[i]
		if a.Culprit != nil {
			a.Culprit = new(*a.Culprit)
			a.Culprit.LastLines = nil
		}
		a.Stalled = slices.Clone(a.Stalled)
		for k := range a.Stalled {
			a.Stalled[k].Command = ""
		}
	}
}
