package gsim

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/short"
	"gangway/cmd/internal/words"
	"gangway/proto"
	"gangway/sched/sim"
	"gangway/sched/sim/trace"
)

// shownAccounts is how many accounts a terminal gets. The page has them all.
const shownAccounts = 12

// report compares the trials of one workload.
type report struct {
	Title  string
	Trials []trial
	// dated is the zone of the trace's dates, if it has any.
	dated *time.Location
}

// sheet is a table for a terminal or a page. The first column names the row.
type sheet struct {
	Title  string
	Header []string
	Rows   [][]string
}

func (o *options) title(site sim.Site, t *trace.Trace) string {
	shape := words.Count(site.CPUs, "CPU")
	if len(site.GPUs) > 0 {
		shape = words.Count(len(site.GPUs), "GPU") + " and " + shape
	}
	title := fmt.Sprintf("%s: %s in %s, on %s with %s", filepath.Base(o.traceName()), words.Count(len(t.Jobs), "job"), period(t), words.Count(site.Nodes, "simulated node"), shape)
	if o.Load != 1 {
		title += fmt.Sprintf(", at %g times the load", o.Load)
	}
	if o.Config != "" {
		title += ", configured by " + filepath.Base(o.Config)
	}
	return title
}

func period(t *trace.Trace) string {
	first, last := t.Jobs[0].Submit, t.Jobs[len(t.Jobs)-1].Submit
	if t.Zone == nil {
		return brief(last.Sub(first))
	}
	return brief(last.Sub(first)) + " from " + first.Std().In(t.Zone).Format(time.DateOnly)
}

// brief rounds a length of time to its two largest units.
func brief(d proto.Duration) string {
	unit := time.Second
	switch {
	case d >= proto.Day:
		unit = time.Hour
	case d >= proto.Hour:
		unit = time.Minute
	}
	return proto.Duration(d.Std().Round(unit)).String()
}

func percent(part float64) string { return fmt.Sprintf("%.1f%%", 100*part) }

func (r *report) unit() string {
	if r.Trials[0].InGPUs {
		return "GPU"
	}
	return "CPU"
}

// across gives one cell for each trial.
func (r *report) across(cell func(trial) string) (cells []string) {
	for _, t := range r.Trials {
		cells = append(cells, cell(t))
	}
	return cells
}

// headed heads one column for each trial.
func (r *report) headed(what string) []string {
	return r.across(func(t trial) string {
		if len(r.Trials) == 1 {
			return what
		}
		return what + " " + string(t.Order)
	})
}

func (r *report) summary() sheet {
	s := sheet{Title: "Summary", Header: append([]string{"policy"}, r.across(func(t trial) string { return string(t.Order) })...)}
	add := func(name string, cell func(trial) string) {
		s.Rows = append(s.Rows, append([]string{name}, r.across(cell)...))
	}
	addIfAny := func(name string, number func(trial) int) {
		if slices.ContainsFunc(r.Trials, func(t trial) bool { return number(t) > 0 }) {
			add(name, func(t trial) string { return strconv.Itoa(number(t)) })
		}
	}
	addIfAny("Jobs run", func(t trial) int { return len(t.Sorted) })
	add("Mean wait, s", func(t trial) string { return fmt.Sprintf("%.0f", t.Mean.Std().Seconds()) })
	quantile := func(part float64) func(trial) string {
		return func(t trial) string { return fmt.Sprintf("%.0f", t.Quantile(part).Std().Seconds()) }
	}
	add("Median wait, s", quantile(0.5))
	add("95th percentile wait, s", quantile(0.95))
	add("Longest wait, s", quantile(1))
	add("Mean bounded slowdown", func(t trial) string { return fmt.Sprintf("%.1f", t.Slowdown) })
	add(r.unit()+" utilisation", func(t trial) string { return percent(t.Utilisation()) })
	addIfAny("Preemptions", func(t trial) int { return t.Preemptions })
	addIfAny(r.unit()+"-hours lost to them", func(t trial) int { return int(t.LostHours + 0.5) })
	for _, fate := range []sim.Fate{sim.Cancelled, sim.Refused, sim.Stuck} {
		addIfAny("Jobs "+string(fate), func(t trial) int { return t.Fates[fate] })
	}
	return s
}

