// Package tempdir makes and removes the folders that last as long as a job.
package tempdir

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"gangway/noded/internal/asuser"
	"gangway/proto"
	"gangway/proto/account"
)

// Name returns a path below parent that nobody can have foreseen. It is short,
// since programs put sockets there.
func Name(parent string, job proto.JobID) string {
	return filepath.Join(parent, fmt.Sprintf("job%d.%s", job, strings.ToLower(rand.Text()[:8])))
}

// Make makes a folder that only its owner can enter. It must not exist.
func Make(path string, owner account.Account) error { return makeWithMode(path, owner, 0o700) }

func makeWithMode(path string, owner account.Account, mode os.FileMode) error {
	err := os.Mkdir(path, 0o700)
	if err == nil && mode != 0o700 {
		err = os.Chmod(path, mode) // whatever the umask, and before the owner could put a link there
	}
	if err != nil || owner.UID == os.Getuid() {
		return err
	}
	return os.Lchown(path, owner.UID, owner.GID)
}

// Remove removes the folder, if it is there. It follows no link and enters no
// mount, and what is inside it removes with only the owner's rights: a job
// cannot have it touch anything that the job itself could not.
func Remove(path string, owner account.Account) error {
	if removed(unix.Rmdir(path)) {
		return nil
	}
	emptying := asuser.Do(owner, func() error { return empty(path) })
	if err := os.Remove(path); !removed(err) {
		return fmt.Errorf("cannot remove %s: %w", path, cmp.Or(emptying, err))
	}
	return nil
}

func removed(err error) bool { return err == nil || errors.Is(err, unix.ENOENT) }

// maxDepth bounds the folders that are open at once. Deeper ones are moved to
// the top, for the next pass.
const maxDepth = 32

type sweep struct {
	top    int
	mount  mount
	lifted bool
}

func empty(path string) error {
	for {
		top, err := enter(unix.AT_FDCWD, path)
		if err != nil {
			return err
		}
		s := sweep{top: int(top.Fd()), mount: mountOf(int(top.Fd()), "")}
		err = s.clear(top, 0)
		if top.Close(); !s.lifted {
			return err
		}
	}
}

// enter opens a folder, whatever its owner has done to its mode.
func enter(parent int, name string) (*os.File, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Openat(parent, name, flags, 0)
	if err == unix.EACCES && unix.Fchmodat(parent, name, 0o700, 0) == nil {
		fd, err = unix.Openat(parent, name, flags, 0)
	}
	if err != nil {
		return nil, err
	}
	_ = unix.Fchmod(fd, 0o700) // if it is another's, removing from it fails
	return os.NewFile(uintptr(fd), name), nil
}

// clear removes all that it can, and returns the first failure.
func (s *sweep) clear(dir *os.File, depth int) error {
	names, failure := dir.Readdirnames(0)
	for _, name := range names {
		if err := s.remove(int(dir.Fd()), name, depth); !removed(err) && failure == nil {
			failure = fmt.Errorf("%q: %w", name, err)
		}
	}
	return failure
}

func (s *sweep) remove(parent int, name string, depth int) error {
	if err := unix.Unlinkat(parent, name, 0); err != unix.EISDIR {
		return err
	}
	if mountOf(parent, name) != s.mount {
		return errors.New("something is mounted there")
	}
	dir, err := enter(parent, name)
	if err != nil {
		return err
	}
	defer dir.Close()
	if depth == maxDepth {
		err := unix.Renameat(parent, name, s.top, rand.Text())
		s.lifted = s.lifted || err == nil
		return err
	}
	return cmp.Or(s.clear(dir, depth+1), unix.Unlinkat(parent, name, unix.AT_REMOVEDIR))
}

// mount identifies a mount: by its id since Linux 5.8, and before that by its device.
type mount struct{ id, device uint64 }

func mountOf(parent int, name string) mount {
	var stat unix.Statx_t
	_ = unix.Statx(parent, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID, &stat) // a failure matches no mount
	if stat.Mask&unix.STATX_MNT_ID != 0 {
		return mount{id: stat.Mnt_id}
	}
	return mount{device: unix.Mkdev(stat.Dev_major, stat.Dev_minor)}
}
