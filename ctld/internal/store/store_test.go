package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/link"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func reopen(t *testing.T, s *Store) *Store {
	t.Helper()
	check(t, s.Close())
	return open(t, s.db.Opts().Dir)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// job is pending if it has no end.
func job(id proto.JobID, owner proto.UserName, ended proto.Time) *state.Job {
	j := &state.Job{Job: proto.Job{ID: id, Owner: proto.User{Name: owner}, Spec: &proto.JobSpec{}, State: proto.Pending, Ended: ended}}
	if ended != 0 {
		j.State = proto.Completed
	}
	return j
}

func batchOf(jobs ...*state.Job) *state.Batch {
	b := &state.Batch{Jobs: map[proto.JobID]*state.Job{}}
	for _, j := range jobs {
		b.Jobs[j.ID] = j
	}
	return b
}

func ids(t *testing.T, jobs func(func(*state.Job, error) bool)) (found []proto.JobID) {
	t.Helper()
	for j, err := range jobs {
		check(t, err)
		found = append(found, j.ID)
	}
	return found
}

func live(t *testing.T, s *Store) []*state.Job {
	t.Helper()
	var jobs []*state.Job
	check(t, s.view(func(txn *badger.Txn) error { return collect(txn, key(liveJobs), &jobs) }))
	return jobs
}

func tablesInUse(t *testing.T, s *Store) string {
	t.Helper()
	var used []byte
	check(t, s.db.View(func(txn *badger.Txn) error {
		return scan(txn, nil, nil, func(item *badger.Item) (bool, error) {
			used = append(used, item.Key()[0])
			return true, nil
		})
	}))
	return string(slices.Compact(used))
}

