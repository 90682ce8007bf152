package depot

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gangway/proto"
	"gangway/proto/statedir"
	"gangway/proto/tree"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type rig struct {
	*Depot
	t      *testing.T
	limits proto.FileLimits
	needed map[proto.UserName]map[proto.Hash]bool
	disk   error
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, limits: proto.FileLimits{MaxUpload: 2, MaxArtifacts: 2, MaxFiles: 5, MaxLog: 1, PerUser: 3, Total: 4, Retention: proto.Day}}
	dir := t.TempDir()
	r.Depot = must(Open(dir, dir, Controller{
		Limits: func() proto.FileLimits { return r.limits }, Admit: func(int64) error { return r.disk },
		Needed: func() map[proto.UserName]map[proto.Hash]bool { return r.needed },
		Active: func(proto.AttemptID) bool { return false }, Log: slog.New(slog.DiscardHandler),
	}))
	t.Cleanup(func() {
		if _, size := r.stored(); r.used.Load() != size {
			t.Errorf("the depot counts %d bytes, and has %d", r.used.Load(), size)
		}
		r.root.Close()
	})
	return r
}

func (r *rig) stored() (files int, size int64) {
	must(0, (&shelf{depot: r.Depot}).each(context.Background(), ".", func(_ string, info fs.FileInfo) { files, size = files+1, size+statedir.Footprint(info.Size()) }))
	return files, size
}

func (r *rig) want(what string, err error, code proto.ErrorCode) {
	r.t.Helper()
	if proto.CodeOf(err) != code {
		r.t.Errorf("%s: got %v, want the code %q", what, err, code)
	}
}

func manifestOf(text string) proto.Manifest {
	return proto.Manifest{Files: []proto.File{{Path: "f", Kind: proto.PlainFile, Size: proto.ByteCount(len(text)), Chunks: []proto.Hash{proto.HashOf([]byte(text))}}}}
}

func (r *rig) upload(text string) proto.Hash {
	must(0, r.AddChunks("alice", [][]byte{[]byte(text)}))
	return must(r.Offer("alice", manifestOf(text))).Upload
}

func TestAHashIsOfNoUseToAnotherUser(t *testing.T) {
	r := newRig(t)
	secret, other := r.upload("secret"), r.upload("other")
	for _, user := range []proto.UserName{"bob", "bob/../~alice", "alice/", "..", "%61lice"} {
		if receipt := must(r.Offer(user, manifestOf("secret"))); receipt.Upload != "" || len(receipt.Missing) != 1 {
			t.Errorf("%s is told %v", user, receipt)
		}
		r.want("another's upload", r.Claim(user, secret), proto.NotFound)
		r.want("a path for a hash", r.Claim(user, "../../~alice/uploads/"+secret), proto.NotFound)
	}
	chunks := manifestOf("secret").Files[0].Chunks
	r.want("its own chunk", r.CheckChunks("alice", secret, chunks), "")
	r.want("another upload's chunk", r.CheckChunks("alice", other, chunks), proto.Forbidden)
}

func TestBadManifestsAreRefused(t *testing.T) {
	r := newRig(t)
	r.upload("text")
	for name, c := range map[string]struct {
		change func(*proto.File)
		code   proto.ErrorCode
	}{
		"a path that climbs": {func(f *proto.File) { f.Path = "../f" }, proto.Invalid},
		"a path for a hash":  {func(f *proto.File) { f.Chunks[0] = "../../../../etc/passwd" }, proto.Invalid},
		"too few chunks":     {func(f *proto.File) { f.Chunks = nil }, proto.Invalid},
		"a false size":       {func(f *proto.File) { f.Size = 1 }, proto.Invalid},
		"too much":           {func(f *proto.File) { f.Size, f.Chunks = 3<<20, slices.Repeat(f.Chunks, 3) }, proto.TooLarge},
	} {
		m := manifestOf("text")
		c.change(&m.Files[0])
		_, err := r.Offer("alice", m)
		r.want(name, err, c.code)
	}
}

func TestADamagedChunkIsAskedForAgain(t *testing.T) {
	r := newRig(t)
	r.upload("text")
	h := proto.HashOf([]byte("text"))
	must(0, r.root.WriteFile(r.shelf("alice").chunkPath(h), []byte("tExt"), 0o600))
	_, err := r.Chunk("alice", h)
	if r.want("reading it", err, proto.NotFound); len(must(r.Offer("alice", manifestOf("text"))).Missing) != 1 {
		t.Error("it is not missing")
	}
}

var artifacts = proto.File{Path: proto.ArtifactsFolder, Kind: proto.Folder}

func plain(path string, size proto.ByteCount) proto.File {
	return proto.File{Path: path, Kind: proto.PlainFile, Size: size}
}

func parcelOf(entries ...proto.File) *bytes.Buffer {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range entries {
		must(0, tree.Pack(w, f, bytes.NewReader(make([]byte, f.Size))))
	}
	must(0, w.Close())
	return &archive
}

