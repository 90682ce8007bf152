package geff

import (
	"fmt"
	"strings"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/short"
	"gangway/cmd/internal/words"
	"gangway/proto"
)

const unknown = "unknown"

// row is one line of the report.
type row struct{ resource, used, of, ratio string }

func (a amount) row(resource string, text func(float64) string) row {
	r := row{resource: resource, used: unknown}
	if a.Used != nil {
		r.used = text(*a.Used)
	}
	if a.Of > 0 {
		r.of = text(a.Of)
	}
	if ratio, known := a.ratio(); known {
		r.ratio = words.Percent(ratio)
	}
	return r
}

func length(seconds float64) string {
	switch {
	case seconds > 0 && seconds < 0.1:
		return "<0.1s"
	case seconds < 60:
		return words.Number(seconds) + "s"
	case seconds >= 100*3600: // which may be too many for a Duration
		return fmt.Sprintf("%.0fh", seconds/3600)
	}
	return words.Roughly(proto.Duration(seconds) * proto.Second).String()
}

func size(mib float64) string { return words.Size(proto.MiB(mib)) }

func energy(joules float64) string {
	if wattHours := joules / 3600; wattHours < 1000 {
		return fmt.Sprintf("%.3g Wh", wattHours)
	}
	return words.Number(joules/3.6e6) + " kWh"
}

func (u *use) rows() (rows []row) {
	if u.hasGPUs {
		idle := amount{Of: u.GPUBusy.Of}
		if u.GPUBusy.Used != nil {
			idle.Used = new(u.GPUBusy.Of - *u.GPUBusy.Used)
		}
		rows = append(rows, u.GPUBusy.row("GPU busy", length), idle.row("GPU idle", length))
		if unmeasured := u.GPUHeld - u.GPUBusy.Of; unmeasured > max(0.1*u.GPUHeld, 1) {
			rows = append(rows, amount{&unmeasured, u.GPUHeld}.row("GPU time not measured", length))
		}
		if u.GPULost > 0 {
			rows = append(rows, amount{&u.GPULost, u.GPUHeld}.row("GPU time lost", length))
		}
		rows = append(rows, u.GPUMemory.row("Peak memory of a GPU", size), amount{Used: u.Joules}.row("GPU energy", energy))
	}
	return append(rows, u.CPU.row("CPU time", length), u.Memory.row("Peak memory of a node", size), u.Time.row("Run time", length))
}

func (u *use) headline() string {
	subject, state := "Job", string(u.State)
	if u.Tasks > 0 {
		subject, state = "Array", words.Count(u.Tasks, "task")+" started"
	}
	text := fmt.Sprintf("%s %s (%s): %s", subject, u.Job, u.Name, state)
	if u.Attempts == 0 {
		return text + "; it has not run, so there is nothing to measure."
	}
	if u.Attempts > max(u.Tasks, 1) {
		text += ", in " + words.Count(u.Attempts, "attempt")
	}
	text += ", with " + words.Totals(u.Size)
	if u.Simulated {
		text += " (simulated)"
	}
	return text + "."
}

func (u *use) write(ctx *cli.Context) error {
	var b strings.Builder
	b.WriteString(ctx.Palette().Paint(cli.Bold, cli.Text(u.headline())) + "\n")
	if u.Attempts > 0 {
		layout := table.Fields[row]{
			{Name: "Resource", Value: func(r row) string { return r.resource }},
			{Name: "Used", Numeric: true, Value: func(r row) string { return r.used }},
			{Name: "Of", Numeric: true, Value: func(r row) string { return r.of }},
			{Name: "Part", Numeric: true, Value: func(r row) string { return r.ratio }},
		}.Fit("all")
		layout.Palette = ctx.Palette()
		b.WriteByte('\n')
		if err := short.Write(&b, layout, u.rows()); err != nil {
			return err
		}
	}
	if len(u.Advice) > 0 {
		b.WriteString("\n" + strings.Join(u.Advice, "\n") + "\n")
	}
	_, err := fmt.Fprint(ctx.Stdout, b.String())
	return err
}
