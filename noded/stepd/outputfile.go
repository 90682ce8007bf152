package stepd

import (
	"fmt"
	"io"
	"os"
	"sync"

	"gangway/noded/internal/asuser"
	"gangway/proto/account"
	"gangway/proto/plain"
)

// outputFile is a regular file that the job writes to directly. Any use of it
// may hang.
type outputFile struct {
	*os.File
	// start is its size when it was opened.
	start int64

	mu   sync.Mutex
	size int64
}

func (f *outputFile) changed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, err := f.Stat()
	if err != nil || info.Size() == f.size {
		return false
	}
	f.size = info.Size()
	return true
}

// interject writes Gangway's own lines, which are no progress.
func (f *outputFile) interject(owner account.Account, lines []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var text string
	f.reread(owner, func(r *os.File) {
		last := []byte{'\n'}
		if _, err := r.Seek(-1, io.SeekEnd); err == nil {
			_, _ = r.Read(last) // or it is taken to end with a whole line
		}
		if last[0] != '\n' { // as after a progress bar
			text = "\n"
		}
	})
	for _, line := range lines {
		text += "gangway: " + plain.Line(line) + "\n"
	}
	n, _ := f.WriteString(text) // there is nowhere else to say it
	f.size += int64(n)
}

// reread calls read with the file, if its owner may read it. It goes through the
// descriptor, since the job may have made the path lead elsewhere.
func (f *outputFile) reread(owner account.Account, read func(*os.File)) {
	_ = asuser.Do(owner, func() error {
		r, err := os.Open(fmt.Sprintf("/proc/self/fd/%d", f.Fd()))
		if err == nil {
			read(r)
			r.Close()
		}
		return err
	})
}
