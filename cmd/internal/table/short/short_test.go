package short

import (
	"regexp"
	"strings"
	"testing"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/table"
)

type row struct {
	name string
	size int
}

var fields = table.Fields[row]{
	{Name: "Name", Value: func(r row) string { return r.name }, Style: func(row) cli.Style { return cli.Red }},
	table.Number("Size", 's', "SIZE", func(r row) int { return r.size }),
}

func TestItLooksLikeAFittedTable(t *testing.T) {
	rows := []row{{"日本", 7}, {"", 12345}, {"two words", 1}}
	const want = "NAME        SIZE\n日本           7\n-          12345\ntwo words      1\n"
	colour := regexp.MustCompile("\x1b\\[\\d+m")
	for _, palette := range []cli.Palette{false, true} {
		l := fields.Fit("Name Size")
		l.Palette = palette
		var fitted, drawn strings.Builder
		if l.Write(&fitted, rows) != nil || Write(&drawn, l, rows) != nil {
			t.Fatal("a table was not written")
		}
		for _, got := range []string{fitted.String(), drawn.String()} {
			if colour.ReplaceAllString(got, "") != want || strings.Contains(got, "\x1b[31m日本") != bool(palette) {
				t.Errorf("colour %t: got %q, want %q", palette, got, want)
			}
		}
	}
}

func TestItCutsNothing(t *testing.T) {
	l, long := fields.Fit("Name Size"), strings.Repeat("long words ", 100)+"end"
	l.NoHeader = true
	var got strings.Builder
	if err := Write(&got, l, []row{{long, 1}}); err != nil || got.String() != long+"  1\n" {
		t.Errorf("got %q, %v", got.String(), err)
	}
}