func (r *rig) receive(user proto.UserName, job proto.JobID, node proto.NodeName, body io.Reader) (proto.Parcel, error) {
	return r.Receive(Address{user, proto.AttemptID{Job: job, Number: 1}, node}, &proto.Attempt{Shares: make(proto.Allocation, 2)}, false, body)
}

func TestBadParcelsLeaveNothing(t *testing.T) {
	r := newRig(t)
	for name, body := range map[string]io.Reader{
		"a path that climbs": parcelOf(artifacts, plain("artifacts/../../x", 1)),
		"a stranger":         parcelOf(plain(".bashrc", 1)),
		"a link for a log":   parcelOf(proto.File{Path: proto.StdoutLog, Kind: proto.Symlink, Target: "x"}),
		"a link to the top":  parcelOf(artifacts, proto.File{Path: "artifacts/l", Kind: proto.Symlink, Target: ".."}),
		"no archive":         strings.NewReader(strings.Repeat("junk", 500)),
	} {
		_, err := r.receive("alice", 1, "n1", body)
		r.want(name, err, proto.Invalid)
	}
	_, err := r.receive("alice", 1, "n1", io.LimitReader(parcelOf(artifacts, plain("artifacts/f", 200_000)), 100_000))
	r.want("half a parcel", err, proto.Interrupted)
	if files, _ := r.stored(); files != 0 {
		t.Errorf("%d files are left", files)
	}
}

func TestWhatDoesNotFitIsLeftOut(t *testing.T) {
	r := newRig(t)
	const large = 1200 << 10
	for i, step := range []struct {
		user proto.UserName
		job  proto.JobID
		node proto.NodeName
		loss string
	}{
		{"alice", 1, "n1", ""},
		{"alice", 1, "n1", ""}, // sent again
		{"alice", 1, "n2", "max_artifacts"},
		{"alice", 2, "n1", ""},
		{"alice", 3, "n1", "files_per_user"},
		{"bob", 4, "n1", ""},
		{"bob", 5, "n1", "files_total"},
	} {
		p := must(r.receive(step.user, step.job, step.node, parcelOf(plain(proto.StdoutLog, 9), artifacts, plain("artifacts/large", large), plain("artifacts/small", 1))))
		if kept := p.Size == large+1; !p.Stored || p.Artifacts == 0 || kept != (step.loss == "") || !strings.Contains(p.Loss, step.loss) {
			t.Errorf("step %d: got %+v, want the loss %q", i, p, step.loss)
		}
	}
	r.disk = proto.Errorf(proto.NoSpace, "full")
	_, err := r.receive("carol", 6, "n1", parcelOf(plain(proto.StdoutLog, 9)))
	r.want("a parcel on a full disk", err, proto.NoSpace)
	r.want("a chunk on a full disk", r.AddChunks("carol", [][]byte{{1}}), proto.NoSpace)
}

func TestRetention(t *testing.T) {
	r := newRig(t)
	queued, idle := r.upload("queued"), r.upload("idle")
	r.needed = map[proto.UserName]map[proto.Hash]bool{"alice": {queued: true}}
	must(0, r.AddChunks("alice", [][]byte{[]byte("never offered")}))
	must(r.receive("alice", 1, "n1", parcelOf(plain(proto.StdoutLog, 9))))
	r.used.Store(0) // as after a restart
	clear(r.shelves)
	for _, step := range []struct {
		after time.Duration
		files int
	}{{time.Minute, 6}, {2 * time.Hour, 5}, {25 * time.Hour, 2}} {
		r.sweep(t.Context(), time.Now().Add(step.after))
		if files, _ := r.stored(); files != step.files {
			t.Errorf("after %s there are %d files, want %d", step.after, files, step.files)
		}
	}
	r.want("a queued job's upload", r.CheckChunks("alice", queued, manifestOf("queued").Files[0].Chunks), "")
	r.want("an expired one", r.Claim("alice", idle), proto.NotFound)
}

func TestTheStoreIsLeftBlocksAndInodes(t *testing.T) {
	admit := func(bytes int64) error {
		if bytes > 2<<20 {
			return errDiskFull
		}
		return nil
	}
	for name, c := range map[string]struct {
		disk syscall.Statfs_t
		fits bool
	}{
		"room":                {syscall.Statfs_t{Bsize: 1 << 20, Blocks: 20, Files: 2000, Ffree: 100}, true},
		"few blocks":          {syscall.Statfs_t{Bsize: 1 << 20, Blocks: 40, Files: 2000, Ffree: 100}, false},
		"few inodes":          {syscall.Statfs_t{Bsize: 1 << 20, Blocks: 20, Files: 2000, Ffree: 99}, false},
		"inodes without end":  {syscall.Statfs_t{Bsize: 1 << 20, Blocks: 20}, true},
		"enough of very many": {syscall.Statfs_t{Bsize: 1 << 20, Blocks: 20, Files: 1 << 30, Ffree: 100_000}, true},
	} {
		if err := spare(&c.disk, statedir.Block, admit); (err == nil) != c.fits {
			t.Errorf("a disk with %s: %v", name, err)
		}
	}
}
