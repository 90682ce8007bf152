// Package depot holds the files of jobs on the controller's disk, outside the
// store: the folders that users upload, and the parcels of logs and artifacts
// that nodes hand in. Each user has a folder, and nothing is shared between
// them, so a hash tells nobody anything about another's files:
//
//	~USER/chunks/HH/HASH                   a piece of an uploaded file
//	~USER/uploads/HASH                     a manifest, once all its chunks are there
//	~USER/parcels/THOUSAND/JOB-N.NODE.tar  what one attempt left on one node
//
// The files are all the state that there is. Each is written aside and renamed,
// and its time of modification is when its retention began.
package depot

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path"
	"sync"
	"sync/atomic"
	"syscall"

	"gangway/proto"
	"gangway/proto/statedir"
)

// Controller is what the depot needs of the rest of the controller.
type Controller struct {
	Limits func() proto.FileLimits
	// Admit refuses a write that would leave the store too little of its disk.
	Admit func(bytes int64) error
	// Needed returns the uploads of a user's jobs that have not ended.
	Needed func() map[proto.UserName]map[proto.Hash]bool
	// Active reports whether an attempt is still running.
	Active func(proto.AttemptID) bool
	Log    *slog.Logger
}

// Depot is one folder of files.
type Depot struct {
	Controller
	root *os.Root
	// used is what all the shelves take.
	used atomic.Int64

	mu      sync.Mutex
	shelves map[string]*shelf
	// gangs has what each node has taken of the allowance of an attempt that has several.
	gangs map[proto.AttemptID]*gang
}

// shelf is one user's part of the depot.
type shelf struct {
	depot *Depot
	user  proto.UserName
	dir   string
	used  atomic.Int64
	// uploads keeps a sweep from taking the chunks of a manifest that is being accepted.
	uploads sync.RWMutex
	// squeezed is when makeRoom last looked, as a proto.Time.
	squeezed atomic.Int64
}

// Open makes dir if need be. The store lies in stateDir.
func Open(dir, stateDir string, c Controller) (*Depot, error) {
	err := os.MkdirAll(dir, 0o700)
	d := &Depot{Controller: c, shelves: map[string]*shelf{}, gangs: map[proto.AttemptID]*gang{}}
	if err == nil {
		d.root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the folder for jobs' files: %w; choose another with --files-dir", err)
	}
	d.Admit = sparing(dir, stateDir, c.Admit)
	return d, nil
}

// sparing stops files well before the store's own guard would stop new jobs. On
// a disk of their own, they may have it all.
func sparing(dir, stateDir string, admit func(int64) error) func(int64) error {
	var ours, stores syscall.Stat_t
	if cmp.Or(syscall.Stat(dir, &ours), syscall.Stat(stateDir, &stores)) == nil && ours.Dev != stores.Dev {
		return func(int64) error { return nil }
	}
	return func(bytes int64) error {
		var disk syscall.Statfs_t
		_ = syscall.Statfs(dir, &disk) // then there is no margin
		return spare(&disk, bytes, admit)
	}
}

// spare leaves the store a twentieth of a disk's blocks and of its inodes. Small
// logs use up the inodes first.
func spare(disk *syscall.Statfs_t, bytes int64, admit func(int64) error) error {
	margin := min(1<<30, int64(disk.Blocks)*int64(disk.Bsize)/20) //nolint:unconvert // the types differ between systems
	if disk.Ffree < min(100_000, disk.Files/20) || admit(bytes+margin) != nil {
		return errDiskFull
	}
	return nil
}

var errDiskFull = proto.Errorf(proto.NoSpace, "the controller's disk is too full for more files")

// folderOf escapes all that could be special in a user's name.
func folderOf(user proto.UserName) string { return "~" + url.PathEscape(string(user)) }

func (d *Depot) shelf(user proto.UserName) *shelf {
	d.mu.Lock()
	defer d.mu.Unlock()
	dir := folderOf(user)
	if d.shelves[dir] == nil {
		d.shelves[dir] = &shelf{depot: d, user: user, dir: dir}
	}
	return d.shelves[dir]
}

