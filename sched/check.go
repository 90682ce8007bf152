package sched

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gangway/gres"
	"gangway/proto"
	"gangway/proto/hostlist"
	"gangway/proto/suggest"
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

func forbidden(format string, args ...any) error {
	return proto.Errorf(proto.Forbidden, format, args...)
}

// showName quotes a name from outside, unless it is plain.
func showName[S ~string](name S) string {
	if quoted := fmt.Sprintf("%.64q", name); quoted != `"`+string(name)+`"` {
		return quoted
	}
	return string(name)
}

func unsatisfiable(format string, args ...any) error {
	return proto.Errorf(proto.Unsatisfiable, format, args...)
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

// diagnose says why a route does not fit nodes that are empty.
func (r *route) diagnose(nodes []*node, res proto.Resources) error {
	if err := r.checkNames(nodes); err != nil {
		return err
	}
	where := "partition " + string(r.partitionName)
	for _, rule := range []struct {
		allows func(*node) bool
		// all and one are for when it rules out every node, or one that is asked for.
		all, one string
	}{
		{r.inPartition, "has no nodes; choose another with --partition", "is not in " + where + "; change --partition or --nodelist"},
		{r.inWindow, "has no node in reservation " + r.reservation + "; change --partition",
			"is not in reservation " + r.reservation + "; change --nodelist"},
		{r.ownerMayUse, "has only nodes that run one other user's jobs; run gnoded as root there to serve everyone",
			"runs only one other user's jobs; choose another node, or run gnoded as root there"},
		{func(n *node) bool { return r.constraint.Match(n.info.Features) },
			fmt.Sprintf("has no node that matches --constraint=%.200q; loosen it", res.Constraint), "does not match --constraint; change one of them"},
		{func(n *node) bool { return !r.barred[n.name] }, "has no suitable node that is not excluded; shorten --exclude",
			"is both asked for and excluded; drop it from --nodelist or --exclude"},
	} {
		refuses := func(n *node) bool { return !rule.allows(n) }
		if i := slices.IndexFunc(r.pinned, refuses); i >= 0 {
			return unsatisfiable("node %s %s", r.pinned[i].name, rule.one)
		}
		if r.pool != nil && !slices.ContainsFunc(r.pool, rule.allows) {
			return unsatisfiable("node %s %s", r.pool[0].name, rule.one)
		}
		if nodes = slices.DeleteFunc(slices.Clone(nodes), refuses); len(nodes) == 0 {
			return unsatisfiable("%s %s", where, rule.all)
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !r.admits(n) })
	if len(res.Nodes)+len(res.Exclude)+len(res.Constraint)+len(r.reservation) > 0 {
		where = "the part of " + where + " that suits it"
	}
	return r.shortfall(nodes, r.pinned, where)
}

// checkNames finds a feature, device kind or device type that no node has.
func (r *route) checkNames(nodes []*node) error {
	var features []string
	types := map[gres.Kind][]string{}
	var kinds []gres.Kind
	note := func(kind gres.Kind, typ string) {
		if !slices.Contains(types[kind], typ) {
			types[kind], kinds = append(types[kind], typ), append(kinds, kind)
		}
	}
	for _, n := range nodes {
		features = append(features, n.info.Features...)
		for _, d := range n.devices {
			note(d.Kind, d.Type)
		}
		for _, stock := range n.stocks {
			note(stock.Kind, stock.Type)
		}
	}
	if !slices.ContainsFunc(nodes, func(n *node) bool { return r.constraint.Match(n.info.Features) }) {
		for _, f := range r.constraint.Features() {
			if !slices.Contains(features, f) {
				return unsatisfiable("no node has the feature %.64q; %s", f, alternatives(f, features))
			}
		}
	}
	asked := slices.Concat(r.perNode, r.stock)
	if r.wantsGPUs() {
		asked = append(asked, r.gpu)
	}
	for _, g := range asked {
		switch {
		case types[g.Kind] == nil && g.Kind == gres.GPU:
			return unsatisfiable("GPUs asked, but no node has any; drop the request, or see why with gctl show node")
		case types[g.Kind] == nil && isShard(g):
			return unsatisfiable("shards asked, but no node shares its GPUs; ask for a whole one with --gpus=1")
		case types[g.Kind] == nil:
			return unsatisfiable("no node has the resource %.64q; %s", g.Kind, alternatives(g.Kind, kinds))
		case slices.ContainsFunc(types[g.Kind], g.Accepts):
		case slices.Equal(types[g.Kind], []string{""}): // as in scratch:100G
			return unsatisfiable("%.64q is neither a count nor a type of %s, which has none; write %[2]s:COUNT, without a unit", g.Type, g.Kind)
		default:
			return unsatisfiable("no node has a %s of type %.64q; %s", deviceNoun(gres.Request{Kind: g.Kind}), g.Type, alternatives(g.Type, types[g.Kind]))
		}
	}
	return nil
}

// alternatives says what to write in place of an unknown word.
func alternatives[S ~string](word S, known []S) string {
	const most = 12
	var names []string
	for _, name := range known {
		if name != "" {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) == 0 {
		return "the cluster has none, so leave it out"
	}
	if nearest, ok := suggest.Nearest(string(word), names); ok && len(names) > most {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return "choose from " + strings.Join(names, ", ")
}

// nameNodes returns a hostlist that is short enough for one line.
func nameNodes(nodes []*node) string {
	const longest = 200
	names := make([]proto.NodeName, len(nodes))
	for i, n := range nodes {
		names[i] = n.name
	}
	slices.SortFunc(names, hostlist.Compare)
	list := hostlist.Compress(names)
	if len(list) > longest {
		return list[:longest] + "..."
	}
	return list
}
