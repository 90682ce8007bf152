package sched

import (
	"fmt"
	"slices"

	"gangway/gres"
	"gangway/proto"
)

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
