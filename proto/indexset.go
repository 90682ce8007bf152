package proto

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"gangway/proto/lazy"
)

// MaxIndex bounds array indices, whatever a site configures.
const MaxIndex = 10_000_000

// IndexSet is an immutable set of array indices. It is held as runs, so a
// million-task array costs no more than a small one.
type IndexSet struct {
	runs []run // rising, with disjoint spans
}

type run struct{ first, last, step int }

func (r run) len() int       { return (r.last-r.first)/r.step + 1 }
func (r run) has(i int) bool { return r.first <= i && i <= r.last && (i-r.first)%r.step == 0 }

// SingleIndex returns the set that holds only i.
func SingleIndex(i int) IndexSet { return IndexSet{[]run{{i, i, 1}}} }

var runSpelling = lazy.Regexp(`^(\d+)(?:-(\d+)(?::(\d+))?)?$`)

// ParseIndexSet reads a list of N, N-M and N-M:STEP, such as "1,3-9:2".
func ParseIndexSet(text string) (IndexSet, error) {
	var runs []run
	ordered, total := true, 0
	for word := range strings.SplitSeq(text, ",") {
		r, err := parseRun(word)
		if err != nil {
			return IndexSet{}, err
		}
		if total += r.len(); total > 2*MaxIndex {
			return IndexSet{}, fmt.Errorf("the index ranges repeat each other too often; list each index once")
		}
		ordered = ordered && (len(runs) == 0 || runs[len(runs)-1].last < r.first)
		runs = append(runs, r)
	}
	var s IndexSet
	if ordered {
		for _, r := range runs {
			s.add(r)
		}
		return s, nil
	}
	present := make([]bool, slices.MaxFunc(runs, func(a, b run) int { return a.last - b.last }).last+1)
	for i := range (IndexSet{runs}).All() {
		present[i] = true
	}
	return IndexSet{[]run{{0, len(present) - 1, 1}}}.Filter(func(i int) bool { return present[i] }), nil
}

func parseRun(word string) (run, error) {
	m := runSpelling().FindStringSubmatch(word)
	if m == nil {
		return run{}, fmt.Errorf("%q is not an index or a range; write forms such as 7, 0-9 or 0-99:10", word)
	}
	var n [3]int
	for i, digits := range m[1:] {
		v, err := strconv.Atoi(digits)
		if digits != "" && (err != nil || v > MaxIndex) {
			return run{}, fmt.Errorf("%s is too large; array indices go up to %d at most", digits, MaxIndex)
		}
		n[i] = v
	}
	r := run{n[0], n[1], n[2]}
	if m[2] == "" {
		r.last = r.first
	}
	if m[3] == "" {
		r.step = 1
	}
	if r.last < r.first {
		return run{}, fmt.Errorf("the range %s runs backwards; write %d-%d", word, r.last, r.first)
	}
	if r.step == 0 {
		return run{}, fmt.Errorf("the step of %s is zero; use 1 or more", word)
	}
	r.last -= (r.last - r.first) % r.step
	return r, nil
}

// add appends r, which must follow all of s, and merges it where it can.
func (s *IndexSet) add(r run) {
	if r.first > r.last {
		return
	}
	if n := len(s.runs); n > 0 {
		prev := &s.runs[n-1]
		gap := r.first - prev.last
		if (prev.len() == 1 || prev.step == gap) && (r.len() == 1 || r.step == gap) {
			prev.last, prev.step = r.last, gap
			return
		}
	}
	s.runs = append(s.runs, r)
}

// IsZero reports whether s is empty.
func (s IndexSet) IsZero() bool { return len(s.runs) == 0 }

// Len returns the number of indices.
func (s IndexSet) Len() int {
	n := 0
	for _, r := range s.runs {
		n += r.len()
	}
	return n
}

// Min returns the lowest index of a set that is not empty.
func (s IndexSet) Min() int { return s.runs[0].first }

// Max returns the highest index of a set that is not empty.
func (s IndexSet) Max() int { return s.runs[len(s.runs)-1].last }

