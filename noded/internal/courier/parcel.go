package courier

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"gangway/noded/internal/asuser"
	"gangway/noded/spooldir"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/jobenv"
	"gangway/proto/link"
	"gangway/proto/tree"
)

// Leavings are what an attempt may leave on this node for the controller to keep.
type Leavings struct {
	Attempt proto.AttemptID
	Owner   account.Account
	Dir     spooldir.Attempt
	Limits  proto.FileLimits
	Logs    []Log
}

// Log is an output file.
type Log struct {
	// Name is its name in the parcel.
	Name string `cbor:"1,keyasint"`
	Path string `cbor:"2,keyasint"`
	// Start is how much of it is older than the job.
	Start int64 `cbor:"3,keyasint,omitempty"`
}

// statTimeout is how long a file system gets to say how large a log is.
const statTimeout = 10 * time.Second

// Sizes returns that of each log: zero unless it is a plain file that can be found in time.
func Sizes(owner account.Account, logs []Log) []int64 {
	answer := make(chan []int64, 1)
	go func() {
		sizes := make([]int64, len(logs))
		_ = asuser.Do(owner, func() error { // or they are zero
			for i, log := range logs {
				if info, err := os.Stat(log.Path); err == nil && info.Mode().IsRegular() {
					sizes[i] = info.Size()
				}
			}
			return nil
		})
		answer <- sizes
	}()
	select {
	case sizes := <-answer:
		return sizes
	case <-time.After(statTimeout):
		return make([]int64, len(logs))
	}
}

// Any reports whether there is anything to hand in. Most jobs have nothing, so
// it takes few system calls: a folder that is empty or gone needs no more than the rmdir.
func (l *Leavings) Any() bool {
	if err := syscall.Rmdir(l.Dir.Own()); err != nil && !errors.Is(err, fs.ErrNotExist) && l.hasArtifacts() {
		return true
	}
	if len(l.Logs) == 0 {
		return false
	}
	for i, size := range Sizes(l.Owner, l.Logs) {
		if size > l.Logs[i].Start {
			return l.begun()
		}
	}
	return false
}

// begun is false if the files at the logs' paths can only be an earlier job's.
func (l *Leavings) begun() bool {
	_, err := os.Stat(l.Dir.Journal())
	return err == nil
}

func (l *Leavings) hasArtifacts() (found bool) {
	err := asuser.Do(l.Owner, func() error {
		dir, err := os.Open(l.Dir.Own())
		if err != nil {
			return err
		}
		defer dir.Close()
		names, err := dir.Readdirnames(0)
		found = slices.ContainsFunc(names, func(name string) bool { return !isOurs(name) })
		return err
	})
	return found || err != nil // so that the loss is told
}

// isOurs is true of the files in the job's own folder by which it speaks to its supervisor.
func isOurs(name string) bool { return strings.HasPrefix(name, path.Base(jobenv.NoArtifact)) }

// HandIn sends the leavings, and returns what became of them.
func (c *Courier) HandIn(ctx context.Context, l *Leavings) (p *proto.Parcel) {
	err := c.persist(ctx, func(controller http.RoundTripper) (err error) {
		p, err = l.send(ctx, controller)
		return err
	})
	if err != nil {
		return &proto.Parcel{Loss: "no logs or artifacts were kept: " + err.Error()}
	}
	return p
}

var (
	errStalled = errors.New("nothing could be read or sent for a minute")
	// errChanged is worth another try.
	errChanged = proto.Errorf(proto.Interrupted, "a file shrank while it was being sent")
)

