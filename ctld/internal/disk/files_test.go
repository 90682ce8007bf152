package disk

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyTheNamedFileIsMappedInSinglePages(t *testing.T) {
	dir, want := t.TempDir(), map[string]bool{"log": true, "other": false}
	for name := range want {
		f, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		data, err := unix.Mmap(int(f.Fd()), 0, 1<<20, unix.PROT_WRITE, unix.MAP_SHARED)
		if _ = f.Close(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Munmap(data) })
	}
	MapSinglePages(filepath.Join(dir, "log"))
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	for name, advised := range want {
		flags := regexp.MustCompile(`(?s)/` + filepath.Base(dir) + `/` + name + `\n.*?VmFlags:([^\n]*)`).FindSubmatch(maps)
		if flags == nil || regexp.MustCompile(`\brr\b`).Match(flags[1]) != advised {
			t.Errorf("%s has the flags %q", name, flags)
		}
	}
}
