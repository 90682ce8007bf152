package sched

import (
	"cmp"
	"math"
	"slices"

	"gangway/proto"
)

// maxNice is Slurm's bound on --nice, either way.
const maxNice = math.MaxInt32 - 2

// Check says whether a job may be submitted: whether the policy allows it, and
// it could run if every known node were empty and sound, and every pool at its
// largest. It returns the least that the job needs.
func (s *Scheduler) Check(now proto.Time, j Job) (proto.Totals, error) {
	c := &class{classKey: s.queue.keyOf(j)}
	switch {
	case c.timeLimit < 0 || c.timeMin < 0:
		return proto.Totals{}, invalid("the time limit is negative; give a length of time such as 2h")
	case c.timeMin > c.timeLimit:
		return proto.Totals{}, invalid("--time-min=%s is more than the time limit of %s; lower it or raise --time", c.timeMin, c.timeLimit)
	case c.nice < -maxNice || c.nice > maxNice:
		return proto.Totals{}, invalid("--nice is %d; give a number from %d to %d", c.nice, -maxNice, maxNice)
	case len(c.partitions) == 0:
		return proto.Totals{}, invalid("the job names no partition; give --partition")
	}
	for _, name := range c.partitions {
		if _, err := s.partition(name); err != nil {
			return proto.Totals{}, err
		}
	}
	if err := s.bind(c.charter).err; err != nil {
		return proto.Totals{}, err
	}
	var first error
	for _, r := range s.routesOf(c) {
		err := s.refusal(c, r).err
		if err == nil && r.window != nil {
			err = r.window.checkTime(now, c.shortest(r))
		}
		if err == nil && !r.partition.State.Takes() {
			err = unsatisfiable("partition %s takes no new jobs while its state is %s; choose another with --partition", r.partitionName, r.partition.State)
		}
		if err == nil {
			return r.least, cmp.Or(s.checkExcluded(c.resources.Exclude), s.checkRoom(j, c.charter))
		}
		first = cmp.Or(first, err)
	}
	return proto.Totals{}, first
}

// FitsOn reports whether j could run on those of the available nodes that some
// picks, were they empty, with any that pools could add. It ignores j's Avoid.
func (s *Scheduler) FitsOn(j Job, some func(proto.NodeName) bool) bool {
	j.Avoid = nil
	c := &class{classKey: s.queue.keyOf(j)}
	if s.bind(c.charter).err != nil {
		return false
	}
	return slices.ContainsFunc(s.routesOf(c), func(r *route) bool {
		return s.refusal(c, r).err == nil && r.partition.State.Takes() && r.narrow().place(slices.Values(s.possible()), func(n *node) (offer, bool) {
			if !n.available || !n.planned && !some(n.name) {
				return offer{}, false
			}
			return r.bidEmpty(n)
		}) != nil
	})
}

// checkExcluded catches a misspelt --exclude. It is no part of a route,
// because removing an excluded node must not strand a queued job.
func (s *Scheduler) checkExcluded(names []proto.NodeName) error {
	for _, name := range names {
		if _, err := s.knownNode(name); err != nil {
			return invalid("--exclude: %v", err)
		}
	}
	return nil
}

func (s *Scheduler) partition(name proto.PartitionName) (proto.Partition, error) {
	if i := slices.IndexFunc(s.config.Partitions, func(p proto.Partition) bool { return p.Name == name }); i >= 0 {
		return s.config.Partitions[i], nil
	}
	var names []proto.PartitionName
	for _, p := range s.config.Partitions {
		names = append(names, p.Name)
	}
	return proto.Partition{}, invalid("there is no partition %.64q; %s", name, alternatives(name, names))
}

func (s *Scheduler) knownNode(name proto.NodeName) (*node, error) {
	if n := s.nodes[name]; n != nil && n.info != nil {
		return n, nil
	}
	if len(s.known) == 0 {
		return nil, invalid("there is no node %.64q, since none has joined yet; leave it out", name)
	}
	return nil, invalid("there is no node %.64q; the nodes are %s", name, nameNodes(s.known))
}
