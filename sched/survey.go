package sched

import (
	"slices"

	"gangway/proto"
	"gangway/proto/constraint"
)

// parse fills in what the request says.
func (s *Scheduler) parse(r *route, res proto.Resources) (err error) {
	if r.shape, err = newShape(res); err != nil {
		return err
	}
	r.defaultMemPerCPU = min(max(s.config.DefaultMemPerCPU, 0), maxMemory)
	if r.constraint, err = constraint.Parse(res.Constraint); err != nil {
		return invalid("%v", err)
	}
	if r.partition, err = s.partition(r.partitionName); err != nil {
		return err
	}
	if r.topology = s.topology(); r.reservation != "" {
		if r.window, err = s.rules.window(r.reservation); err != nil {
			return err
		}
	}
	if len(s.known) == 0 && len(s.possible()) == 0 {
		return unsatisfiable("no node has joined the cluster yet; start gnoded on one, then submit again")
	}
	nodes := make([]*node, len(res.Nodes))
	for i, name := range res.Nodes {
		if nodes[i], err = s.knownNode(name); err != nil {
			return err
		}
	}
	r.nodelist = newNodelist(r.shape, nodes)
	return nil
}

// survey places the request on an empty cluster with all that its pools could add.
func (s *Scheduler) survey(r *route, res proto.Resources) error {
	possible := s.possible()
	if r.maxNodes > 1 && max(r.tasks, r.gpus) > 1 {
		var most load
		for _, n := range possible {
			o, _ := r.bidEmpty(n)
			if most = (load{max(most.tasks, o.tasks), max(most.gpus, o.gpus)}); most.covers(r.total()) {
				break
			}
		}
		if most != (load{}) {
			r.raiseFloor(most)
			r.lastEmpty = verdict{}
		}
	}
	narrow := r.narrow()
	offers := narrow.place(slices.Values(s.known), r.bidEmpty)
	if offers == nil && len(possible) > len(s.known) {
		offers = narrow.place(slices.Values(possible), r.bidEmpty)
	}
	if offers == nil {
		return r.diagnose(possible, res)
	}
	parts := make([]part, len(offers))
	for i, o := range offers {
		parts[i] = r.take(o, 0)
	}
	r.least, r.sample = sizeOf(parts), nodesIn(parts)
	r.needs = "it needs " + r.describe(r.least.GPUs, r.least.CPUs, r.least.Memory, r.least.Nodes) + " on " + count(r.least.Nodes, "node")
	return nil
}

// muster places the request on the part of the cluster that is available.
func (s *Scheduler) muster(r *route) {
	r.version, r.away, r.grows = s.version, "", false
	if !slices.ContainsFunc(r.sample, func(n *node) bool { return n.planned || !n.available || n.withheld() != 0 }) {
		return
	}
	narrow, sound := r.narrow(), r.bid((*node).whole)
	if narrow.place(slices.Values(s.known), sound) != nil {
		return
	}
	if len(s.pools) > 0 {
		if offers := narrow.place(slices.Values(s.possible()), sound); offers != nil {
			r.grows, r.away = true, growth(offers)
			return
		}
	}
	r.away = s.absence(r)
}
