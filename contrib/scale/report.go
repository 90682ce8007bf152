package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// report is a scenario's Markdown table, whose last column is for goals.
type report struct {
	rows   [][]string
	misses []error
}

func (r *report) head(columns ...string) { r.rows = [][]string{append(columns, "Goal")} }

func (r *report) add(name string, figures ...any) {
	row := make([]string, len(r.rows[0]))
	row[0] = name
	for i, figure := range figures {
		if d, ok := figure.(time.Duration); ok {
			figure = span(d)
		}
		row[i+1] = fmt.Sprint(figure)
	}
	r.rows = append(r.rows, row)
}

// goal judges the row that was last added.
func (r *report) goal(goal string, met bool) {
	row := r.rows[len(r.rows)-1]
	if row[len(row)-1] = goal + ": met"; !met {
		row[len(row)-1] = goal + ": **missed**"
		r.misses = append(r.misses, fmt.Errorf("%s: missed the goal (%s)", row[0], goal))
	}
}

// compare adds a figure in two cases, and their ratio, which has a goal unless most is zero.
func compare[T time.Duration | size | count](r *report, name string, a, b T, most float64) {
	if r.add(name, a, b, fmt.Sprintf("%.2f", float64(b)/float64(max(a, 1)))); most > 0 {
		r.goal(fmt.Sprintf("at most %g", most), float64(b) <= most*float64(a))
	}
}

func (r *report) missed() error { return errors.Join(r.misses...) }

func (r *report) String() string {
	var b strings.Builder
	for i, row := range r.rows {
		if fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | ")); i == 0 {
			fmt.Fprintf(&b, "|%s\n", strings.Repeat(" --- |", len(row)))
		}
	}
	return b.String()
}

func span(d time.Duration) string {
	switch {
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d >= 10*time.Millisecond:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1e3)
	case d >= time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1e3)
	}
	return fmt.Sprintf("%d µs", d.Microseconds())
}

// size is in bytes.
type size int64

func (s size) String() string {
	switch {
	case s >= 10e6:
		return count(s/1e6).String() + " MB"
	case s >= 10e3:
		return count(s/1e3).String() + " kB"
	}
	return count(s).String() + " B"
}

type count int64

func (c count) String() string {
	if c < 1000 {
		return strconv.Itoa(int(c))
	}
	return fmt.Sprintf("%s,%03d", c/1000, int(c%1000))
}

// quantile returns the sample that has that part of them below it.
func quantile[T cmp.Ordered](samples []T, part float64) T {
	return slices.Sorted(slices.Values(samples))[min(len(samples)-1, int(part*float64(len(samples))))]
}

func median[T cmp.Ordered](samples []T) T { return quantile(samples, 0.5) }
