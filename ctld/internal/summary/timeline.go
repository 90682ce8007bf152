package summary

import (
	"cmp"
	"slices"
	"strings"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/sched"
)

// Frame is the part of the timeline that someone wants to see.
type Frame struct {
	// Stretch is of the nodes that are in Partition and have Search in their names.
	Stretch
	Partition proto.PartitionName
	Search    string
	Since     proto.Time
}

// A timeline has so many places at most, and reads so many ended jobs.
const (
	mostPlaces = 1500
	mostEnded  = 5000
)

type timeline struct {
	proto.Timeline
	since    proto.Time
	nodes    map[proto.NodeName]*state.Node
	promises map[proto.NodeName][]promise
	places   int
}

// promise is room kept for a job, on one node.
type promise struct {
	job   *state.Job
	start proto.Time
	share proto.Share
}

// Timeline returns what is planned, runs and ran on some nodes. The ended jobs come the latest first.
func Timeline(view *state.View, ended Jobs, f Frame) (proto.Timeline, error) {
	t := &timeline{since: f.Since, nodes: map[proto.NodeName]*state.Node{}, promises: map[proto.NodeName][]promise{}}
	t.frame(view, f)
	for p := range view.Promises() {
		if j := view.Job(p.Job); j != nil {
			t.addPromise(j, p)
		}
	}
	for j := range view.Awake(0) {
		t.addAttempts(j)
	}
	read := 0
	for j, err := range ended {
		if err != nil || j.Ended < f.Since {
			return t.Timeline, err
		}
		if read++; read > mostEnded || t.Truncated {
			t.Truncated = true
			break
		}
		if view.Job(j.ID) == nil { // or else it ended after the view was taken
			t.addAttempts(j)
		}
	}
	return t.Timeline, nil
}

func (t *timeline) frame(view *state.View, f Frame) {
	matching := slices.DeleteFunc(computeNodes(view), func(n *state.Node) bool {
		return f.Partition != "" && !slices.Contains(n.Partitions, f.Partition) || !strings.Contains(string(n.Name), f.Search)
	})
	t.Total, t.Nodes, t.Spans = len(matching), []proto.TimelineNode{}, []proto.Span{}
	for _, n := range within(f.Stretch, matching) {
		t.nodes[n.Name] = n
		t.Nodes = append(t.Nodes, proto.TimelineNode{Name: n.Name, State: n.State(), GPUs: len(n.Devices), Simulated: n.Simulated})
	}
}

func (t *timeline) addPromise(j *state.Job, p sched.Promise) {
	for _, share := range p.Shares {
		t.promises[share.Node] = append(t.promises[share.Node], promise{j, p.Start, share})
	}
	t.add(j, p.Shares, proto.Span{State: proto.Pending, Start: p.Start, End: p.Until, Firm: p.Firm})
}

func (t *timeline) addAttempts(j *state.Job) {
	for i := range j.Attempts {
		switch a := &j.Attempts[i]; {
		case a.Ended == 0:
			t.add(j, a.Shares, proto.Span{State: j.State, Start: a.Started, End: a.Expires(), AheadOf: t.overtaken(j, a)})
		case a.Ended >= t.since:
			t.add(j, a.Shares, proto.Span{State: cmp.Or(a.Outcome, j.State), Start: a.Started, End: a.Ended})
		}
	}
}

// overtaken returns an older job whose room the attempt fills meanwhile, if there is one.
func (t *timeline) overtaken(j *state.Job, a *proto.Attempt) proto.JobID {
	for _, share := range a.Shares {
		for _, p := range t.promises[share.Node] {
			sameRoom := p.share.Devices == 0 || p.share.Devices&share.Devices != 0
			if sameRoom && p.job.Root() < j.Root() && p.job.Eligible <= a.Started && a.Expires() <= p.start {
				return p.job.ID
			}
		}
	}
	return 0
}

func (t *timeline) add(j *state.Job, shares proto.Allocation, span proto.Span) {
	for _, share := range shares {
		if n := t.nodes[share.Node]; n != nil {
			span.Places = append(span.Places, proto.Place{Node: n.Name, GPUs: share.GPUs(n.Stocks)})
		}
	}
	if t.places += len(span.Places); t.places > mostPlaces {
		t.Truncated = true
	} else if span.Places != nil {
		span.ID, span.Ref, span.Name, span.User = j.ID, j.Ref(), j.Spec.Name, j.Owner.Name
		t.Spans = append(t.Spans, span)
	}
}
