// Package short draws short tables with tablewriter. It stands apart from
// package table because linking tablewriter slows a program's start.
package short

import (
	"bytes"
	"io"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"gangway/cmd/internal/table"
)

// Write is the layout's own Write, but that a Fitted one has every column as
// wide as its widest value. It is for few rows only.
func Write[R any](w io.Writer, layout table.Layout[R], rows []R) error {
	if layout.Mode != table.Fitted {
		return layout.Write(w, rows)
	}
	aligns := make([]tw.Align, len(layout.Columns))
	for i, c := range layout.Columns {
		if aligns[i] = tw.AlignLeft; c.Numeric {
			aligns[i] = tw.AlignRight
		}
	}
	var drawn, trimmed bytes.Buffer
	report := tablewriter.NewTable(&drawn,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders: tw.BorderNone, Symbols: tw.NewSymbols(tw.StyleNone),
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: table.Gap, Overwrite: true}),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithRowAlignmentConfig(tw.CellAlignment{PerColumn: aligns}),
	)
	for _, line := range layout.Lines(rows) {
		if err := report.Append(line); err != nil {
			return err
		}
	}
	if err := report.Render(); err != nil {
		return err
	}
	for line := range bytes.Lines(drawn.Bytes()) {
		trimmed.Write(bytes.TrimRight(line, " \n"))
		trimmed.WriteByte('\n')
	}
	_, err := trimmed.WriteTo(w)
	return err
}
