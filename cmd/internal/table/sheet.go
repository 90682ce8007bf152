package table

import (
	"bufio"
	"io"
	"slices"
)

// Sheet gathers a table row by row. It keeps only what will be printed and
// what that is sorted by, so a long listing takes little memory.
type Sheet[R any] struct {
	layout *Layout[R]
	sorter sorter[R]
	// lines are finished, unless the layout is Fitted and they have to wait for widths.
	lines  []string
	widths []int
	draft  []byte
}

// Sheet begins a table whose rows will be printed in that order. Unless a key
// of it has a Compare, a row's record may be used again once it has been added.
func (l *Layout[R]) Sheet(order Order[R]) *Sheet[R] {
	return &Sheet[R]{layout: l, sorter: order.sorter(), widths: make([]int, len(l.Columns))}
}

// Write prints the header and the rows.
func (l *Layout[R]) Write(w io.Writer, rows []R) error {
	sheet := l.Sheet(nil)
	for _, r := range rows {
		sheet.Add(r)
	}
	return sheet.Write(w)
}

// Add takes a row.
func (s *Sheet[R]) Add(r R) {
	if s.draft = s.draft[:0]; s.layout.Mode == Fitted {
		for i := range s.layout.Columns {
			s.hold(i, s.layout.cell(i, r))
		}
	} else {
		s.draft = s.layout.appendRow(s.draft, r)
	}
	if len(s.lines) == cap(s.lines) {
		s.lines = slices.Grow(s.lines, len(s.lines))
	}
	s.lines = append(s.lines, string(s.draft))
	s.sorter.add(r)
}

// Write prints the table.
func (s *Sheet[R]) Write(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.Write(s.header()) // Flush reports any error
	for _, place := range s.sorter.places() {
		if s.layout.Mode == Fitted {
			s.draft = s.appendFitted(s.draft[:0], s.lines[place])
			_, _ = out.Write(s.draft)
		} else {
			_, _ = out.WriteString(s.lines[place])
		}
	}
	return out.Flush()
}

func (s *Sheet[R]) header() []byte {
	switch {
	case s.layout.NoHeader:
		return nil
	case s.layout.Mode != Fitted:
		return s.layout.appendHeader(nil)
	}
	s.draft = s.draft[:0]
	for i := range s.layout.Columns {
		s.hold(i, s.layout.headerCell(i))
	}
	return s.appendFitted(nil, string(s.draft))
}
