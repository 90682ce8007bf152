package tempdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"gangway/proto/account"
)

// bench is a rack, and the folder in which a test's jobs get theirs.
type bench struct {
	*testing.T
	*Rack
	parent string
	self   account.Account
}

func newBench(t *testing.T) bench {
	return bench{t, &Rack{Dir: t.TempDir(), Mode: 0o700}, t.TempDir(), account.Account{User: account.Self()}}
}

func (b bench) must(err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

func (b bench) make() string {
	path := Name(b.parent, 1)
	b.must(b.Make(path, b.self))
	return path
}

func (b bench) expectSpares(want int) {
	b.Helper()
	if spares, err := os.ReadDir(b.Dir); err != nil || len(spares) != want {
		b.Fatalf("the rack has %d spares (%v), want %d", len(spares), err, want)
	}
}

func TestARackLendsAFolderAgainToItsOwnerAlone(t *testing.T) {
	b := newBench(t)
	first := b.make()
	b.must(b.Remove(first, b.self))
	if _, err := os.Lstat(first); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder is still there: %v", err)
	}
	b.expectSpares(1)

	other := b.self
	other.UID++
	_ = b.Make(Name(b.parent, 2), other) // only root can give it away
	b.expectSpares(1)
	second := b.make()
	b.expectSpares(0)
	if b.Reclaim(second, other) {
		t.Error("one user's folder was kept for another")
	}

	b.must(b.Remove(second, b.self))
	if err := b.Make(b.parent, b.self); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a folder that was there already gave %v", err)
	}
}

func TestARackKeepsNoFolderThatAJobHasChanged(t *testing.T) {
	for name, change := range map[string]func(string) error{
		"a file":       func(path string) error { return os.WriteFile(filepath.Join(path, ".hidden"), nil, 0o600) },
		"a folder":     func(path string) error { return os.Mkdir(filepath.Join(path, "a"), 0o700) },
		"its mode":     func(path string) error { return os.Chmod(path, 0o777) },
		"a link to it": func(path string) error { return errors.Join(os.Rename(path, path+"2"), os.Symlink(path+"2", path)) },
		"an attribute": func(path string) error { return unix.Setxattr(path, "user.note", []byte("hello"), 0) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			path := b.make()
			if err := change(path); errors.Is(err, unix.ENOTSUP) {
				t.Skip("this file system has no such thing")
			} else {
				b.must(err)
			}
			b.must(b.Remove(path, b.self))
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the folder is still there: %v", err)
			}
			b.expectSpares(0)
		})
	}
}

func TestWhatIsPutInASpareReachesNoJobAndDoesNotStay(t *testing.T) {
	b := newBench(t)
	soil := func() {
		path := b.make()
		inside, err := os.OpenRoot(path) // as a shell that stays there
		b.must(err)
		defer inside.Close()
		b.must(b.Remove(path, b.self))
		b.must(inside.WriteFile("late", nil, 0o600))
	}
	soil()
	if entries, err := os.ReadDir(b.make()); err != nil || len(entries) > 0 {
		t.Errorf("the next job found %v (%v)", entries, err)
	}
	b.expectSpares(0)
	soil()
	b.Clear()
	b.expectSpares(0)
}

func TestSparesDoNotStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		idle, busy := b.make(), b.make()
		b.must(b.Remove(idle, b.self))
		b.expectSpares(1)
		time.Sleep(shelfLife + time.Second)
		b.must(b.Remove(busy, b.self))
		b.expectSpares(0)
	})
}
