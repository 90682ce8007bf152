package glogs

import (
	"io"
	"strings"
	"unicode/utf8"

	"gangway/cmd/internal/cli"
	"gangway/proto/lazy"
)

var (
	// harmless matches a change of colour or style, and plain layout.
	harmless = lazy.Regexp(`\x1b\[[0-9;:]{0,64}m|[\n\r\t]`)
	// unfinished matches what the next write may make a change of colour.
	unfinished = lazy.Regexp(`^\x1b(\[[0-9;:]{0,64})?$`)
)

// screen passes a job's output to a terminal, with every control character
// that could move the cursor, retitle the window or worse shown as text.
type screen struct {
	out io.Writer
	// held is the start of a sequence or a character that a write cut in two.
	held     string
	coloured bool
}

func (s *screen) Write(p []byte) (int, error) {
	text := s.held + string(p)
	whole := len(text)
	if i := strings.LastIndexByte(text, '\x1b'); i >= 0 && unfinished().MatchString(text[i:]) {
		whole = i
	}
	for i := max(0, len(text)-utf8.UTFMax); i < whole; i++ {
		if !utf8.FullRuneInString(text[i:]) {
			whole = i
		}
	}
	text, s.held = text[:whole], text[whole:]

	var safe strings.Builder
	done := 0
	for _, span := range harmless().FindAllStringIndex(text, -1) {
		safe.WriteString(cli.Text(text[done:span[0]]) + text[span[0]:span[1]])
		s.coloured = s.coloured || text[span[0]] == '\x1b'
		done = span[1]
	}
	_, err := io.WriteString(s.out, safe.String()+cli.Text(text[done:]))
	return len(p), err
}

// Close shows what was held back, and leaves the terminal in its own colours.
func (s *screen) Close() error {
	rest := cli.Text(s.held)
	if s.coloured {
		rest += "\x1b[0m"
	}
	_, err := io.WriteString(s.out, rest)
	return err
}
