package ginfo

import (
	"cmp"
	"slices"
	"strings"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/listing"
)

// view returns the default columns: Slurm's letters, and our fields.
func (o *options) view() (slurm, ours string) {
	switch {
	case o.Summarize:
		return "%9P %.5a %.10l %.16F %N", "Partition Available Time NodeAIOT CPUsUsed GPUs Stock NodeList Summary"
	case o.ByNode && o.Long:
		return "%9N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E",
			"NodeList Partition StateLong CPUsUsed MemoryUsed GPUs Stock Jobs Features Weight NodeAddr Version Isolation Enforced Note"
	case o.ByNode:
		return "%9N %.6D %.9P %6t", "NodeList Partition StateLong CPUsUsed MemoryUsed GPUs Stock Note"
	case o.Reasons && o.Long:
		return "%20E %12U %19H %6t %N", "NodeList StateLong CPUsUsed GPUs TimeStamp User Note"
	case o.Reasons:
		return "%20E %9u %19H %N", "NodeList StateLong TimeStamp User Note"
	case o.Long:
		return "%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N",
			"Partition Available Time DefaultTime Nodes StateLong CPUsUsed MemoryUsed GPUs Stock Features Enforced NodeList Note"
	}
	return "%9P %.5a %.10l %.6D %.6t %N", "Partition Available Time Nodes StateLong CPUsUsed GPUs Stock NodeList Note"
}

func (o *options) custom() bool { return o.Letters != "" || o.Fields != "" }

// arrange sets the layout and the order that the options ask for.
func (s *survey) arrange(ctx *cli.Context) (err error) {
	if s.GPUs {
		return s.arrangeGPUs(ctx)
	}
	if ctx.Slurm || s.custom() {
		s.unknown = "Unknown"
	}
	fields := s.fields()
	switch slurm, ours := s.view(); {
	case s.custom():
		s.layout, err = listing.Custom(ctx, fields, s.Letters, s.Fields)
	case ctx.Slurm:
		s.layout, err = fields.ParseLetters(slurm)
	default:
		s.layout = fields.Fit(ours)
	}
	if err != nil {
		return err
	}
	s.layout.NoHeader, s.layout.Palette = s.NoHeader, ctx.Palette()
	keys := "#P,-t"
	if s.ByNode {
		keys = "N"
	} else if !s.layout.Has("Partition", "PartitionName") {
		keys = "-t"
	}
	if s.order, err = fields.ParseOrder(strings.ReplaceAll(cmp.Or(s.Sort, keys), "#P", "PartitionOrder")); err != nil {
		return cli.Usagef("%s: %w", ctx.Cite("sort"), err)
	}
	return nil
}

// suited returns the layout for these lines. Our default views leave out stock
// where there is none, and Slurm's grow the columns of names, which they never cut.
func (s *survey) suited(groups []*group) *table.Layout[*group] {
	layout := s.layout
	if s.custom() {
		return &layout
	}
	layout.Columns = slices.DeleteFunc(slices.Clone(layout.Columns), func(c table.Column[*group]) bool {
		return c.Name == "Stock" && !slices.ContainsFunc(groups, func(g *group) bool { return c.Value(g) != "" })
	})
	for i := range layout.Columns {
		if c := &layout.Columns[i]; s.Slurm && c.Width > 0 && (c.Code == 'P' || c.Code == 'N') {
			for _, g := range groups {
				c.Width = max(c.Width, len(c.Value(g)))
			}
		}
	}
	return &layout
}
