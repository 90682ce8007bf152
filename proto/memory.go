package proto

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"gangway/proto/lazy"
)

// MiB is an amount of memory in mebibytes.
type MiB int64

// maxMiB is a pebibyte: far above any node, and safe to multiply by a count.
const maxMiB MiB = 1 << 30

var memorySpelling = lazy.Regexp(`^(\d+(?:\.\d+)?)(?:([kmgt])(?:i?b?))?$`)

// ParseMiB reads a size such as 500, 4G, 4GB, 4GiB or 1.5g. As in Slurm, a
// bare number is MiB, every unit is a power of 1,024, and sizes round up.
func ParseMiB(text string) (MiB, error) {
	m := memorySpelling().FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return 0, fmt.Errorf("%q is not a memory size; write a number with K, M, G or T, such as 500M or 16G", text)
	}
	n, err := strconv.ParseFloat(m[1], 64)
	if m[2] != "" {
		n *= math.Pow(1024, float64(strings.Index("kmgt", m[2])-1))
	}
	if err != nil || n > float64(maxMiB) {
		return 0, fmt.Errorf("%q is over %s, more than any machine has; check the unit", text, maxMiB)
	}
	return MiB(math.Ceil(n)), nil
}

// String uses the largest unit that is exact: 1536M, 4G.
func (m MiB) String() string {
	unit := 0
	for ; m != 0 && m%1024 == 0 && unit < 2; unit++ {
		m /= 1024
	}
	if m == 0 {
		return "0"
	}
	return strconv.FormatInt(int64(m), 10) + "MGT"[unit:unit+1]
}

// UnmarshalText reads what ParseMiB does, for flags and configuration.
func (m *MiB) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMiB(string(text))
	return err
}

// UnmarshalJSON reads a number of MiB, which UnmarshalText would otherwise forbid.
func (m *MiB) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*int64)(m)) }
