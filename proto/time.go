package proto

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"gangway/proto/lazy"
)

// Time is an instant, in microseconds since 1970. Zero means "not set".
// Times compare with the ordinary operators.
type Time int64

// Never is later than every other Time.
const Never Time = math.MaxInt64

// Now reads the wall clock. Deterministic code is given its time instead.
func Now() Time { return At(time.Now()) }

// At converts t.
func At(t time.Time) Time { return Time(t.UnixMicro()) }

// Std converts t to the local time zone.
func (t Time) Std() time.Time { return time.UnixMicro(int64(t)) }

// Add returns t+d, or Never if t is Never or d is Unlimited.
func (t Time) Add(d Duration) Time {
	if t == Never || d == Unlimited {
		return Never
	}
	return t + Time(d.Std().Microseconds())
}

// Sub returns t-u, or ±Unlimited if that is too long to represent.
func (t Time) Sub(u Time) Duration {
	if t < u {
		return -u.Sub(t)
	}
	if t-u > Time(Unlimited/Duration(time.Microsecond)) {
		return Unlimited
	}
	return Duration(t-u) * Duration(time.Microsecond)
}

// String is Slurm's form, in the local time zone: 2026-01-02T15:04:05.
func (t Time) String() string { return t.Std().Format("2006-01-02T15:04:05") }

// lastSecond stands for Never in RFC 3339, whose years end at 9999.
var lastSecond = At(time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC))

// MarshalText writes RFC 3339 in UTC.
func (t Time) MarshalText() ([]byte, error) { return min(t, lastSecond).Std().UTC().MarshalText() }

// UnmarshalText reads RFC 3339, with a space for the T as TOML allows, or "never".
func (t *Time) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "never") {
		*t = Never
		return nil
	}
	std, err := time.Parse(time.RFC3339, strings.Replace(string(text), " ", "T", 1))
	if err != nil {
		return fmt.Errorf(`%.64q is not a time with a zone; write one such as 2030-01-31T08:00:00Z, 2030-01-31T09:00:00+01:00 or "never"`, text)
	}
	if *t = At(std); *t >= lastSecond {
		*t = Never
	}
	return nil
}

// Duration is a length of time. As a limit, zero means "not set". In JSON it
// is a number of seconds, with -1 for Unlimited.
type Duration time.Duration

// Units of Duration, and the limit that never runs out.
const (
	Second    = Duration(time.Second)
	Minute    = Duration(time.Minute)
	Hour      = Duration(time.Hour)
	Day       = 24 * Hour
	Unlimited = Duration(math.MaxInt64)

	longestDuration = 100 * 365 * Day
)

var (
	slurmDuration = lazy.Regexp(`^(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?$`)
	exactDuration = lazy.Regexp(`^(?:([\d.]+)d)?(?:([\d.]+)h)?(?:([\d.]+)m(?:in)?)?(?:([\d.]+)s)?$`)
)

// ParseDuration reads a time limit. Slurm's spellings (M, M:S, H:M:S, D-H,
// D-H:M, D-H:M:S) round up to the minute, as they do there; 90s, 2h and 1d12h
// are exact. Zero, -1, UNLIMITED and INFINITE all mean Unlimited.
func ParseDuration(text string) (Duration, error) {
	lower := strings.ToLower(text)
	if lower == "-1" || lower == "unlimited" || lower == "infinite" {
		return Unlimited, nil
	}
	var parts []string // days, hours, minutes, seconds
	precision := Second
	if m := slurmDuration().FindStringSubmatch(lower); m != nil {
		parts, precision = m[1:], Minute
		if m[1] == "" && m[4] == "" {
			parts = []string{"", "", m[2], m[3]}
		}
	} else if m := exactDuration().FindStringSubmatch(lower); m != nil && text != "" {
		parts = m[1:]
	}
	seconds, ok := sumSeconds(parts)
	switch {
	case !ok:
		return 0, fmt.Errorf("%q is not a length of time; write minutes (90), H:MM:SS, D-HH:MM:SS, or units such as 90s, 2h or 1d12h", text)
	case seconds > longestDuration.Std().Seconds():
		return 0, fmt.Errorf("%q is over 100 years; write UNLIMITED for no limit", text)
	case seconds == 0:
		return Unlimited, nil
	}
	return Duration(math.Ceil(seconds/precision.Std().Seconds())) * precision, nil
}

func sumSeconds(parts []string) (seconds float64, ok bool) {
	for i, part := range parts {
		n, err := strconv.ParseFloat(cmp.Or(part, "0"), 64)
		if err != nil {
			return 0, false
		}
		seconds += n * [...]float64{86400, 3600, 60, 1}[i]
	}
	if seconds > 1 { // 1.1h must not round up for being inexact in binary
		seconds = math.Round(seconds*1e3) / 1e3
	}
	return seconds, parts != nil
}

// Std converts d.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String gives whole seconds in the exact spelling: 1d12h, 1m30s, unlimited.
func (d Duration) String() string {
	if d == Unlimited {
		return "unlimited"
	}
	var b strings.Builder
	for i, unit := range [...]Duration{Day, Hour, Minute, Second} {
		if d >= unit {
			fmt.Fprintf(&b, "%d%c", int64(d/unit), "dhms"[i])
			d %= unit
		}
	}
	return cmp.Or(b.String(), "0s")
}

// UnmarshalText reads what ParseDuration does, for flags and configuration.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}

// MarshalJSON writes seconds.
func (d Duration) MarshalJSON() ([]byte, error) {
	if d == Unlimited {
		return []byte("-1"), nil
	}
	return json.Marshal(d.Std().Seconds())
}

// UnmarshalJSON reads seconds.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var seconds float64
	if err := json.Unmarshal(data, &seconds); err != nil {
		return err
	}
	switch {
	case seconds == -1:
		*d = Unlimited
	case seconds < 0 || seconds > longestDuration.Std().Seconds():
		return fmt.Errorf("%s is not a length of time; give seconds, or -1 for no limit", data)
	default:
		*d = Duration(math.Round(seconds * float64(Second)))
	}
	return nil
}
