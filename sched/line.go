package sched

import "slices"

// line hands out turns in order, and takes more meanwhile.
type line struct {
	turns heap[*turn]
	// draw feeds it from the bays, unless it began with every class.
	draw *draw
}

func newLine(turns []*turn, order func(t, u **turn) int) *line {
	return &line{turns: newHeap(turns, order)}
}

// next returns nil at the end. The standings in the bays may be out of date, so
// it ranks anew, up to a point, each class that was ahead of the first turn.
func (p *pass) next(l *line) *turn {
	for drawn, d := 0, l.draw; d != nil && len(d.cursors.items) > 0 && !d.halted(); {
		if turns := l.turns.items; len(turns) > 0 && (drawn >= p.bounds.shortlist || turns[0].compare(&d.cursors.items[0].standing) < 0) {
			break
		}
		if c := d.pop(); c != nil && c.head != nil && !c.heard {
			if t := p.hear(c); t != nil {
				l.turns.push(t)
				drawn++
			}
		}
	}
	if len(l.turns.items) == 0 {
		return nil
	}
	return l.turns.pop()
}

// draw takes classes from bays in order of standing, and leaves the bays as they are.
type draw struct {
	cursors heap[cursor]
	// wants reports whether a seat, or any below it, is worth a turn. Skips, if
	// there is one, then tells if the seat itself is not.
	wants, skips func(b *bay, at int) bool
	// halted reports whether the rest is to be left.
	halted func() bool
}

// cursor is a seat that is yet to be drawn, like all below it.
type cursor struct {
	standing
	bay *bay
	at  int
}

// newDraw begins with the bays that pass a first test.
func newDraw(bays []*bay, include func(*bay) bool) *draw {
	var cursors []cursor
	for _, b := range bays {
		if include(b) {
			cursors = append(cursors, cursor{b.seats[0].standing, b, 0})
		}
	}
	return &draw{cursors: newHeap(cursors, func(a, b *cursor) int { return a.compare(&b.standing) })}
}

// pop returns the class of the first cursor, or nil if that is not wanted.
func (d *draw) pop() *class {
	c := d.cursors.pop()
	if !d.wants(c.bay, c.at) {
		return nil
	}
	for at := 2*c.at + 1; at <= 2*c.at+2 && at < len(c.bay.seats); at++ {
		d.cursors.push(cursor{c.bay.seats[at].standing, c.bay, at})
	}
	if d.skips != nil && d.skips(c.bay, c.at) {
		return nil
	}
	return c.class
}

// keep drops the other cursors, which is much quicker than popping them.
func (d *draw) keep(keep func(b *bay, at int) bool) {
	d.cursors.items = slices.DeleteFunc(d.cursors.items, func(c cursor) bool { return !keep(c.bay, c.at) })
	d.cursors.arrange()
}
