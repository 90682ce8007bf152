package table

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"gangway/cmd/internal/cli"
)

type row struct {
	name string
	size int
}

var fields = Fields[row]{
	{Name: "Name", Code: 'j', Header: "NAME", Width: -6, Value: func(r row) string { return r.name }, Style: func(row) cli.Style { return cli.Red }},
	Number("NameLength", 'n', "LENGTH", func(r row) int { return len(r.name) }),
	Number("Size", 's', "SIZE", func(r row) int { return r.size }),
}

func render(t *testing.T, l Layout[row], rows ...row) string {
	t.Helper()
	var b strings.Builder
	if err := l.Write(&b, rows); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestWidthsCountTerminalCells(t *testing.T) {
	l, err := fields.ParseLetters("[%5j|%.5j] 100%%")
	l.NoHeader = true
	got := render(t, l, row{name: "日本語"}, row{name: "e\u0301"}, row{name: "a\tbcdef"})
	if want := "[日本 | 日本] 100%\n[e\u0301    |    e\u0301] 100%\n[a\\tbc|a\\tbc] 100%\n"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestALongValueNeitherIsCutNorWidensItsColumn(t *testing.T) {
	long := strings.Repeat("x", 100)
	if got, want := render(t, fields.Fit("Name Size"), row{"a", 1}, row{long, 2}), "NAME  SIZE\na        1\n"+long+"     2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSort(t *testing.T) {
	rows := []row{{"n10", 9}, {"n2", 10}, {"n1", 9}}
	for keys, want := range map[string][]row{
		"j":       {rows[2], rows[1], rows[0]},
		"s":       {rows[0], rows[2], rows[1]},
		"-size,j": {rows[1], rows[2], rows[0]},
	} {
		order, err := fields.ParseOrder(keys)
		if got := order.Sort(rows); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", keys, got, err, want)
		}
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	l := fields.Fit("Name")
	if err := l.Write(w, nil); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

// Whatever the format, each row is one line, and its text cannot reach the terminal raw.
func FuzzFormats(f *testing.F) {
	for _, format := range []string{"%.8j %s%", "%all", "%1é%99999999999j", "name:.5x,size:|,", "ALL%1", "name%-0 size%+3", "-j,+Size"} {
		f.Add(format, "a\x1b[2J\n日\xff")
	}
	f.Fuzz(func(t *testing.T, format, name string) {
		format = cli.Text(format)
		if order, err := fields.ParseOrder(format); err == nil && len(order.Sort([]row{{name, 1}, {}})) != 2 {
			t.Error("sorting lost a row")
		}
		for _, parse := range []func(string) (Layout[row], error){fields.ParseLetters, fields.ParseNames, fields.ParseList} {
			l, _ := parse(format)
			l.NoHeader = true
			if line := strings.TrimSuffix(render(t, l, row{name, 1}), "\n"); line != cli.Text(line) {
				t.Errorf("format %q printed %q", format, line)
			}
		}
	})
}

func FuzzDelimiterNeverShiftsColumns(f *testing.F) {
	for _, seed := range [][2]string{{"|", "a|b"}, {"::", "a:"}, {"x", "x\n"}, {`\`, "\t"}, {"¦", "a¦"}, {"1", "a"}, {"aba", "ab"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, delimiter, name string) {
		if delimiter == "" || strings.Contains(delimiter, "\n") {
			t.Skip()
		}
		l := fields.Fit("Name Name Size")
		l.Mode, l.Delimiter, l.NoHeader = Parsable, delimiter, true
		if line := render(t, l, row{name, 1}); len(strings.Split(line, delimiter)) != 3 {
			t.Errorf("got %q", line)
		}
	})
}
