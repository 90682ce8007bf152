package glogs

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"gangway/cmd/internal/cli"
)

var screens = map[string]string{
	"50%\r99%\tdone é計\n":       "50%\r99%\tdone é計\n",
	"\x1b[1;38:5:9mred":         "\x1b[1;38:5:9mred\x1b[0m",
	"\x1b]52;c;aGk=\a":          `\x1b]52;c;aGk=\a`,
	"\x1b[2J\x1b[>4;2m\b\u009b": `\x1b[2J\x1b[>4;2m\b\u009b`,
	"\x9b\xe8\xa8":              `\x9b\xe8\xa8`,
	"cut \x1b[3":                `cut \x1b[3`,
}

func shown(text string, size int) string {
	var out strings.Builder
	s := screen{out: &out}
	for piece := range slices.Chunk([]byte(text), size) {
		_, _ = s.Write(piece)
	}
	_ = s.Close()
	return out.String()
}

func TestScreen(t *testing.T) {
	for text, want := range screens {
		if got := shown(text, len(text)); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
}

func FuzzScreen(f *testing.F) {
	for text := range screens {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole := shown(text, len(text)+1)
		if rest := harmless().ReplaceAllString(whole, " "); cli.Text(rest) != rest {
			t.Errorf("%q lets %q through", text, whole)
		}
		for size := 1; size < 4; size++ {
			if got := shown(text, size); got != whole {
				t.Errorf("%q in pieces of %d is %q, but whole is %q", text, size, got, whole)
			}
		}
	})
}

func TestTerminalIsProtected(t *testing.T) {
	master, terminal, err := pty.Open()
	if err != nil {
		t.Skip("no terminals here:", err)
	}
	defer master.Close()
	w := start(t)
	w.startOn("n1")
	w.files["n1/stdout"] = "\x1b[2J"
	status := Command.Run(&cli.Context{Context: t.Context(), Args: []string{"1"}, Stdout: terminal, Stderr: terminal})
	terminal.Close()
	if got, _ := io.ReadAll(master); status != 0 || string(got) != `\x1b[2J` {
		t.Errorf("status %d, and the terminal got %q", status, got)
	}
}
