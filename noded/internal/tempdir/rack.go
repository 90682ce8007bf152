package tempdir

import (
	"crypto/rand"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"gangway/proto/account"
)

// A Rack keeps the folders that jobs have left as good as new, for the next jobs
// of the same user. On a disk, to make a folder and remove it costs as much as
// a short job, and to rename it twice very little.
//
// No folder ever passes to another user, who could be watched through a
// descriptor that the first had kept. A folder inherits from its first parent,
// so each kind of place needs a rack of its own.
type Rack struct {
	// Dir holds the spares, which are kept only if it is on their file system.
	// It must let users through, as their rights are those that empty a spare.
	Dir  string
	Mode os.FileMode

	mu      sync.Mutex
	shelves map[int]*shelf // by uid
}

// shelf is one user's part of a rack.
type shelf struct {
	owner  account.Account
	asNew  traits
	spares []string
}

func (s *shelf) fits(path string) bool {
	now, empty := inspect(path)
	return empty && now == s.asNew
}

func (s *shelf) discard(spare string) { _ = Remove(spare, s.owner) } // or the daemon's next start does

// shelfLife bounds how long a spare is kept.
const shelfLife = 30 * time.Second

// Make is the package's Make, with the rack's mode.
func (r *Rack) Make(path string, owner account.Account) error {
	s, spare := r.take(owner.UID)
	if spare != "" {
		// A process from outside the last job, such as a shell, may still have been in it.
		if s.fits(spare) && move(spare, path) == nil {
			return nil
		}
		s.discard(spare)
	}
	if err := makeWithMode(path, owner, r.Mode); err != nil || s != nil {
		return err
	}
	if asNew, empty := inspect(path); empty {
		r.add(&shelf{owner: owner, asNew: asNew})
	}
	return nil
}

func (r *Rack) take(uid int) (s *shelf, spare string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s = r.shelves[uid]; s != nil && len(s.spares) > 0 {
		spare, s.spares = s.spares[len(s.spares)-1], s.spares[:len(s.spares)-1]
	}
	return s, spare
}

func (r *Rack) add(s *shelf) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shelves == nil {
		r.shelves = map[int]*shelf{}
		time.AfterFunc(shelfLife, r.Clear)
	}
	if r.shelves[s.owner.UID] == nil {
		r.shelves[s.owner.UID] = s
	}
}

// Reclaim takes a folder away if it is as good as new, and reports whether it did.
func (r *Rack) Reclaim(path string, owner account.Account) bool {
	r.mu.Lock()
	s := r.shelves[owner.UID]
	r.mu.Unlock()
	if s == nil {
		return false
	}
	spare := r.Dir + "/" + rand.Text()[:12]
	if !s.fits(path) || move(path, spare) != nil {
		return false
	}
	r.mu.Lock()
	kept := r.shelves[owner.UID] == s // or it has been cleared meanwhile
	if kept {
		s.spares = append(s.spares, spare)
	}
	r.mu.Unlock()
	if !kept {
		s.discard(spare)
	}
	return true
}

// Remove is the package's Remove, for a folder that cannot be reclaimed.
func (r *Rack) Remove(path string, owner account.Account) error {
	if r.Reclaim(path, owner) {
		return nil
	}
	return Remove(path, owner)
}

// Clear removes the spares.
func (r *Rack) Clear() {
	r.mu.Lock()
	shelves := r.shelves
	r.shelves = nil
	r.mu.Unlock()
	for _, s := range shelves {
		for _, spare := range s.spares {
			s.discard(spare)
		}
	}
}

func move(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// traits are what a job or a prolog can change about an empty folder.
type traits struct {
	mode, uid, gid uint32
	// size does not shrink as entries go.
	size int64
	// xattrs is the length of their names, among them those of access lists.
	xattrs int
	// flags is a struct fsxattr: what chattr sets, and a quota's project.
	flags [7]uint32
}

// getFlags is FS_IOC_FSGETXATTR.
const getFlags = 0x801c581f

// inspect follows no link. What a file system does not have is the same for all its folders.
func inspect(path string) (t traits, empty bool) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return t, false
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return t, false
	}
	t = traits{mode: stat.Mode, uid: stat.Uid, gid: stat.Gid, size: stat.Size}
	t.xattrs, _ = unix.Flistxattr(fd, nil)
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), getFlags, uintptr(unsafe.Pointer(&t.flags)))

	var entries [512]byte // the two dots, and any one more
	n, err := unix.Getdents(fd, entries[:])
	if err != nil {
		return t, false
	}
	_, others, _ := unix.ParseDirent(entries[:n], 1, nil)
	return t, others == 0
}
