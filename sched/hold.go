package sched

import (
	"slices"

	"gangway/proto"
)

// hold books a slot until the pass is rolled back.
func (p *pass) hold(sl *slot) {
	if sl.from > p.now {
		p.take(sl, sl.from)
	} else {
		p.take(sl, 0)
	}
	p.onUndo(func() { p.letGo(sl) })
}

// take books a slot on its nodes and against its limits: as running, if from is zero.
func (s *Scheduler) take(sl *slot, from proto.Time) {
	sl.held = &booking{from: from, until: sl.until(), parts: sl.parts, slot: sl}
	s.book(sl.held)
	s.work += len(sl.parts)
	for _, m := range sl.terms.meters {
		m.pledges = append(m.pledges, sl)
	}
}

func (s *Scheduler) letGo(sl *slot) {
	if sl.held == nil {
		return
	}
	s.release(sl.held)
	sl.held = nil
	s.releases++
	for _, m := range sl.terms.meters {
		i := len(m.pledges) - 1
		for m.pledges[i] != sl {
			i--
		}
		m.pledges = slices.Delete(m.pledges, i, i+1)
	}
}

// standUp holds all that the last review kept for waiting jobs. It stays held
// from one top-up to the next, until something makes it stand down.
func (s *Scheduler) standUp(now proto.Time) {
	for _, slots := range [...][]*slot{s.promises, s.pledges} {
		for _, sl := range slots {
			s.stand(sl, now)
		}
	}
}

// stand holds a promise. One whose time has come keeps its room from the next moment on.
func (s *Scheduler) stand(sl *slot, now proto.Time) {
	if from := max(sl.from, now+1); sl.held == nil {
		s.take(sl, from)
	} else {
		sl.held.from = from
	}
}

func (s *Scheduler) standDown() {
	for _, slots := range [...][]*slot{s.pledges, s.promises} {
		for _, sl := range slices.Backward(slots) {
			s.letGo(sl)
		}
	}
}

// revoke takes back what is kept for e, beyond its first so many copies.
func (s *Scheduler) revoke(e *entry, copies int) {
	for i := len(s.promises) - 1; int(e.promised) > copies; i-- {
		if s.promises[i].entry == e {
			s.withdraw(i)
		}
	}
	if i := slices.IndexFunc(s.pledges, func(sl *slot) bool { return sl.entry == e }); i >= 0 && copies == 0 {
		s.letGo(s.pledges[i])
		s.gain(nil, s.pledges[i].terms)
		s.pledges = slices.Delete(s.pledges, i, i+1)
	}
}

// withdraw drops one of the promises.
func (s *Scheduler) withdraw(i int) {
	sl := s.promises[i]
	s.letGo(sl)
	s.gain(sl.parts, sl.terms)
	s.promises = slices.Delete(s.promises, i, i+1)
	sl.entry.promised--
	s.gains++
}

// gainFrom notes the room of the slots that a review has not kept as they were.
func (s *Scheduler) gainFrom(before []*slot) {
	type identity struct {
		entry       *entry
		parts       *part
		meter       *meter
		start, ends proto.Time
	}
	identify := func(sl *slot) identity {
		if len(sl.parts) == 0 {
			return identity{entry: sl.entry, meter: sl.terms.meters[0]}
		}
		return identity{entry: sl.entry, parts: &sl.parts[0], start: sl.start(), ends: sl.until()}
	}
	kept := map[identity]bool{}
	for _, sl := range slices.Concat(s.promises, s.pledges) {
		kept[identify(sl)] = true
	}
	for _, sl := range before {
		if !kept[identify(sl)] {
			s.gain(sl.parts, sl.terms)
		}
	}
}
