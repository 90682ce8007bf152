package table

import (
	"cmp"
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

// appendHeader and appendRow are for every mode but Fitted.
func (l *Layout[R]) appendHeader(text []byte) []byte {
	if text = l.appendLine(text, "", func(c *Column[R]) string { return c.header() }); l.Mode != Ruled {
		return text
	}
	return l.appendLine(text, "", func(c *Column[R]) string { return strings.Repeat("-", cmp.Or(c.Width, len(c.header()))) })
}

func (l *Layout[R]) appendRow(text []byte, r R) []byte {
	cutMark := ""
	if l.Mode == Ruled {
		cutMark = "+"
	}
	return l.appendLine(text, cutMark, func(c *Column[R]) string { return c.Value(r) })
}

func (l *Layout[R]) appendLine(line []byte, cutMark string, value func(*Column[R]) string) []byte {
	line = append(line, l.prefix...)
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
	return append(line, '\n')
}
