package table

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"gangway/cmd/internal/cli"
)

// Mode is a manner of setting columns.
type Mode int

// The modes.
const (
	// Plain is that of squeue and sinfo: a width pads or silently cuts, and
	// only the format's own text parts the columns.
	Plain Mode = iota
	// Ruled is sacct's: a rule under the header, and a + where a value is cut.
	Ruled
	// Parsable has the delimiter between values, and Terminated also after the last.
	Parsable
	Terminated
	// Fitted makes each column as wide as its content, and cuts nothing.
	Fitted
)

// Layout says how to print rows.
type Layout[R any] struct {
	Mode      Mode
	Columns   []Column[R]
	NoHeader  bool
	Delimiter string
	Palette   cli.Palette

	prefix string
}

// Column is a field in its place.
type Column[R any] struct {
	*Field[R]
	// Width is in terminal cells. Zero neither pads nor cuts.
	Width int
	Right bool

	suffix string
}

// Has reports whether any of the named fields is shown.
func (l *Layout[R]) Has(names ...string) bool {
	return slices.ContainsFunc(l.Columns, func(c Column[R]) bool { return slices.Contains(names, c.Name) })
}

// Write prints the header and the rows.
func (l *Layout[R]) Write(w io.Writer, rows []R) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if l.Mode == Fitted {
		l.writeFitted(out, rows)
	} else {
		l.writeFixed(out, rows)
	}
	return out.Flush()
}

func (l *Layout[R]) writeFixed(out *bufio.Writer, rows []R) {
	if !l.NoHeader {
		l.writeLine(out, "", func(c *Column[R]) string { return c.header() })
	}
	if !l.NoHeader && l.Mode == Ruled {
		l.writeLine(out, "", func(c *Column[R]) string {
			if c.Width == 0 {
				return strings.Repeat("-", len(c.header()))
			}
			return strings.Repeat("-", c.Width)
		})
	}
	cutMark := ""
	if l.Mode == Ruled {
		cutMark = "+"
	}
	for _, r := range rows {
		l.writeLine(out, cutMark, func(c *Column[R]) string { return c.Value(r) })
	}
}

// writeLine leaves any error in out, for Flush to report.
func (l *Layout[R]) writeLine(out *bufio.Writer, cutMark string, value func(*Column[R]) string) {
	line := append(out.AvailableBuffer(), l.prefix...)
	for i := range l.Columns {
		c := &l.Columns[i]
		text := newCell(value(c))
		switch l.Mode {
		case Parsable, Terminated:
			line = append(line, without(l.Delimiter, text.text)...)
			if l.Mode == Terminated || i < len(l.Columns)-1 {
				line = append(line, l.Delimiter...)
			}
		case Ruled:
			line = append(text.cut(c.Width, cutMark).pad(line, c.Width, c.Right), ' ')
		default:
			line = append(text.cut(c.Width, cutMark).pad(line, c.Width, c.Right), c.suffix...)
		}
	}
	_, _ = out.Write(append(line, '\n'))
}
