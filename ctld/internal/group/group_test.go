package group

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"gangway/ctld/internal/store"
	"gangway/proto"
	"gangway/proto/backup"
)

func TestCutOffLeaderStopsAndItsWriteIsUndone(t *testing.T) {
	t.Parallel()
	all := trio(t)
	old := settle(t, all)
	old.cut.Store(true)
	if err := old.commit(blobs("orphan", 1, 0)); err == nil {
		t.Fatal("a leader without a majority stored a commit")
	}
	if err := old.Store.Confirm(); err == nil || old.leads() {
		t.Error("its term goes on")
	}
	write(t, without(all, old), blobs("later", 1, 0))
	old.cut.Store(false)
	if s := settle(t, all).Store; holds(s, "first") != 1 || holds(s, "later") != 1 || holds(s, "orphan") != 0 {
		t.Errorf("the records are %q", records(s))
	}
}

func TestMemberThatWasAwayGetsASnapshot(t *testing.T) {
	t.Parallel()
	all := trio(t)
	away := without(all, settle(t, all))[0]
	rest, left := without(all, away), away.replica.Load().log.applied.Load().Index
	away.stop()
	const count = 5 // of half a mebibyte: more than a transaction holds
	write(t, rest, blobs("large", count, 512<<10))
	eventually(t, "the logs have been trimmed", func() bool {
		return must(rest[0].replica.Load().log.FirstIndex()) > left+2 && must(rest[1].replica.Load().log.FirstIndex()) > left+2
	})
	away.start()
	if settle(t, all); holds(away.Store, "large") != count {
		t.Errorf("it has %d of the %d records", holds(away.Store, "large"), count)
	}
}

func TestMembersAreReplacedAndRemoved(t *testing.T) {
	t.Parallel()
	all := trio(t)
	// The one that started the cluster must not start another.
	all[0].stop()
	must(0, os.RemoveAll(filepath.Join(all[0].dir, "store")))
	all[0].start()
	if settle(t, all); holds(all[0].Store, "first") != 1 {
		t.Fatal("the replacement lacks the records")
	}

	remove := func(among []*host, gone *host) {
		leaderOf(t, among, func(h *host) error {
			if err := h.Remove(gone.address); proto.CodeOf(err) != proto.NotFound {
				return err
			}
			return nil
		})
	}
	leader := settle(t, all)
	remove(all, leader)
	eventually(t, "the one that was removed has stopped", func() bool { return leader.failure.Load() != nil })
	if err := *leader.failure.Load(); !errors.Is(err, errRemoved) {
		t.Errorf("it stopped with %v", err)
	}
	pair := without(all, leader)
	remove(pair, pair[1])
	if err := write(t, pair[:1], blobs("last", 1, 0)).Remove(pair[0].address); proto.CodeOf(err) != proto.WrongState {
		t.Errorf("removing the last member: %v", err)
	}
}

func TestEmptyControllerWaitsForASilentPeer(t *testing.T) {
	t.Parallel()
	first, silent := newHost(t), newHost(t)
	first.peers = []string{first.address, silent.address}
	first.start()
	if answer := first.survey(t.Context(), first.peers[1:])[0]; answer.failure == nil {
		t.Fatal("the peer answers")
	}
	if first.survey(t.Context(), first.peers[1:]); first.leads() || first.Ready() == nil { // by now its own survey has failed too
		t.Error("it started a cluster, though the peer may have one")
	}
}

func TestClusterOfItsOwnIsNotGivenUp(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	must(0, s.Commit(blobs("mine", 1, 0)))
	if _, err := Open(Config{Store: s, Address: "b:1", Peers: []string{"a:1", "b:1"}}); err == nil || !strings.Contains(err.Error(), "cluster of its own") {
		t.Errorf("got %v", err)
	}
}

var quiet = slog.New(slog.DiscardHandler)

func openStore(t *testing.T, dir string) *store.Store {
	s := must(store.Open(filepath.Join(dir, "store"), quiet))
	t.Cleanup(func() { must(0, s.Close()) })
	return s
}

// A write in several entries counts only once its last has been applied,
// whether a crash or a new leader comes between them.
func TestLongWriteIsAtomic(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	var entries []*raftpb.Entry
	add := func(data []byte) {
		entries = append(entries, &raftpb.Entry{Index: new(uint64(len(entries) + 1)), Term: new(uint64(1)), Data: data})
	}
	s.Replicate(func(pieces [][]byte) error { add(pieces[0]); add(nil); return nil })
	must(0, s.Commit(blobs("abandoned", 3, 600<<10)))
	s.Replicate(func(pieces [][]byte) error {
		for _, piece := range pieces {
			add(piece)
		}
		return nil
	})
	must(0, s.Commit(blobs("whole", 3, 600<<10)))

	must(must(openLog(s)).apply(s.Applier(), entries[:len(entries)-1]))
	restarted := must(openLog(s))
	if at := restarted.applied.Load().Index; at != 2 || len(records(s)) > 0 {
		t.Fatalf("within a write, the store is at entry %d and has %d bytes", at, len(records(s)))
	}
	must(restarted.apply(s.Applier(), entries[2:]))
	if at := must(s.ReadLog()).Applied.Index; at != uint64(len(entries)) || holds(s, "whole") != 3 || holds(s, "abandoned") != 0 {
		t.Errorf("the store is at entry %d, with %d and %d records", at, holds(s, "whole"), holds(s, "abandoned"))
	}
}

func TestInstallIsFinishedAfterACrash(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	leader, follower := openStore(t, t.TempDir()), openStore(t, dir)
	must(0, errors.Join(leader.Commit(blobs("new", 1, 0)), follower.Commit(blobs("old", 1, 0)), follower.TakeSeat(store.Seat{Group: 1, Member: 2}, store.Mark{})))
	file, snapshot := must(os.Create(filepath.Join(dir, incomingFile))), must(leader.Snapshot())
	defer snapshot.Close()
	must(0, errors.Join(snapshot.Write(file, backup.Header{}), file.Close()))
	members := roster{Members: []member{{1, "a:1", true}, {2, "b:1", true}}}
	at := must(positionOf(store.Mark{Index: 9, Term: 3, Roster: members.encode()}))
	must(0, must(openLog(follower)).restart(&raftpb.Message{Snapshot: at.snapshot(), Term: new(uint64(3))}))

	g := must(Open(Config{Store: follower, Dir: dir, Address: "b:1", Log: quiet}))
	if holds(follower, "new") != 1 || holds(follower, "old") != 0 || len(g.Members.Get()) != 2 {
		t.Errorf("the members are %v, and the records %q", g.Members.Get(), records(follower))
	}
}
