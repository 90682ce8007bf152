package sched

import (
	"fmt"
	"slices"

	"gangway/proto"
)

// mostAccesses bounds those that a request keeps for its classes to share.
const mostAccesses = 8

// access is where the jobs of a class can run, as of a version. It never changes.
type access struct {
	version uint64
	// ways are the routes that the policy lets them take. Of those, routes have
	// their nodes, and awaiting would if a pool added some.
	ways, routes, awaiting []*route
	// stuck says why there are no routes.
	stuck *Wait
	// home is the bay of those that wait for room, if there are ways.
	home *bay
}

// resolve brings c's terms and access up to date.
func (s *Scheduler) resolve(c *class) {
	if c.access != nil && c.version == s.version {
		return
	}
	// Of several partitions, the one that is nearest to serving gives the reason.
	stuck, nearest := Wait{Reason: proto.ReasonUnsatisfiable, Detail: "it names no partition"}, 0
	blame := func(nearness int, reason proto.Reason, detail string) {
		if nearness > nearest {
			nearest, stuck = nearness, Wait{Reason: reason, Detail: detail}
		}
	}
	var all []*route
	if no := s.bind(c.charter); no.err != nil {
		blame(1, no.reason, no.err.Error())
	} else {
		all = s.routesOf(c)
	}
	ways := all[:0]
	for _, r := range all {
		switch no := s.refusal(c, r); {
		case r.err != nil:
			blame(1, no.reason, no.err.Error())
		case no.err != nil:
			blame(2, no.reason, no.err.Error())
		case !r.partition.State.Starts():
			blame(3, proto.ReasonPartitionDown, fmt.Sprintf("partition %s is %s", r.partitionName, r.partition.State))
		default:
			if ways = append(ways, r); r.grows {
				blame(5, proto.ReasonNodesNotAvail, r.away)
			} else if r.away != "" {
				blame(4, proto.ReasonNodesNotAvail, r.away)
			}
		}
	}
	s.grant(c, s.accessBy(c.request, ways, stuck))
}

// accessBy returns the access that has these ways, and if none of them is open, that reason.
func (s *Scheduler) accessBy(r *request, ways []*route, stuck Wait) *access {
	for _, a := range r.accesses {
		if a.version == s.version && slices.Equal(a.ways, ways) && (a.stuck == nil || *a.stuck == stuck) {
			return a
		}
	}
	a := &access{version: s.version, ways: ways}
	for _, way := range ways {
		if way.grows {
			a.awaiting = append(a.awaiting, way)
		} else if way.away == "" {
			a.routes = append(a.routes, way)
		}
	}
	if a.routes == nil {
		a.stuck = new(stuck)
	}
	if len(ways) > 0 {
		a.home = s.bayFor(r, ways)
	}
	r.accesses = slices.DeleteFunc(r.accesses, func(old *access) bool { return old.version != s.version })
	r.accesses = append(r.accesses[max(len(r.accesses)+1-mostAccesses, 0):], a)
	return a
}

// grant replaces c's access. Only a class with a way to run contends in the fair-share ranking.
func (s *Scheduler) grant(c *class, a *access) {
	switch was, is := c.access != nil && c.home != nil, a != nil && a.home != nil; {
	case is && !was:
		s.shares.Join(c.association())
	case was && !is:
		s.shares.Leave(c.association())
	}
	c.access = a
}

// open returns the routes by which c is ranked: all its ways, while it waits for nodes on every one.
func (a *access) open() []*route {
	if a.routes == nil {
		return a.ways
	}
	return a.routes
}
