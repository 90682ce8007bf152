package sched

import (
	"math"
	"slices"

	"gangway/proto"
)

// bay holds classes that wait for the same thing: room on some routes, or under
// a meter's limits. It is a heap by the standing that each had when it was last
// ranked, so that a pass can draw the first few and need not look at the others.
type bay struct {
	seats []seat
	// index is its place among the scheduler's bays, which it has while it has seats.
	index int

	// floor is the least that a node must have free to be of use to one of the ways.
	ways   []*route
	floor  footprint
	notice notice
	// least is no more than what any of the classes would add to the meter.
	meter *meter
	least use

	state wakefulness
	// capped is true if a limit, and not only room, has stopped one of the classes on one of the ways.
	// Any change may then help, even one that only puts a job on a smaller node.
	capped bool
}

// wakefulness is what has happened since no class of a bay could start.
type wakefulness uint8

const (
	asleep wakefulness = iota
	// stirred: something has come free on one of the scheduler's gained nodes.
	stirred
	// roused: anything may have changed.
	roused
)

// seat is a class's place in a bay.
type seat struct {
	standing
	// own is the shortest time limit that the class accepts, and shortest the
	// least of that over this seat and all below it.
	own, shortest span
}

// span is a time limit in seconds, rounded down.
type span uint32

func spanOf(d proto.Duration) span {
	if d == proto.Unlimited {
		return math.MaxUint32
	}
	return span(min(d/proto.Second, math.MaxUint32-1))
}

func (s span) duration() proto.Duration {
	if s == math.MaxUint32 {
		return proto.Unlimited
	}
	return proto.Duration(s) * proto.Second
}

// bayFor returns the bay for the classes that have these ways, which replace any older ones.
func (s *Scheduler) bayFor(r *request, ways []*route) *bay {
	i := slices.IndexFunc(r.bays, func(b *bay) bool {
		return slices.EqualFunc(b.ways, ways, func(x, y *route) bool { return x.routeKey == y.routeKey })
	})
	if i < 0 {
		i, r.bays = len(r.bays), append(r.bays, &bay{})
	}
	b := r.bays[i]
	if !slices.Equal(b.ways, ways) {
		b.ways, b.floor = ways, footprintOf(ways)
		s.rouse(b)
	}
	return b
}

// seat puts a class in b, or moves it to its new place there. It reports
// whether the class might start where those that were there could not.
func (s *Scheduler) seat(b *bay, st standing, limit proto.Duration) (news bool) {
	c, own := st.class, spanOf(limit)
	news = len(b.seats) == 0 || own < b.seats[0].shortest || b.capped && c.bay != b
	if c.bay != b {
		s.unseat(c)
		if len(b.seats) == 0 {
			b.index, s.bays = len(s.bays), append(s.bays, b)
			b.state, b.capped, b.least = asleep, false, useOf(c.ways[0].least)
		}
		c.bay, c.place, b.seats = b, int32(len(b.seats)), append(b.seats, seat{})
	}
	for _, r := range c.ways {
		b.least = b.least.min(useOf(r.least))
	}
	b.seats[c.place] = seat{standing: st, own: own}
	b.sift(int(c.place))
	return news
}

func (s *Scheduler) unseat(c *class) {
	b := c.bay
	if b == nil {
		return
	}
	i, last := int(c.place), len(b.seats)-1
	b.seats[i] = b.seats[last]
	if c.bay, b.seats = nil, dropLast(b.seats); last == 0 {
		moved := s.bays[len(s.bays)-1]
		s.bays[b.index], moved.index = moved, b.index
		s.bays = dropLast(s.bays)
		return
	}
	if b.mend((last - 1) / 2); i < last {
		b.sift(i)
	}
}

// sift moves a seat that has changed up or down to its place, and tells the classes that it passes of theirs.
func (b *bay) sift(i int) {
	h := heap[seat]{b.seats, func(x, y *seat) int { return x.compare(&y.standing) }}
	to := h.down(h.up(i))
	for at := max(i, to); ; at = (at - 1) / 2 {
		if b.seats[at].class.place = int32(at); at == min(i, to) {
			break
		}
	}
	b.mend(max(i, to))
}

// mend works out shortest again, from a seat up to the first.
func (b *bay) mend(i int) {
	for ; ; i = (i - 1) / 2 {
		st := &b.seats[i]
		st.shortest = st.own
		for child := 2*i + 1; child <= 2*i+2 && child < len(b.seats); child++ {
			st.shortest = min(st.shortest, b.seats[child].shortest)
		}
		if i == 0 {
			return
		}
	}
}
