package sched

import (
	"fmt"
	"slices"

	"gangway/proto"
	"gangway/proto/hostlist"
)

// window is an advance or maintenance reservation. Elsewhere in this package
// a reservation is what backfill holds for a waiting job.
type window struct {
	proto.Reservation
	names []proto.NodeName // sorted
}

func newWindow(r proto.Reservation) *window {
	names, _ := hostlist.Expand[proto.NodeName](r.Nodes) // the policy has been checked
	slices.Sort(names)
	return &window{r, names}
}

func (w *window) covers(n *node) bool {
	_, listed := slices.BinarySearch(w.names, n.name)
	return listed || w.Nodes == proto.AllNodes
}

// checkTime says why a job that needs that long cannot run in w.
func (w *window) checkTime(now proto.Time, needs proto.Duration) error {
	switch left := w.End.Sub(max(now, w.Start)); {
	case left <= 0:
		return unsatisfiable("reservation %s has ended; leave out --reservation", w.Name)
	case needs > left:
		return unsatisfiable("%s time asked; reservation %s has %s left; lower --time or add --time-min", needs, w.Name, wholeSeconds(left))
	}
	return nil
}

func (r *rules) window(name string) (*window, error) {
	var names []string
	for _, w := range r.windows {
		if names = append(names, w.Name); w.Name == name {
			return w, nil
		}
	}
	return nil, invalid("there is no reservation %.64q; %s", name, alternatives(name, names))
}

// admitTo returns when a party's jobs must have left a window, or zero.
func (r *rules) admitTo(name string, p party) (closes proto.Time, err error) {
	switch w, err := r.window(name); {
	case err != nil:
		return 0, err
	case !r.among(p, w.Users, w.Accounts):
		return 0, forbidden("reservation %s is not for user %s; leave out --reservation, or ask an administrator", w.Name, showName(p.user))
	case w.End == proto.Never:
		return 0, nil
	default:
		return w.End, nil
	}
}

func (r *rules) windowsOn(n *node) []*window {
	return slices.DeleteFunc(slices.Clone(r.windows), func(w *window) bool { return !w.covers(n) })
}

// openUntil returns the first moment from then on at which n is closed to r's
// jobs, or Never, and the window that closes it.
func (r *route) openUntil(n *node, from proto.Time) (until proto.Time, by *window) {
	until, own := proto.Never, r.window
	if own != nil {
		if from < own.Start || from >= own.End {
			return from, own
		}
		if until, by = own.End, own; own.Maintenance {
			return until, by
		}
	}
	for _, w := range n.windows {
		if start := max(w.Start, from); w != own && from < w.End && start < until {
			until, by = start, w
		}
	}
	return until, by
}

// during narrows a bidder to the nodes that are open to r for all of a span.
func (r *route) during(from, until proto.Time, bid bidder) bidder {
	return func(n *node) (offer, bool) {
		if len(n.windows) > 0 {
			if closes, _ := r.openUntil(n, from); closes < until {
				return offer{}, false
			}
		}
		return bid(n)
	}
}

// markWindows puts the edges of windows among the ends, as bookings of nothing,
// so that the search through time looks at their nodes again then.
func (p *pass) markWindows() {
	for _, w := range p.rules.windows {
		if w.End <= p.now {
			continue
		}
		var parts []part
		for _, n := range p.known {
			if slices.Contains(n.windows, w) {
				parts = append(parts, part{node: n})
			}
		}
		for _, edge := range [...]proto.Time{w.Start, w.End} {
			if edge > p.now && edge != proto.Never {
				p.serial++
				mark := &booking{until: edge, parts: parts, serial: p.serial}
				p.ends.ReplaceOrInsert(mark)
				p.onUndo(func() { p.ends.Delete(mark) })
				p.dueAt(edge)
				p.edge = min(p.edge, edge)
			}
		}
	}
}

// shutOut says so if windows would keep c's jobs off r even with every node idle.
func (p *pass) shutOut(c *class, r *route) *Wait {
	if !p.windowed {
		return nil
	}
	if w := r.window; w != nil && p.now < w.Start {
		return &Wait{Reason: proto.ReasonReservation, Detail: fmt.Sprintf("its reservation %s opens in %s", w.Name, wholeSeconds(w.Start.Sub(p.now)))}
	}
	tried, until := p.attempt(r), p.now.Add(c.acceptable(r, p.now))
	if until <= tried.open {
		return nil
	}
	if tried.shut == nil || until < tried.shutFrom {
		if r.place(slices.Values(p.known), r.during(p.now, until, r.bid((*node).whole))) != nil {
			tried.open = until
			return nil
		}
		tried.shutFrom, tried.shut = until, p.firstClosing(r)
	}
	return tried.shut
}

func (p *pass) firstClosing(r *route) *Wait {
	first, w := proto.Never, (*window)(nil)
	for _, n := range p.known {
		if _, suits := r.bidEmpty(n); suits {
			if closes, by := r.openUntil(n, p.now); closes < first {
				first, w = closes, by
			}
		}
	}
	if w == nil {
		return nil
	}
	what := "reservation " + w.Name
	if w.Maintenance {
		what = "maintenance " + w.Name
	}
	detail := "it needs nodes that are set aside for " + what
	if first > p.now {
		detail = fmt.Sprintf("it would not end before %s takes nodes that it needs, in %s", what, wholeSeconds(first.Sub(p.now)))
	}
	return &Wait{Reason: proto.ReasonNodesNotAvail, Detail: detail}
}
