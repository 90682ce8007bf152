package state

import (
	"iter"
	"reflect"
	"slices"
	"testing"

	"gangway/proto"
)

// mixedQueue has a job that runs, one that is interactive, an array, and n
// dormant jobs for each of two users.
func mixedQueue(t *testing.T, n int) *View {
	w := newWorld(t)
	w.addNode("n1", 1, 0)
	submit := func(user proto.UserName, spec proto.JobSpec) {
		spec.WorkDir = "/"
		if _, err := w.m.Apply(w.now, Submit{Caller: Caller{User: proto.User{Name: user, UID: 1000}}, Spec: spec}); err != nil {
			t.Fatal(err)
		}
		w.m.Schedule(w.now)
	}
	for range n + 1 {
		submit("alice", proto.JobSpec{Kind: proto.ScriptJob, Name: "train", Args: []string{"--fast"}})
		submit("bob", proto.JobSpec{Kind: proto.ScriptJob, Name: "score"})
	}
	submit("bob", proto.JobSpec{Kind: proto.InteractiveJob})
	submit("alice", proto.JobSpec{Kind: proto.ScriptJob, Array: proto.ArraySpec{Indices: proto.SingleIndex(1)}})
	return w.m.Drain().View
}

func idsOf(jobs iter.Seq[*Job], keep func(*Job) bool) (ids []proto.JobID) {
	for j := range jobs {
		if keep(j) {
			ids = append(ids, j.ID)
		}
	}
	return ids
}

func TestShortCutsPassOverNoJob(t *testing.T) {
	v, all := mixedQueue(t, 3), func(*Job) bool { return true }
	for _, f := range []proto.JobFilter{
		{},
		{Users: []proto.UserName{"bob"}},
		{Users: []proto.UserName{"bob", "alice"}, Names: []string{"train"}},
		{States: []proto.JobState{proto.Running}},
		{States: []proto.JobState{proto.Running, proto.Pending}},
		{Nodes: []proto.NodeName{"n1"}},
	} {
		want := idsOf(v.Jobs(0), func(j *Job) bool { return f.Match(&j.Job) })
		if got := idsOf(v.Matching(f, 0), all); !slices.Equal(got, want) || len(want) == 0 {
			t.Errorf("%+v matches %v, not %v", f, got, want)
		}
	}
	if got, want := idsOf(v.Awake(0), all), []proto.JobID{1, 9, 10}; !slices.Equal(got, want) {
		t.Errorf("%v are awake, not %v", got, want)
	}
}

func TestAReusedRecordKeepsNothingOfTheLast(t *testing.T) {
	v := mixedQueue(t, 3)
	for j := range v.Matching(proto.JobFilter{}, 0) {
		if fresh := v.Job(j.ID); !reflect.DeepEqual(j, fresh) {
			t.Errorf("got %+v, want %+v", j.Spec, fresh.Spec)
		}
	}
}

func TestAListingLeavesNoGarbageForEachJob(t *testing.T) {
	v, listed := mixedQueue(t, 200), 0
	allocations := testing.AllocsPerRun(1, func() {
		for range v.Matching(proto.JobFilter{}, 0) {
			listed++
		}
	})
	if allocations > 20 || listed < 400 {
		t.Errorf("%g allocations for %d jobs", allocations, listed)
	}
}
