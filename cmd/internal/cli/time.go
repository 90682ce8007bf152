package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gangway/proto"
	"gangway/proto/lazy"
)

// ParseTime reads one of Slurm's points in time, in now's time zone: now+2hours,
// tomorrow, noon, 16:30, 2026-01-02T15:04, 01/02/26. A clock time without a
// date is the next one to come, and so is a date without a year.
func ParseTime(text string, now time.Time) (proto.Time, error) { return parseTime(text, now, true) }

// ParsePastTime is ParseTime for history: a clock time without a date is
// today's, and a date without a year is the latest that has begun.
func ParsePastTime(text string, now time.Time) (proto.Time, error) {
	return parseTime(text, now, false)
}

var (
	relativeTime = lazy.Regexp(`^now(?:\s*([+-])\s*(\d{1,9})\s*([a-z]*))?$`)
	clockTime    = lazy.Regexp(`(\d\d?):(\d\d)(?::(\d\d))?\s*([ap]m)?|(\d\d?)\s*([ap]m)`)
	isoDate      = lazy.Regexp(`^(\d{4})-(\d\d?)-(\d\d?)$`)
	americanDate = lazy.Regexp(`^(?:(\d\d?)[/.](\d\d?)(?:[/.](\d\d|\d{4}))?|(\d\d)(\d\d)(\d\d)?)$`)
)

func parseTime(text string, now time.Time, future bool) (proto.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	ok := err == nil
	lower := strings.ToLower(strings.TrimSpace(text))
	if m := relativeTime().FindStringSubmatch(lower); m != nil {
		t, ok = offset(now, m[1] == "-", number(m[2]), m[3])
	} else if !ok {
		t, ok = onCalendar(lower, now, future)
	}
	if !ok || t.Unix() <= 0 || t.Year() > 9999 {
		return 0, fmt.Errorf("%q is not a point in time; write one such as now+2hours, tomorrow, 16:30 or 2026-01-31T16:30", text)
	}
	return proto.At(t), nil
}

// number reads digits that a pattern has matched. None count as zero.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func offset(now time.Time, back bool, count int, unit string) (time.Time, bool) {
	if back {
		count = -count
	}
	for i, name := range []string{"seconds", "minutes", "hours", "days", "weeks"} {
		if strings.HasPrefix(name, unit) || len(unit) > 2 && strings.HasPrefix(name, strings.TrimSuffix(unit, "s")) {
			seconds := int64(count) * [...]int64{1, 60, 3600, 86400, 7 * 86400}[i]
			return time.Unix(now.Unix()+seconds, int64(now.Nanosecond())), true
		}
	}
	return now, false
}

var namedHours = strings.NewReplacer("midnight", "00:00", "elevenses", "11:00", "noon", "12:00", "fika", "15:00", "teatime", "16:00")

// onCalendar reads a date, a clock time, or both in either order.
func onCalendar(text string, now time.Time, future bool) (t time.Time, ok bool) {
	text = namedHours.Replace(text)
	var hour, minute, second int
	clock := clockTime().FindStringSubmatch(text)
	if clock != nil {
		hour, minute, second = number(clock[1]+clock[5]), number(clock[2]), number(clock[3])
		if half := clock[4] + clock[6]; half != "" {
			if hour > 12 {
				return t, false
			}
			if hour %= 12; half == "pm" {
				hour += 12
			}
		}
		before, after, _ := strings.Cut(text, clock[0])
		text = strings.Trim(strings.TrimSuffix(before, "t")+" "+after, " -")
	}
	day, ok := date(text, now, future)
	if !ok || hour > 23 || minute > 59 || second > 59 || text == "" && clock == nil {
		return t, false
	}
	t = time.Date(day.Year(), day.Month(), day.Day(), hour, minute, second, 0, now.Location())
	if text == "" && future && t.Before(now.Truncate(time.Second)) {
		t = t.AddDate(0, 0, 1)
	}
	return t, true
}

// date returns some moment of the day that text names, which is today if it
// is empty.
func date(text string, now time.Time, future bool) (t time.Time, ok bool) {
	var year, month, day int
	iso, american := isoDate().FindStringSubmatch(text), americanDate().FindStringSubmatch(text)
	switch {
	case text == "" || text == "today":
		return now, true
	case text == "tomorrow":
		return now.AddDate(0, 0, 1), true
	case text == "yesterday":
		return now.AddDate(0, 0, -1), true
	case iso != nil:
		year, month, day = number(iso[1]), number(iso[2]), number(iso[3])
	case american != nil:
		month, day, year = number(american[1]+american[4]), number(american[2]+american[5]), now.Year()
		ahead := cmp.Or(month-int(now.Month()), day-now.Day())
		switch digits := american[3] + american[6]; {
		case len(digits) == 2:
			year = 2000 + number(digits)
		case len(digits) == 4:
			year = number(digits)
		case future && ahead < 0:
			year++
		case !future && ahead > 0:
			year--
		}
	default:
		return t, false
	}
	t = time.Date(year, time.Month(month), day, 12, 0, 0, 0, time.UTC)
	return t, int(t.Month()) == month && t.Day() == day
}
