package trace

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"gangway/proto"
	"gangway/proto/lazy"
)

// These bounds keep the simulator's sums from overflowing.
const (
	maxCount   = 1 << 24
	maxSeconds = 100 * 365 * 24 * 3600
)

var (
	earliest = proto.At(time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC))
	latest   = proto.At(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))

	decimal = lazy.Regexp(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	// jobID keeps ids plain, so that a schedule is safe in a spreadsheet.
	jobID = lazy.Regexp(`^\d[\w.+]*$`)
)

// fields reads the values of one row, and keeps the first error.
type fields struct{ err error }

func (f *fields) fail(name, text string, why error) {
	if f.err == nil && why != nil {
		f.err = fmt.Errorf("%s is %.40q: %w", name, text, why)
	}
}

func (f *fields) number(name, text string, limit float64) float64 {
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case !decimal().MatchString(text):
		f.fail(name, text, errors.New("write a plain number, such as 1234 or 1234.5"))
	case err != nil || math.Abs(n) > limit:
		f.fail(name, text, fmt.Errorf("the most is %.0f; check the column and its unit", limit))
	default:
		return n
	}
	return 0
}

func (f *fields) count(name, text string) int {
	n := f.number(name, text, maxCount)
	if n != math.Trunc(n) {
		f.fail(name, text, errors.New("write a whole number"))
	}
	return int(n)
}

func (f *fields) seconds(name, text string) proto.Duration {
	return proto.Duration(math.Round(f.number(name, text, maxSeconds)*1e6)) * proto.Duration(time.Microsecond)
}

func (f *fields) id(name, text string) string {
	if len(text) > 64 || !jobID().MatchString(text) {
		f.fail(name, text, errors.New("write a job's number, such as 42 or 42_7"))
	}
	return text
}

func (f *fields) date(name, text string, zone *time.Location) proto.Time {
	t, err := parseDate(text, zone)
	f.fail(name, text, err)
	return t
}

// dateLayouts all have the year first: other orders are ambiguous.
var dateLayouts = []string{
	"2006-1-2 15:04:05", "2006-1-2T15:04:05", time.RFC3339, "2006-1-2 15:04:05Z07:00",
	"2006-1-2 15:04", "2006-1-2T15:04", "2006-1-2", "2006-01", "2006/1/2 15:04:05", "2006/1/2 15:04",
}

func parseDate(text string, zone *time.Location) (proto.Time, error) {
	for _, layout := range dateLayouts {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil && proto.At(t) >= earliest && proto.At(t) < latest {
			return proto.At(t), nil
		}
	}
	return 0, errors.New("write a date from 1971 to 2199 with the year first, such as 2017-10-09 07:01:55")
}
