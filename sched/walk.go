package sched

// outcome is how a turn ends. Only after served does the next job of the class stand a chance.
type outcome int

const (
	served outcome = iota
	later
	turnedAway
	// passedOn leaves the job to the next top-up.
	passedOn
)

// walk serves the jobs in order of standing, and then the ones put off for
// backfill, shortest first.
func (p *pass) walk(l *line) { p.fill(p.serve(l)) }

func (p *pass) fill(turns []*turn) {
	p.filling = true
	p.serve(newLine(turns, byExpected))
	p.filling = false
}

// serve takes the turns of a line, and returns those put off. No job of a deep
// backlog goes before one of a shallow backlog that was put off ahead of it.
func (p *pass) serve(l *line) (putOff []*turn) {
	var shallow []*turn
	for !p.over() {
		if l.draw != nil && len(putOff)+len(shallow) >= p.bounds.shortlist {
			p.fill(append(putOff, shallow...))
			putOff, shallow = nil, nil
		}
		t := p.next(l)
		if t == nil {
			break
		}
		deep := p.isDeep(t.class.backlog)
		if deep && len(shallow) > 0 {
			p.fill(shallow)
			shallow = nil
		}
		if t.entitled && p.firm[t.class] == 0 && !t.class.entitled() {
			// Jobs ahead have taken up the guarantee.
			t.entitled = false
			l.turns.push(t)
			continue
		}
		p.capped = false
		switch p.visit(t) {
		case later:
			if deep {
				putOff = append(putOff, t)
			} else {
				shallow = append(shallow, t)
			}
		case served:
			if next := t.next(); next != nil {
				l.turns.push(p.turnIn(t.hearing, next))
			} else {
				t.hearing.closed = t.copies == 0
			}
		case turnedAway:
			t.hearing.closed = true
		case passedOn:
		}
	}
	return append(putOff, shallow...)
}

// mayPutOff reports whether a job that is not in front must wait for shorter ones to be tried.
func (p *pass) mayPutOff() bool {
	return !p.filling && p.rules.Backfill.Enabled && p.rules.Backfill.ShortestFirst
}
