package program

import (
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"gangway/proto/plain"
)

// output takes what a program writes, of which only the end matters.
type output interface {
	// end is for when the program has exited.
	end() []byte
	io.Closer
}

const kept = 4096

// lastLine returns ": " and the last line as short, plain text, or nothing.
func lastLine(out output) string {
	text := strings.TrimSpace(string(out.end()))
	line := []rune(strings.TrimSpace(plain.Line(text[strings.LastIndexAny(text, "\r\n")+1:])))
	if len(line) == 0 {
		return ""
	}
	return ": " + string(line[:min(len(line), 200)])
}

// pipe needs no disk, and is read for as long as any process has it open.
type pipe struct {
	theirs  *os.File
	drained chan struct{}

	mu   sync.Mutex
	tail []byte
}

func throughPipe() (*os.File, output, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	p := &pipe{theirs: w, drained: make(chan struct{})}
	go func() {
		defer close(p.drained)
		defer r.Close()
		_, _ = io.Copy(p, r) // neither end can fail
	}()
	return w, p, nil
}

func (p *pipe) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail = append(p.tail, data...)
	p.tail = p.tail[max(0, len(p.tail)-kept):]
	return len(data), nil
}

func (p *pipe) end() []byte {
	p.Close()
	select {
	case <-p.drained:
	case <-time.After(time.Second): // what it left running holds the pipe
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tail
}

func (p *pipe) Close() error { return p.theirs.Close() }

// file has no name, and goes with the last process that has it open.
type file struct{ *os.File }

func intoFile() (*os.File, output, error) {
	f, err := os.CreateTemp("", "gangway-output-")
	if err == nil {
		_ = os.Remove(f.Name()) // or it stays
	}
	return f, file{f}, err
}

func (f file) end() []byte {
	info, err := f.Stat()
	if err != nil {
		return nil
	}
	tail := make([]byte, kept)
	n, _ := f.ReadAt(tail, max(0, info.Size()-kept)) // a short one ends early
	return tail[:n]
}
