package table

import (
	"bufio"
	"bytes"
	"slices"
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

// cells returns the header's and the rows' cells, line after line.
func (l *Layout[R]) cells(rows []R) []cell {
	cells := make([]cell, 0, (len(rows)+1)*len(l.Columns))
	if !l.NoHeader {
		for _, c := range l.Columns {
			header := strings.ToUpper(c.header())
			cells = append(cells, cell{l.Palette.Paint(cli.Bold, header), len(header)})
		}
	}
	for _, r := range rows {
		for i, c := range l.Columns {
			value := newCell(c.Value(r))
			if value.text == "" && i < len(l.Columns)-1 {
				value = cell{"-", 1} // keeps the count of words for awk
			}
			if l.Palette && c.Style != nil {
				value.text = l.Palette.Paint(c.Style(r), value.text)
			}
			cells = append(cells, value)
		}
	}
	return cells
}

func (l *Layout[R]) writeFitted(out *bufio.Writer, rows []R) {
	lines := slices.Chunk(l.cells(rows), len(l.Columns))
	widths := make([]int, len(l.Columns))
	for cells := range lines {
		for i, c := range cells {
			if c.width <= outlier {
				widths[i] = max(widths[i], c.width)
			}
		}
	}
	for cells := range lines {
		line := out.AvailableBuffer()
		for i, c := range cells {
			line = append(c.pad(line, widths[i], l.Columns[i].Numeric), Gap...)
		}
		_, _ = out.Write(append(bytes.TrimRight(line, " "), '\n')) // Flush reports it
	}
}

// Lines returns the texts of a Fitted layout, unpadded, for another to draw.
func (l *Layout[R]) Lines(rows []R) (lines [][]string) {
	for cells := range slices.Chunk(l.cells(rows), len(l.Columns)) {
		texts := make([]string, len(cells))
		for i, c := range cells {
			texts[i] = c.text
		}
		lines = append(lines, texts)
	}
	return lines
}
