package group

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"gangway/ctld/internal/disk"
	"gangway/ctld/internal/store"
	"gangway/proto"
)

// It has the cluster's CA, from a backup or from files, so the nodes would obey both.
func TestSingleControllerYieldsToTheGroupThatItWasIn(t *testing.T) {
	t.Parallel()
	all := trio(t)
	single := all[0]
	single.stop()
	must(0, os.RemoveAll(filepath.Join(single.dir, "store")))
	single.peers = nil
	single.start()
	eventually(t, "it has stopped", func() bool { return single.failure.Load() != nil })
	if err := *single.failure.Load(); !errors.Is(err, errTwoClusters) {
		t.Errorf("it stopped with %v", err)
	}
}

func TestFiveOutliveTheLossOfTwoDisks(t *testing.T) {
	t.Parallel()
	all := groupOf(t, 5)
	leader := write(t, all, blobs("acknowledged", 1, 0))
	lost := []*host{leader, without(all, leader)[0]}
	for _, h := range lost {
		h.cut.Store(true) // so that it cannot hand over
	}
	write(t, without(without(all, lost[0]), lost[1]), blobs("later", 1, 0))
	for _, h := range lost {
		h.stop()
		must(0, os.RemoveAll(filepath.Join(h.dir, "store")))
		h.cut.Store(false)
		h.start()
	}
	if s := settle(t, all).Store; holds(s, "acknowledged") != 1 || holds(s, "later") != 1 {
		t.Errorf("the records are %q", records(s))
	}
}

func TestMemberWithoutRoomRefusesASnapshot(t *testing.T) {
	t.Parallel()
	leader, cramped := newHost(t).start(), newHost(t)
	write(t, []*host{leader}, blobs("large", 5, 512<<10)) // so that the answer comes before the end of the request
	cramped.peers, cramped.guarded = []string{leader.address}, true
	settle(t, []*host{leader, cramped.start()})
	cramped.Store.Disk().SetMinimum(1 << 40)
	err := leader.replica.Load().streamSnapshot(&courier{address: cramped.address, ctx: t.Context()}, &raftpb.Message{Type: raftpb.MsgSnap.Enum(), To: &cramped.id})
	if restAfter(err) <= restAfter(errNoLeader) {
		t.Errorf("the leader soon tries again after %v", err)
	}
}

// stalled returns the third of three members, of which nothing runs, as if its disk hung.
func stalled(t *testing.T) *replica {
	dir := t.TempDir()
	s, members := openStore(t, dir), roster{Members: []member{{1, "a:1", true}, {2, "b:1", true}, {3, "c:1", true}}}
	must(0, s.TakeSeat(store.Seat{Group: 1, Member: 3}, store.Mark{Index: 1, Term: 1, Roster: members.encode()}))
	return must(Open(Config{Store: s, Dir: dir, Address: "c:1", Log: quiet})).replica.Load()
}

func TestStalledMemberStaysSmallAndKnowsTheLeader(t *testing.T) {
	t.Parallel()
	r := stalled(t)
	beat := func(from, term uint64) {
		r.receiveMessages([]*raftpb.Message{{Type: raftpb.MsgHeartbeat.Enum(), From: &from, To: &r.id, Term: &term}})
	}
	for range 20 * maxUnanswered {
		beat(1, 2)
	}
	if beat(2, 3); r.leader != 2 {
		t.Errorf("it follows %d", r.leader)
	}
	if held := len(r.node.Ready().Messages); held > 2*maxUnanswered {
		t.Errorf("it holds %d messages", held)
	}
}

func TestLogKeepsWhatRaftHasNotSeenApplied(t *testing.T) {
	t.Parallel()
	r := stalled(t)
	entries := []*raftpb.Entry{{Index: new(uint64(2)), Term: new(uint64(1))}, {Index: new(uint64(3)), Term: new(uint64(1))}}
	must(0, r.log.save(&raftpb.Message{Entries: entries}))
	must(r.log.apply(r.applier, entries))
	if floor := r.floor(); floor != 1 {
		t.Errorf("before Raft is told, the log may be trimmed to %d", floor)
	}
	must(0, r.applyEntries(&raftpb.Message{Entries: entries}))
	if floor := r.floor(); floor != 3 {
		t.Errorf("after Raft is told, the log may be trimmed to %d", floor)
	}
}

func TestFullDiskIsGivenAsTheReasonForNoLeader(t *testing.T) {
	t.Parallel()
	r := stalled(t)
	ctx, cancel := context.WithCancel(t.Context())
	guard := disk.Watch(ctx, r.Dir, 0, func() int64 { return 0 }, quiet)
	r.Store.Guard(guard)
	cancel()
	_ = guard.Await(1 << 61) // no disk has the room for this write
	if err := r.Ready(); proto.CodeOf(err) != proto.Unavailable || !strings.Contains(err.Error(), "disk is full") {
		t.Errorf("got %v", err)
	}
	must(0, guard.Await(0))
}