func TestLoadGivesWhatIsLive(t *testing.T) {
	s := open(t, t.TempDir())
	running := job(2, "alice", 0)
	running.State, running.Run = proto.Running, &state.Run{NextStep: 2, Gang: state.Gang{Phases: []link.Phase{link.Running}}}
	running.Attempts = []proto.Attempt{{Number: 1, Shares: proto.Allocation{{Node: "n1"}}}}
	step := func(id proto.StepID, s proto.JobState) *state.Step {
		return &state.Step{Step: proto.Step{StepRef: proto.StepRef{Attempt: proto.AttemptID{Job: 2, Number: 1}, Step: id}, State: s}}
	}
	want := state.Saved{
		Site: state.Site{Settings: proto.Settings{ClusterName: "lab"}}, LastID: 3,
		Tokens: []state.Token{{Kind: proto.NodeToken}}, Nodes: []*state.Node{{Node: proto.Node{Name: "n1"}}},
		Steps: []*state.Step{step(1, proto.Running)},
		Keys:  []state.Key{{Hash: state.KeyHash{1}, Made: step(0, "").StepRef}},
	}
	want.Jobs.Add(job(1, "alice", 0))
	want.Jobs.Add(running)
	b := batchOf(job(1, "alice", 0), running, job(3, "alice", 0))
	b.Site, b.LastID, b.Tokens = &want.Site, want.LastID, want.Tokens
	b.Keys = []state.Key{want.Keys[0], {Hash: state.KeyHash{2}, Made: want.Keys[0].Made}}
	b.Nodes = map[proto.NodeName]*state.Node{"n1": want.Nodes[0], "n2": {}}
	b.Steps = map[proto.StepRef]*state.Step{step(0, "").StepRef: step(0, proto.Completed), step(1, "").StepRef: want.Steps[0]}
	check(t, s.Commit(b))
	b = batchOf(job(3, "alice", 50))
	b.Nodes, b.Keys = map[proto.NodeName]*state.Node{"n2": nil}, []state.Key{{Hash: state.KeyHash{2}}}
	check(t, s.Commit(b))

	got, err := reopen(t, s).Load()
	if check(t, err); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestHistoryIndexes(t *testing.T) {
	s := open(t, t.TempDir())
	task := func(id proto.JobID, tasks string) *state.Job {
		j := job(id, "al", 40)
		j.Array, _ = proto.ParseJobRef("9_[" + tasks + "]")
		return j
	}
	check(t, s.Commit(batchOf(job(1, "alice", 30), job(2, "al", 20), job(3, "alice", 10), task(10, "4"), task(11, "0-3,7"))))
	for name, c := range map[string]struct{ got, want []proto.JobID }{
		"by end":               {ids(t, s.EndedSince("", 20)), []proto.JobID{2, 1, 10, 11}},
		"by user":              {ids(t, s.EndedSince("alice", 0)), []proto.JobID{3, 1}},
		"by a prefix of users": {ids(t, s.EndedSince("al", 0)), []proto.JobID{2, 10, 11}},
		"by array":             {ids(t, s.EndedTasks(9)), []proto.JobID{10, 11}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	for index, want := range map[int]proto.JobID{4: 10, 0: 11, 7: 11, 5: 0} {
		if j := s.EndedJob(proto.JobRef{ID: 9, Tasks: proto.SingleIndex(index)}); (j == nil) != (want == 0) || j != nil && j.ID != want {
			t.Errorf("task %d: got %v, want job %d", index, j, want)
		}
	}

	// One job is requeued, and another is requeued and ends again in one batch.
	b := batchOf(job(1, "alice", 0), job(3, "alice", 60))
	b.Revived = []*state.Job{job(1, "alice", 30), job(3, "alice", 10)}
	check(t, s.Commit(b))
	if got := ids(t, s.EndedSince("alice", 0)); !slices.Equal(got, []proto.JobID{3}) {
		t.Errorf("after the requeues: got %v", got)
	}
}

func TestPurgeLeavesNothingButWhatIsShared(t *testing.T) {
	s := open(t, t.TempDir())
	script, program := state.NewBlob([]byte("#!/bin/sh")), state.NewBlob([]byte("program"))
	const old = purgeChunk + 5
	b := batchOf()
	b.Steps = map[proto.StepRef]*state.Step{}
	for id := proto.JobID(1); id <= old+1; id++ {
		j := job(id, "alice", proto.Time(id))
		j.Script, j.Events, j.Steps, b.Jobs[id] = script.Digest, 1, 1, j
		ref := proto.StepRef{Attempt: proto.AttemptID{Job: id, Number: 1}}
		b.Steps[ref] = &state.Step{Step: proto.Step{StepRef: ref}, Program: program.Digest}
		b.Events = append(b.Events, state.Event{Job: id})
		b.Blobs = append(b.Blobs, state.OwnedBlob{Blob: script, Owner: id}, state.OwnedBlob{Blob: program, Owner: id})
	}
	check(t, s.Commit(b))
	purge := func(before proto.Time) {
		for more := true; more; {
			var err error
			more, err = s.Purge(before)
			check(t, err)
		}
	}

	purge(old + 1)
	data, err := s.Blob(script.Digest)
	if left := ids(t, s.EndedSince("", 0)); !slices.Equal(left, []proto.JobID{old + 1}) || string(data) != "#!/bin/sh" {
		t.Fatalf("the jobs %v are left, with the script %q (%v)", left, data, err)
	}
	purge(old + 2)
	if got := tablesInUse(t, s); got != string(versionKey) {
		t.Errorf("the tables %q still have records", got)
	}
}

func hugeBatch() *state.Batch {
	b := batchOf()
	for id := range proto.JobID(4000) {
		b.Jobs[id+1] = job(id+1, "alice", 0)
		b.Jobs[id+1].Spec.Comment = strings.Repeat("x", 1000)
	}
	return b
}

func TestBatchesLargerThanATransaction(t *testing.T) {
	changes := jobChanges(hugeBatch())
	for name, write := range map[string]func(*Store) error{
		"whole": func(s *Store) error {
			if s.transact(changes) == nil {
				return errors.New("the batch fits one transaction, so this tests nothing")
			}
			return s.Commit(hugeBatch())
		},
		"a crash part way": func(s *Store) error {
			return errors.Join(s.recordIntent(changes), s.transact(append(chunks(changes)[0], remove(key(intentPieces).number(0)))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, t.TempDir())
			check(t, write(s))
			s = reopen(t, s)
			if jobs := live(t, s); len(jobs) != len(changes) || strings.ContainsAny(tablesInUse(t, s), string(intentKey)+string(intentPieces)) {
				t.Errorf("%d of %d jobs are there, in the tables %q", len(jobs), len(changes), tablesInUse(t, s))
			}
		})
	}
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, s.write([]change{put(key(versionKey), formatVersion+1)}))
	check(t, s.Close())
	_, err := Open(s.db.Opts().Dir, slog.New(slog.DiscardHandler))
	if want := fmt.Sprintf("it has format %d", formatVersion+1); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestOpensAfterACrashThatLeftEmptyLogs(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, s.Commit(batchOf(job(1, "alice", 0))))
	check(t, s.Close())
	for _, name := range []string{"00099.mem", "000099.vlog"} {
		check(t, os.WriteFile(filepath.Join(s.db.Opts().Dir, name), nil, 0o600))
	}
	if jobs := live(t, open(t, s.db.Opts().Dir)); len(jobs) != 1 {
		t.Errorf("got %d jobs", len(jobs))
	}
}

func TestAFailedReadStopsTheNextCommit(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, s.Close())
	if j := s.EndedJob(proto.JobRef{ID: 1}); j != nil || s.Commit(batchOf()) == nil {
		t.Errorf("got %v, and the commit went ahead", j)
	}
}
