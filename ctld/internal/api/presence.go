package api

import (
	"context"
	"maps"
	"sync"
	"time"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

// presence tracks which interactive jobs have a client. grun and galloc always
// have a request waiting on their job, so one that is killed or cut off cannot
// keep its GPUs for ever.
type presence struct {
	mu   sync.Mutex
	jobs map[proto.JobID]attendance
}

type attendance struct {
	waiting int
	// left is when a client was last there, or when the job was first missed.
	left time.Time
}

// attend counts a client until the returned function is called.
func (p *presence) attend(id proto.JobID) (leave func()) {
	count := func(change int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.jobs[id] = attendance{p.jobs[id].waiting + change, time.Now()}
	}
	count(+1)
	return func() { count(-1) }
}

// absent lists the interactive jobs that have had no client for patience.
func (p *presence) absent(view *state.View, patience time.Duration) (ids []proto.JobID) {
	var interactive []proto.JobID
	for j := range view.Awake(0) {
		if j.Spec.Kind == proto.InteractiveJob {
			interactive = append(interactive, j.ID)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.jobs, func(id proto.JobID, a attendance) bool { return a.waiting == 0 && !view.Has(id) })
	for _, id := range interactive {
		if a, known := p.jobs[id]; !known {
			p.jobs[id] = attendance{left: time.Now()}
		} else if a.waiting == 0 && time.Since(a.left) > patience {
			ids = append(ids, id)
		}
	}
	return ids
}

// EndAbandonedJobs cancels interactive jobs whose client has gone, until ctx
// ends. A client gets as long as a node would, since it may be behind one.
func (s *Server) EndAbandonedJobs(ctx context.Context) {
	for {
		patience := s.Engine.View().Site.Settings.NodeTimeout
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(patience/4, 15*proto.Second).Std()):
		}
		for _, id := range s.presence.absent(s.Engine.View(), patience.Std()) {
			s.Engine.Post(state.Abandoned{Job: id, Silent: patience})
		}
	}
}
