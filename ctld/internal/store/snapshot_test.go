package store

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/proto"
	"gangway/proto/backup"
	"gangway/proto/codec"
)

func copyOf(t *testing.T, s *Store) []byte {
	t.Helper()
	var file bytes.Buffer
	n, err := s.Snapshot()
	check(t, err)
	defer n.Close()
	check(t, n.Write(&file, backup.Header{}))
	return file.Bytes()
}

// Each commit writes its round into every record, and is too large for one transaction.
func TestASnapshotNeverHoldsPartOfACommit(t *testing.T) {
	const rounds, records = 6, 64
	s, done := open(t, t.TempDir()), make(chan error, 1)
	go func() {
		var err error
		for round := 0; round < rounds && err == nil; round++ {
			var changes []change
			for i := range int64(records) {
				changes = append(changes, change{key(usage).number(i), bytes.Repeat([]byte{byte(round)}, 64<<10)})
			}
			err = s.write(changes)
		}
		done <- err
	}()
	for over := false; !over; {
		over = len(done) > 0
		seen := map[byte]int{}
		r, err := backup.NewReader(bytes.NewReader(copyOf(t, s)))
		check(t, err)
		check(t, r.Each(func(_, value []byte) error { seen[value[0]]++; return nil }))
		for round, n := range seen {
			if n != records {
				t.Errorf("a snapshot has %d records of round %d", n, round)
			}
		}
	}
	check(t, <-done)
}

func TestADamagedTableGivesNoSnapshot(t *testing.T) {
	s := open(t, t.TempDir())
	b := batchOf()
	for id := range proto.JobID(1000) {
		b.Jobs[id+1] = job(id+1, "alice", 0)
	}
	check(t, s.Commit(b))
	check(t, s.Close())
	path := filepath.Join(s.db.Opts().Dir, "000001.sst")
	whole, err := os.ReadFile(path)
	check(t, err)
	// Some damage is found by a block's checksum, and some as it is unpacked.
	for _, length := range []int{1, 200} {
		data := bytes.Clone(whole)
		for i := range length {
			data[len(data)/3+i] ^= 0x55
		}
		check(t, os.WriteFile(path, data, 0o600))
		s = open(t, filepath.Dir(path))
		n, err := s.Snapshot()
		if check(t, err); n.Write(io.Discard, backup.Header{}) == nil {
			t.Errorf("%d damaged bytes went unnoticed", length)
		}
		n.Close()
		check(t, s.Close())
	}
}

func TestReplaceTakesAllButWhatIsLocal(t *testing.T) {
	from, to, own := open(t, t.TempDir()), open(t, t.TempDir()), key('Z')
	check(t, from.Commit(batchOf(job(1, "alice", 0), job(2, "alice", 10))))
	check(t, from.transact([]change{put(own, "theirs")}))
	check(t, to.Commit(batchOf(job(3, "bob", 0))))
	check(t, to.transact([]change{put(own, "ours")}))
	file := copyOf(t, from)

	if _, err := to.Replace(bytes.NewReader(file[:len(file)-1])); err == nil || !to.Partial() {
		t.Fatalf("a short copy gave %v, and did not leave the store partial", err)
	}
	_, err := to.Replace(bytes.NewReader(file))
	check(t, err)
	jobs := live(t, to)
	check(t, err)
	kept, err := read[string](to, own)
	if check(t, err); to.Partial() || len(jobs) != 1 || jobs[0].ID != 1 || to.EndedJob(proto.JobRef{ID: 2}) == nil || *kept != "ours" {
		t.Errorf("got the jobs %v, and the local record %q", jobs, *kept)
	}
}

func TestReplaceRefusesWhatNoSnapshotWrote(t *testing.T) {
	s := open(t, t.TempDir())
	for want, write := range map[string]struct {
		format int
		key    keyBytes
	}{"it has format 1000": {1000, key(lastIDKey)}, "no copy has the key": {formatVersion, key(intentKey)}} {
		var file bytes.Buffer
		w := backup.NewWriter(&file, backup.Header{Format: write.format})
		check(t, w.Add(write.key, codec.Marshal(1)))
		check(t, w.Close())
		if _, err := s.Replace(&file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
