package disk

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Reserve gives a file the blocks for its first size bytes, so that writing
// them cannot fail. Its length stays as it is.
func Reserve(path string, size int64) error { return allocate(path, 0, unix.FALLOC_FL_KEEP_SIZE, size) }

func allocate(path string, flag int, mode uint32, size int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flag, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Fallocate(int(f.Fd()), mode, 0, size)
}

// Taken returns the room that a file takes, which for a sparse one is less than its length.
func Taken(path string) int64 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return 0
	}
	return stat.Blocks * 512
}

// MapSinglePages stops the kernel from reading ahead in this process's mappings
// of a file. What it reads ahead it may hold in units of up to 2 MiB, and a sync
// then writes a whole unit for each byte that has changed in it.
func MapSinglePages(path string) {
	var file unix.Stat_t
	if unix.Stat(path, &file) != nil {
		return
	}
	maps, _ := os.ReadFile("/proc/self/maps") // without them, syncs are only slower
	inode := fmt.Sprint(" ", file.Ino, " ")
	for line := range strings.Lines(string(maps)) {
		var from, to uintptr
		if !strings.Contains(line, inode) {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x", &from, &to); err == nil {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_RANDOM) // mere advice, even to the wrong mapping
		}
	}
}