// Step returns the distance between the indices if it is even, and otherwise 1.
func (s IndexSet) Step() int {
	if len(s.runs) != 1 || s.runs[0].len() == 1 {
		return 1
	}
	return s.runs[0].step
}

// Has reports whether i is in s.
func (s IndexSet) Has(i int) bool {
	k, _ := slices.BinarySearchFunc(s.runs, i, func(r run, i int) int { return r.last - i })
	return k < len(s.runs) && s.runs[k].has(i)
}

// All yields the indices in rising order.
func (s IndexSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range s.runs {
			for i := r.first; i <= r.last; i += r.step {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// Without returns s less the index i.
func (s IndexSet) Without(i int) IndexSet {
	var rest IndexSet
	for _, r := range s.runs {
		if r.has(i) {
			rest.add(run{r.first, i - r.step, r.step})
			r.first = i + r.step
		}
		rest.add(r)
	}
	return rest
}

// Intersect returns the indices that are in both sets. It takes a plain range
// whole, so its cost does not grow with that range's length.
func (s IndexSet) Intersect(t IndexSet) IndexSet {
	var both IndexSet
	for a, b := s.runs, t.runs; len(a) > 0 && len(b) > 0; {
		sparse, dense := a[0], b[0]
		if sparse.step < dense.step {
			sparse, dense = dense, sparse
		}
		if overlap := sparse.within(dense.first, dense.last); dense.step == 1 {
			both.add(overlap)
		} else {
			for i := overlap.first; i <= overlap.last; i += overlap.step {
				if dense.has(i) {
					both.add(run{i, i, 1})
				}
			}
		}
		if a[0].last < b[0].last {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// within returns the part of r from low to high, which may run backwards if
// there is none.
func (r run) within(low, high int) run {
	if r.first < low {
		r.first += (low - r.first + r.step - 1) / r.step * r.step
	}
	if r.last > high {
		r.last -= (r.last - high + r.step - 1) / r.step * r.step
	}
	return r
}

// Filter returns the indices for which keep is true.
func (s IndexSet) Filter(keep func(int) bool) IndexSet {
	var kept IndexSet
	for i := range s.All() {
		if keep(i) {
			kept.add(run{i, i, 1})
		}
	}
	return kept
}

// String is the form that ParseIndexSet reads. Like Slurm, it spells out
// stepped runs of up to ten indices.
func (s IndexSet) String() string {
	var spelled []run
	for _, r := range s.runs {
		pieces := []run{r}
		if r.step > 1 && r.len() <= 10 {
			pieces = nil
			for i := r.first; i <= r.last; i += r.step {
				pieces = append(pieces, run{i, i, 1})
			}
		}
		for _, p := range pieces {
			if n := len(spelled) - 1; n >= 0 && p.step == 1 && spelled[n].step == 1 && spelled[n].last+1 == p.first {
				spelled[n].last = p.last
			} else {
				spelled = append(spelled, p)
			}
		}
	}
	words := make([]string, len(spelled))
	for k, r := range spelled {
		words[k] = strconv.Itoa(r.first)
		if r.last > r.first {
			words[k] += "-" + strconv.Itoa(r.last)
		}
		if r.step > 1 {
			words[k] += ":" + strconv.Itoa(r.step)
		}
	}
	return strings.Join(words, ",")
}

// MarshalText writes the String form.
func (s IndexSet) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the String form.
func (s *IndexSet) UnmarshalText(text []byte) (err error) {
	if *s = (IndexSet{}); len(text) > 0 {
		*s, err = ParseIndexSet(string(text))
	}
	return err
}

// MarshalBinary makes CBOR use the text form too, so that it is checked on reading.
func (s IndexSet) MarshalBinary() ([]byte, error) { return s.MarshalText() }

// UnmarshalBinary reads what MarshalBinary writes.
func (s *IndexSet) UnmarshalBinary(data []byte) error { return s.UnmarshalText(data) }
