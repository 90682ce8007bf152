package table

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gangway/proto/hostlist"
)

// Order is a list of keys to sort by, the most important first.
type Order[R any] []key[R]

type key[R any] struct {
	*Field[R]
	descending bool
}

// ParseOrder reads the value of -S: fields' letters or names, with commas,
// each of which may begin with + or -.
func (fields Fields[R]) ParseOrder(list string) (Order[R], error) {
	var order Order[R]
	for item := range strings.SplitSeq(list, ",") {
		name := strings.TrimLeft(item, "+-%")
		find := fields.named
		if len(name) == 1 {
			find = fields.coded
		}
		field, err := find(name)
		if err != nil {
			return nil, err
		}
		order = append(order, key[R]{field, strings.HasPrefix(item, "-")})
	}
	return order, nil
}

// Sort returns the rows in order. Rows that tie stay as they were.
func (order Order[R]) Sort(rows []R) []R {
	s := order.sorter()
	for _, r := range rows {
		s.add(r)
	}
	sorted := make([]R, len(rows))
	for i, place := range s.places() {
		sorted[i] = rows[place]
	}
	return sorted
}

// sorter gives each row a number for each key, so that values are worked out
// once for a row and not once for a comparison.
type sorter[R any] struct {
	order Order[R]
	count int
	// numbers are row after row. That of a text is its place in texts, until
	// all are known, and that of a key with Compare is a place in rows.
	numbers []int64
	texts   map[string]int64
	rows    []R
}

func (order Order[R]) sorter() sorter[R] { return sorter[R]{order: order, texts: map[string]int64{}} }

func (s *sorter[R]) add(r R) {
	if s.count++; len(s.numbers)+len(s.order) > cap(s.numbers) {
		s.numbers = slices.Grow(s.numbers, len(s.numbers))
	}
	for _, key := range s.order {
		var n int64
		switch {
		case key.Compare != nil:
			n, s.rows = int64(len(s.rows)), append(s.rows, r)
		case key.Quantity != nil:
			n = key.Quantity(r)
		default:
			n = s.numberOf(key.Value(r))
		}
		s.numbers = append(s.numbers, n)
	}
}

func (s *sorter[R]) numberOf(text string) int64 {
	n, known := s.texts[text]
	if !known {
		n = int64(len(s.texts))
		s.texts[strings.Clone(text)] = n // or it could hold on to its whole record
	}
	return n
}

// places returns the rows' places, in order. It is called once.
func (s *sorter[R]) places() []int {
	s.rankTexts()
	places, keys := make([]int, s.count), len(s.order)
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int {
		for k, key := range s.order {
			x, y := s.numbers[a*keys+k], s.numbers[b*keys+k]
			if key.descending {
				x, y = y, x
			}
			c := cmp.Compare(x, y)
			if key.Compare != nil {
				c = key.Compare(s.rows[x], s.rows[y])
			}
			if c != 0 {
				return c
			}
		}
		return a - b
	})
	return places
}

// rankTexts gives the texts numbers that sort as they do.
func (s *sorter[R]) rankTexts() {
	ranks := make([]int64, len(s.texts))
	for rank, text := range slices.SortedFunc(maps.Keys(s.texts), hostlist.Compare) {
		ranks[s.texts[text]] = int64(rank)
	}
	for k, key := range s.order {
		for i := k; key.Compare == nil && key.Quantity == nil && i < len(s.numbers); i += len(s.order) {
			s.numbers[i] = ranks[s.numbers[i]]
		}
	}
}