func (s *shelf) charge(bytes int64) {
	s.used.Add(bytes)
	s.depot.used.Add(bytes)
}

// room says whether that many more bytes may be written.
func (s *shelf) room(bytes int64) error {
	switch limits := s.depot.Limits(); {
	case s.used.Load()+bytes > int64(limits.PerUser.Bytes()):
		return proto.Errorf(proto.NoSpace, "%s's files on the controller would take more than %s (files_per_user); 'gangway fetch --delete' frees a job's", s.user, limits.PerUser.Bytes())
	case s.depot.used.Load()+bytes > int64(limits.Total.Bytes()):
		return proto.Errorf(proto.NoSpace, "the files on the controller would take more than %s (files_total)", limits.Total.Bytes())
	}
	return s.depot.Admit(bytes)
}

// remove takes away a file, if it is there.
func (s *shelf) remove(name string) error {
	info, err := s.depot.root.Lstat(name)
	if err == nil {
		err = s.depot.root.Remove(name)
	}
	if err == nil {
		s.charge(-statedir.Footprint(info.Size()))
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// draft is a file that is being written. It is charged for as it grows.
type draft struct {
	shelf      *shelf
	file       *os.File
	name, temp string
	size       int64
}

const draftSuffix = ".draft"

func (s *shelf) begin(name string) (*draft, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	root, temp := s.depot.root, path.Join(path.Dir(name), rand.Text()+draftSuffix)
	file, err := root.OpenFile(temp, flags, 0o600)
	for tries := 3; errors.Is(err, fs.ErrNotExist) && tries > 0; tries-- { // a sweep takes empty folders
		if err = root.MkdirAll(path.Dir(name), 0o700); err == nil {
			file, err = root.OpenFile(temp, flags, 0o600)
		}
	}
	if err != nil {
		return nil, stored(err)
	}
	return &draft{shelf: s, file: file, name: name, temp: temp}, nil
}

func (d *draft) Write(p []byte) (int, error) {
	if more := statedir.Footprint(d.size+int64(len(p))) - statedir.Footprint(d.size); more > 0 {
		if err := d.shelf.room(more); err != nil {
			return 0, err
		}
	}
	n, err := d.file.Write(p)
	d.shelf.charge(statedir.Footprint(d.size+int64(n)) - statedir.Footprint(d.size))
	d.size += int64(n)
	return n, stored(err)
}

// commit gives the file its name: if durable, so that it outlasts a loss of power.
func (d *draft) commit(durable bool) (err error) {
	root := d.shelf.depot.root
	if durable {
		err = d.file.Sync()
	}
	if err = cmp.Or(err, d.file.Close()); err != nil {
		return stored(err)
	}
	old, _ := root.Lstat(d.name)
	if err := root.Rename(d.temp, d.name); err != nil {
		return stored(err)
	}
	if d.temp = ""; old != nil {
		d.shelf.charge(-statedir.Footprint(old.Size()))
	}
	return nil
}

// discard does nothing after a commit.
func (d *draft) discard() {
	if d.temp != "" {
		d.file.Close()
		_ = d.shelf.remove(d.temp) // or a sweep will
	}
}

func (s *shelf) write(name string, data []byte) error {
	d, err := s.begin(name)
	if err != nil {
		return err
	}
	defer d.discard()
	if _, err := d.Write(data); err != nil {
		return err
	}
	return d.commit(true)
}

// syncFolder makes the name of a file durable.
func (d *Depot) syncFolder(name string) error {
	dir, err := d.root.Open(path.Dir(name))
	if err != nil {
		return stored(err)
	}
	return stored(cmp.Or(dir.Sync(), dir.Close()))
}

// stored gives the failure of a write its code.
func stored(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return errDiskFull
	}
	return proto.Errorf(proto.Internal, "the controller cannot write in files_dir: %v", err)
}
