package depot

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"gangway/proto"
	"gangway/proto/statedir"
	"gangway/proto/tree"
)

const parcelsFolder = "parcels"

// Address names a parcel.
type Address struct {
	Owner   proto.UserName
	Attempt proto.AttemptID
	Node    proto.NodeName
}

func (a Address) path() string {
	node := string(a.Node)
	if len(node) > 200 { // with the rest, it would be too long for a file's name
		node = string(proto.HashOf([]byte(node)))
	}
	return fmt.Sprintf("%s/%s/%d/%s.%s.tar", folderOf(a.Owner), parcelsFolder, a.Attempt.Job/1000, a.Attempt, node)
}

// gang is the allowance that the nodes of an attempt share.
type gang struct {
	mu sync.Mutex
	tree.Allowance
	// taken is each node's part, which it gets back if it sends its parcel again.
	taken map[proto.NodeName]*tree.Allowance
}

// join returns the allowance of a's attempt, with nothing taken by a's node.
func (d *Depot) join(a Address, attempt *proto.Attempt) *gang {
	d.mu.Lock()
	defer d.mu.Unlock()
	g := d.gangs[a.Attempt]
	if g == nil {
		g = &gang{taken: map[proto.NodeName]*tree.Allowance{}}
		for _, p := range attempt.Parcels {
			g.taken[p.Node] = &tree.Allowance{Files: p.Artifacts, Size: p.Size}
			g.Files, g.Size = g.Files+p.Artifacts, g.Size+p.Size
		}
		if len(attempt.Shares) > 1 {
			d.gangs[a.Attempt] = g
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if old := g.taken[a.Node]; old != nil {
		g.Files, g.Size = g.Files-old.Files, g.Size-old.Size
	}
	g.Limits, g.taken[a.Node] = d.Limits(), new(tree.Allowance)
	return g
}

func (g *gang) take(node proto.NodeName, f proto.File) (refusal string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if refusal = g.Take(f); refusal == "" {
		g.taken[node].Files++
		g.taken[node].Size += f.Size
	}
	return refusal
}

// Receive stores as much of a parcel as the limits allow, in place of any that
// the node sent before. It is synced if it has artifacts, or if its logs are the
// only copy.
func (d *Depot) Receive(a Address, attempt *proto.Attempt, onlyCopy bool, body io.Reader) (p proto.Parcel, err error) {
	s := d.shelf(a.Owner)
	s.makeRoom(statedir.Block)
	if err := s.room(statedir.Block); err != nil {
		return p, err
	}
	file, err := s.begin(a.path())
	if err != nil {
		return p, err
	}
	defer file.discard()
	buffer := bufio.NewWriterSize(file, 32<<10)
	in := intake{shelf: s, node: a.Node, gang: d.join(a, attempt), out: tar.NewWriter(buffer)}
	if err := in.copy(tar.NewReader(body)); err != nil {
		return p, err
	}
	durable := onlyCopy || in.kept.Artifacts > 0
	if err = cmp.Or(in.out.Close(), buffer.Flush()); err == nil {
		err = file.commit(durable)
	}
	if err == nil && durable {
		err = d.syncFolder(a.path())
	}
	in.kept.Stored, in.kept.Loss = true, in.losses.String()
	return in.kept, err
}

// intake writes afresh the entries of a parcel that pass its checks.
type intake struct {
	shelf   *shelf
	node    proto.NodeName
	gang    *gang
	out     *tar.Writer
	checker tree.Checker
	kept    proto.Parcel
	losses  tree.Losses
	refused int
	// cutOff is why all that follows is left out unchecked: it may be in a folder
	// that was, or the checker would grow without bound.
	cutOff string
}

func (in *intake) copy(r *tar.Reader) error {
	for {
		f, err := tree.Next(r)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return received(err)
		}
		if in.cutOff != "" {
			in.losses.Add(f, in.cutOff)
			continue
		}
		if err := in.checker.Add(f); err != nil {
			return err
		}
		if why := in.refuse(f); why != "" {
			if in.losses.Add(f, why); f.Kind == proto.Folder || in.refused > in.shelf.depot.Limits().MaxFiles {
				in.cutOff = why
			}
			in.refused++
			continue
		}
		if err := tree.Pack(in.out, f, r); err != nil {
			return received(err)
		}
	}
}

// refuse says why an entry is not to be kept, or else counts it.
func (in *intake) refuse(f proto.File) (why string) {
	// For its header, the archive's end, and what the buffer holds.
	need := int64(f.Size) + 64<<10
	in.shelf.makeRoom(need)
	if err := in.shelf.room(need); err != nil {
		return err.Error()
	}
	if limit := in.shelf.depot.Limits().MaxLog.Bytes(); !tree.IsArtifact(f) && f.Size > limit {
		return fmt.Sprintf("a log keeps at most %s (max_kept_log)", limit)
	}
	if tree.IsArtifact(f) {
		if why = in.gang.take(in.node, f); why == "" {
			in.kept.Artifacts++
			in.kept.Size += f.Size
		}
	}
	return why
}

// received takes a failure that has no code for a broken connection.
func received(err error) error {
	if _, ours := errors.AsType[*proto.Error](err); ours {
		return err
	}
	return proto.Errorf(proto.Interrupted, "the parcel was cut short: %v", err)
}

// Parcel is an open archive.
type Parcel struct {
	*os.File
	Size    int64
	Expires proto.Time
}

// Open returns nil if the parcel is not here.
func (d *Depot) Open(a Address) (*Parcel, error) {
	file, err := d.root.Open(a.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || info.Size() == 0 { // as a loss of power leaves one that was not synced
		return nil, cmp.Or(err, file.Close())
	}
	return &Parcel{file, info.Size(), proto.At(info.ModTime()).Add(d.Limits().Retention)}, nil
}

// Each gives the entries to visit, with their content, until it returns false.
func (p *Parcel) Each(visit func(proto.File, io.ReaderAt) bool) error {
	whole := io.NewSectionReader(p.File, 0, p.Size)
	for r := tar.NewReader(whole); ; {
		f, err := tree.Next(r)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return proto.Errorf(proto.Internal, "the controller's copy is damaged: %v", err)
		}
		at, _ := whole.Seek(0, io.SeekCurrent) // which cannot fail
		if !visit(f, io.NewSectionReader(p.File, at, int64(f.Size))) {
			return nil
		}
	}
}

// Delete removes a parcel, if it is here.
func (d *Depot) Delete(a Address) error { return d.shelf(a.Owner).remove(a.path()) }
