// Package rawfile opens the plain files that every job has, cheaply. Package os
// offers each file to the poller, which takes five more system calls.
package rawfile

import (
	"io/fs"
	"os"
	"syscall"
)

// Open is os.OpenFile for a file whose use never waits for another process.
func Open(path string, flags int, mode fs.FileMode) (*os.File, error) {
	for {
		switch fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, uint32(mode)); err {
		case nil:
			return os.NewFile(uintptr(fd), path), nil
		case syscall.EINTR:
		default:
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}