func (l *Leavings) send(ctx context.Context, controller http.RoundTripper) (*proto.Parcel, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	archive, sink := io.Pipe()
	context.AfterFunc(ctx, func() { archive.CloseWithError(context.Cause(ctx)) })
	stall := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stall.Stop()

	losses := make(chan string, 1)
	go func() {
		moved := func() { stall.Reset(stallTimeout) }
		buffer := bufio.NewWriterSize(moving{sink, moved}, 16<<10)
		p := packer{Leavings: l, out: tar.NewWriter(buffer), allowance: tree.Allowance{Limits: l.Limits}, moved: moved}
		err := asuser.Do(l.Owner, p.pack)
		if err == nil {
			err = cmp.Or(p.out.Close(), buffer.Flush())
		}
		losses <- p.losses.String()
		if err != nil && !errors.Is(err, io.ErrClosedPipe) { // which the request explains
			cancel(err)
		}
		if p.allowance.Files > 0 { // mere logs are not worth holding the job's GPUs for so long
			stall.Reset(syncTimeout)
		}
		sink.CloseWithError(err)
	}()
	p, err := call[proto.Parcel](ctx, controller, http.MethodPut, link.FilesPath(l.Attempt, "parcel"), archive)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	select {
	case ours := <-losses:
		p.Loss = strings.Trim(ours+"; "+p.Loss, "; ")
	case <-ctx.Done():
	}
	return &p, nil
}

// syncTimeout is how long the controller gets to put a parcel with artifacts on its disk.
const syncTimeout = 10 * time.Minute

// moving tells of each write.
type moving struct {
	io.Writer
	moved func()
}

func (m moving) Write(p []byte) (int, error) {
	m.moved()
	return m.Writer.Write(p)
}

// packer writes a parcel. It has the owner's rights.
type packer struct {
	*Leavings
	out       *tar.Writer
	allowance tree.Allowance
	losses    tree.Losses
	// moved is called for each artifact, since counting millions that do not fit sends nothing.
	moved func()
}

func (p *packer) pack() error {
	if p.begun() {
		for _, log := range p.Logs {
			if err := p.packLog(log); err != nil {
				return err
			}
		}
	}
	root, err := os.OpenRoot(p.Dir.Own())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		p.losses.Add(proto.File{}, reason(err))
		return nil
	}
	defer root.Close()
	if err := p.put(proto.File{Path: proto.ArtifactsFolder, Kind: proto.Folder, Mode: 0o755, Modified: proto.Now()}, nil); err != nil {
		return err
	}
	return tree.Walk(root, "", func(f proto.File, unfit error) error { return p.packArtifact(root, f, unfit) })
}

func (p *packer) packLog(log Log) error {
	if info, err := os.Stat(log.Path); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // the job has removed it, or never had a file
	}
	file, err := asuser.Open(log.Path)
	if errors.Is(err, asuser.ErrNoFile) { // such as /dev/stdout
		return nil
	} else if err != nil {
		p.losses.Add(proto.File{}, reason(err))
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	start := max(min(log.Start, info.Size()), info.Size()-int64(p.Limits.MaxLog.Bytes()))
	f := proto.File{
		Path: log.Name, Kind: proto.PlainFile, Mode: 0o644, Modified: proto.At(info.ModTime()),
		Size: proto.ByteCount(info.Size() - start), Skipped: proto.ByteCount(start),
	}
	return p.put(f, io.NewSectionReader(file, start, int64(f.Size)))
}

func (p *packer) packArtifact(root *os.Root, f proto.File, unfit error) error {
	if p.moved(); isOurs(f.Path) {
		return fs.SkipDir
	}
	var content *os.File
	if unfit == nil && !tree.FitsParcel(f) {
		unfit = tree.ErrLongPath
	} else if unfit == nil && f.Kind == proto.PlainFile {
		if content, unfit = tree.Open(root, f.Path); unfit == nil {
			defer content.Close()
		}
	}
	if unfit != nil {
		p.losses.Add(f, reason(unfit))
		return fs.SkipDir
	}
	if why := p.allowance.Take(f); why != "" {
		p.losses.Add(f, why)
		return nil // to count what is in it, which has no room either
	}
	f.Path = path.Join(proto.ArtifactsFolder, f.Path)
	return p.put(f, content)
}

func (p *packer) put(f proto.File, content io.Reader) error {
	err := tree.Pack(p.out, f, content)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errChanged
	} else if _, named := errors.AsType[*fs.PathError](err); named {
		return errors.New(reason(err))
	}
	return err
}

// reason leaves out the file's name, since anyone may see a job's record.
func reason(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Sprintf("its owner cannot read it (%v)", errno)
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return err.Error()
}
