package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

type unit string

const (
	milliseconds unit = "ms"
	megabytes    unit = "MB"
	perSecond    unit = "/s"
)

// row is one line of the report.
type row struct {
	title string
	unit  unit
	// goal is how many times better than Slurm Gangway must be, if it must.
	goal    float64
	samples map[*system][]float64
}

func newRow(title string, u unit, goal float64) row {
	return row{title, u, goal, map[*system][]float64{}}
}

// ratio is how many times better a's median is than b's.
func (r row) ratio(a, b *system) float64 {
	if r.unit != perSecond {
		a, b = b, a
	}
	return median(r.samples[a]) / median(r.samples[b])
}

// best returns the system with the best median, or nil if none has one.
func (r row) best(systems []*system) (best *system) {
	for _, s := range systems {
		if len(r.samples[s]) > 0 && (best == nil || r.ratio(s, best) > 1) {
			best = s
		}
	}
	return best
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func summary(samples []float64, u unit) string {
	if len(samples) == 0 {
		return ""
	}
	digits := map[unit]int{milliseconds: 1}[u]
	if len(samples) == 1 {
		return fmt.Sprintf("%.*f %s (once)", digits, samples[0], u)
	}
	return fmt.Sprintf("%.*f %s (%.*f-%.*f, n=%d)", digits, median(samples), u,
		digits, slices.Min(samples), digits, slices.Max(samples), len(samples))
}

func (c *contest) rows() (rows []row) {
	for _, t := range c.trials {
		rows = append(rows, t.rows...)
	}
	return rows
}

// print writes a Markdown table, so that it can go into the docs as it is.
func (c *contest) print(w io.Writer) error {
	ours := []*system{c.gangway}
	if c.confined != nil {
		ours = append(ours, c.confined)
	}
	header := []string{"Median (least-most, samples)"}
	for _, s := range ours {
		header = append(header, s.name)
		fmt.Fprintf(w, "%s: %s\n", s.name, s.version)
	}
	if len(c.slurm) > 0 {
		header = append(header, "Slurm's best", "Profile", "Times better", "Goal")
	}
	if i := slices.IndexFunc(c.slurm, func(s *system) bool { return s.version != "" }); i >= 0 {
		fmt.Fprintf(w, "Slurm: %s\n", c.slurm[i].version)
	}
	fmt.Fprintf(w, "Each has %s simulated nodes of %s CPUs, on this machine's %d real CPUs.\n\n", nodes, cpusPerNode, runtime.NumCPU())
	table := tablewriter.NewTable(w, tablewriter.WithRenderer(renderer.NewMarkdown()),
		tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithAlignment(tw.Alignment{tw.AlignLeft}))
	table.Header(header)
	for _, r := range c.rows() {
		cells := []string{r.title}
		for _, s := range ours {
			cells = append(cells, summary(r.samples[s], r.unit))
		}
		if best := r.best(c.slurm); best != nil {
			cells = append(cells, summary(r.samples[best], r.unit), best.profile, fmt.Sprintf("%.2f", r.ratio(c.gangway, best)), r.spellGoal())
		}
		if err := table.Append(cells); err != nil {
			return err
		}
	}
	return table.Render()
}

func (r row) spellGoal() string {
	if r.goal == 0 {
		return "none"
	}
	return fmt.Sprint(r.goal)
}

// check reports the goals that Gangway missed.
func (c *contest) check() (missed error) {
	for _, r := range c.rows() {
		if best := r.best(c.slurm); best != nil && r.ratio(c.gangway, best) < r.goal {
			missed = errors.Join(missed, fmt.Errorf("%s: %.2f times better than %s, and the goal is %g", r.title, r.ratio(c.gangway, best), best.name, r.goal))
		}
	}
	return missed
}
