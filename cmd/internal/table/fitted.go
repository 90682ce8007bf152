package table

import (
	"bytes"
	"encoding/binary"
	"strings"

	"gangway/cmd/internal/cli"
)

const (
	// Gap parts the columns of a Fitted layout.
	Gap = "  "
	// outlier is the width beyond which a value overflows its column, so that
	// one long name does not spread every line.
	outlier = 40
)

func (l *Layout[R]) headerCell(column int) cell {
	header := strings.ToUpper(l.Columns[column].header())
	return cell{l.Palette.Paint(cli.Bold, header), len(header)}
}

func (l *Layout[R]) cell(column int, r R) cell {
	c := &l.Columns[column]
	value := newCell(c.Value(r))
	if value.text == "" && column < len(l.Columns)-1 {
		value = cell{"-", 1} // keeps the count of words for awk
	}
	if l.Palette && c.Style != nil {
		value.text = l.Palette.Paint(c.Style(r), value.text)
	}
	return value
}

// hold adds a cell to the draft: its width as far as that matters, its length, and its text.
func (s *Sheet[R]) hold(column int, c cell) {
	if c.width <= outlier {
		s.widths[column] = max(s.widths[column], c.width)
	}
	s.draft = append(binary.BigEndian.AppendUint32(s.draft, uint32(len(c.text))<<6|uint32(min(c.width, outlier))), c.text...)
}

// appendFitted appends the line for what hold made of a row.
func (s *Sheet[R]) appendFitted(line []byte, held string) []byte {
	for i, width := range s.widths {
		head := binary.BigEndian.Uint32([]byte(held[:4]))
		c := cell{held[4 : 4+head>>6], int(head & 63)}
		line, held = append(c.pad(line, width, s.layout.Columns[i].Numeric), Gap...), held[4+len(c.text):]
	}
	return append(bytes.TrimRight(line, " "), '\n')
}

// Lines returns the texts of a Fitted layout, unpadded, for another to draw.
func (l *Layout[R]) Lines(rows []R) (lines [][]string) {
	add := func(at func(column int) cell) {
		line := make([]string, len(l.Columns))
		for i := range line {
			line[i] = at(i).text
		}
		lines = append(lines, line)
	}
	if !l.NoHeader {
		add(l.headerCell)
	}
	for _, r := range rows {
		add(func(column int) cell { return l.cell(column, r) })
	}
	return lines
}
