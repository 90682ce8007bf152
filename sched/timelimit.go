package sched

import (
	"cmp"

	"gangway/proto"
)

// due is when c's jobs must have ended, or zero: the earlier of their deadline
// and the end of their window.
func (c *class) due() proto.Time {
	return min(cmp.Or(c.deadline, c.closes), cmp.Or(c.closes, c.deadline))
}

// shortest is the least time limit that c's jobs will start with. A deadline
// stands in for a limit that they lack.
func (c *class) shortest(r *route) proto.Duration {
	if c.timeMin == 0 && c.timeLimit == proto.Unlimited && c.due() != 0 {
		return min(proto.Second, r.maxTime())
	}
	return cmp.Or(c.timeMin, c.timeLimit)
}

// longest is the time limit that they get from a start at t, if nothing is in the way.
func (c *class) longest(r *route, t proto.Time) proto.Duration {
	limit := min(c.timeLimit, r.maxTime(), c.termsOn(r).maxTime())
	if due := c.due(); due != 0 {
		limit = min(limit, max(wholeSeconds(due.Sub(t)), c.shortest(r)))
	}
	return limit
}

// acceptable is the least time limit that they take from a start at t.
func (c *class) acceptable(r *route, t proto.Time) proto.Duration {
	return cmp.Or(c.timeMin, c.longest(r, t))
}

// briefest is the least that they take from a start at t on any of their ways.
func (c *class) briefest(t proto.Time) proto.Duration {
	limit := proto.Unlimited
	for _, r := range c.ways {
		limit = min(limit, c.acceptable(r, t))
	}
	return limit
}

// lastStart is the latest start from which they can meet their deadline.
func (c *class) lastStart() proto.Time {
	if c.due() == 0 {
		return proto.Never
	}
	return c.due().Add(-c.shortest(c.routes[0]))
}

func wholeSeconds(d proto.Duration) proto.Duration {
	if d == proto.Unlimited {
		return d
	}
	return d - d%proto.Second
}