// sizes are the least size of each class that any trial ran.
func (r *report) sizes() []int {
	all := map[int]*sim.Group{}
	for _, t := range r.Trials {
		maps.Copy(all, t.Sizes)
	}
	return slices.Sorted(maps.Keys(all))
}

func sizeName(least int) string {
	if least <= 1 {
		return strconv.Itoa(least)
	}
	return fmt.Sprintf("%d-%d", least, 2*least-1)
}

// groupCells gives a group's count of jobs, and then for each figure, its value
// in each trial.
func (r *report) groupCells(group func(trial) *sim.Group, figures ...func(trial, *sim.Group) string) []string {
	jobs, cells := 0, []string(nil)
	for _, figure := range figures {
		cells = append(cells, r.across(func(t trial) string {
			g := group(t)
			if g == nil {
				return "-"
			}
			jobs = max(jobs, len(g.Sorted))
			return figure(t, g)
		})...)
	}
	return append([]string{strconv.Itoa(jobs)}, cells...)
}

func meanWait(_ trial, g *sim.Group) string    { return brief(g.Mean) }
func longestWait(_ trial, g *sim.Group) string { return brief(g.Quantile(1)) }

func (r *report) bySize() sheet {
	s := sheet{Title: "Waits by job size", Header: slices.Concat([]string{r.unit() + "s", "jobs"}, r.headed("mean"), r.headed("longest"))}
	for _, size := range r.sizes() {
		cells := r.groupCells(func(t trial) *sim.Group { return t.Sizes[size] }, meanWait, longestWait)
		s.Rows = append(s.Rows, append([]string{sizeName(size)}, cells...))
	}
	return s
}

// accounts are those of every trial, the last trial's largest first.
func (r *report) accounts() (names []string) {
	seen := map[string]bool{}
	for _, t := range slices.Backward(r.Trials) {
		for _, name := range t.AccountNames() {
			if !seen[name] {
				names, seen[name] = append(names, name), true
			}
		}
	}
	return names
}

func (r *report) byAccount() sheet {
	s := sheet{Title: "Shares of " + r.unit() + "-hours, and mean waits", Header: slices.Concat([]string{"account", "jobs"}, r.headed("share"), r.headed("wait"))}
	for _, name := range r.accounts() {
		share := func(t trial, _ *sim.Group) string { return percent(t.Share(name)) }
		cells := r.groupCells(func(t trial) *sim.Group { return t.Accounts[name] }, share, meanWait)
		s.Rows = append(s.Rows, append([]string{name}, cells...))
	}
	return s
}

func (r *report) writeText(ctx *cli.Context) error {
	accounts := r.byAccount()
	if n := len(accounts.Rows); n > shownAccounts {
		accounts.Rows, accounts.Title = accounts.Rows[:shownAccounts], fmt.Sprintf("%s: the largest %d of %d accounts", accounts.Title, shownAccounts, n)
	}
	fmt.Fprintln(ctx.Stdout, cli.Text(r.Title))
	for _, s := range []sheet{r.summary(), r.bySize(), accounts} {
		layout := table.Layout[[]string]{Mode: table.Fitted, Palette: ctx.Palette()}
		for i, header := range s.Header {
			field := &table.Field[[]string]{Header: header, Numeric: i > 0, Value: func(row []string) string { return row[i] }}
			layout.Columns = append(layout.Columns, table.Column[[]string]{Field: field, Right: i > 0})
		}
		fmt.Fprintf(ctx.Stdout, "\n%s\n", ctx.Palette().Paint(cli.Bold, s.Title))
		if err := short.Write(ctx.Stdout, layout, s.Rows); err != nil {
			return err
		}
	}
	return nil
}
