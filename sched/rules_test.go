package sched

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gangway/gres"
	"gangway/proto"
	"gangway/proto/constraint"
	"gangway/proto/hostlist"
)

// checkBooks checks that passes left nothing behind, and that the indices are true.
func (c *cluster) checkBooks() {
	c.checkBays()
	c.standDown()
	vacant, ending := 0, 0
	for name, info := range c.infos {
		n := c.nodes[name]
		if want := n.total.minus(amountOf(c.used(name))).minus(amount{devices: info.Unusable()}); !n.free.covers(want) || !want.covers(n.free) || len(n.reserved) > 0 {
			c.t.Fatalf("%s has %v free and %d reservations; want %v and none", name, n.free, len(n.reserved), want)
		}
		if info.Available() && n.free.cpus > 0 {
			if vacant++; !c.vacancies.Has(n.vacancy(n.free)) {
				c.t.Fatalf("%s is missing from the vacancies", name)
			}
		}
	}
	for _, r := range c.runs {
		if r.until != proto.Never {
			ending++
		}
	}
	queued, classes := 0, map[Class]bool{}
	for _, r := range c.queue.requests {
		queued += r.jobs.Len()
	}
	for id := range c.waiting {
		classes[c.classes[id]] = true
	}
	got := [...]int{c.vacancies.Len(), c.ends.Len(), queued, len(c.queue.classes)}
	if want := [...]int{vacant, ending, len(c.waiting), len(classes)}; got != want {
		c.t.Fatalf("vacancies, ends, jobs and classes number %v; want %v", got, want)
	}
	for _, m := range c.rules.meters {
		if len(m.pledges) > 0 {
			c.t.Fatalf("%s is left with pledges", m.meterKey)
		}
	}
	for id := range c.waiting {
		if w := c.why(id); w.Reason == "" || w.Detail == "" || w.Priority <= 0 {
			c.t.Fatalf("job %d waits with the explanation %+v", id, w)
		}
	}
}

// checkStart checks a start against the words of the request, not its shape.
func (c *cluster) checkStart(j Job, s Start) {
	r, total := j.Spec.Resources, s.Shares.Totals()
	rules := map[string]bool{
		"name order":    slices.IsSortedFunc(s.Shares.Nodes(), hostlist.Compare) && len(slices.Compact(s.Shares.Nodes())) == total.Nodes,
		"least nodes":   total.Nodes >= max(min(r.MinNodes, total.Tasks), 1),
		"most nodes":    r.MaxNodes == 0 || total.Nodes <= r.MaxNodes,
		"tasks":         r.Tasks == 0 || total.Tasks == r.Tasks,
		"GPUs":          r.GPUs.Count == 0 || total.GPUs == r.GPUs.Count || r.Exclusive && total.GPUs > r.GPUs.Count,
		"partition":     slices.Contains(j.Spec.Partitions, s.Partition),
		"time limit":    s.TimeLimit <= min(j.Spec.TimeLimit, must(c.partition(s.Partition)).MaxTime),
		"least time":    s.TimeLimit >= cmp.Or(j.Spec.TimeMin, j.Spec.TimeLimit) || j.Spec.Deadline != 0 || j.Spec.Reservation != "",
		"deadline":      j.Spec.Deadline == 0 || c.now.Add(s.TimeLimit) <= j.Spec.Deadline,
		"listed nodes":  len(slices.DeleteFunc(s.Shares.Nodes(), func(n proto.NodeName) bool { return !slices.Contains(r.Nodes, n) })) == min(len(r.Nodes), total.Nodes),
		"excluded node": !slices.ContainsFunc(r.Exclude, func(n proto.NodeName) bool { return s.Shares.Index(n) >= 0 }),
	}
	for _, share := range s.Shares {
		n := c.infos[share.Node]
		used := c.used(n.Name)
		rules["suitable "+string(n.Name)] = n.Available() && slices.Contains(n.Partitions, s.Partition) &&
			cmp.Or(n.OnlyUser, j.User) == j.User && must(constraint.Parse(r.Constraint)).Match(n.Features)
		rules["room on "+string(n.Name)] = used.CPUs+share.CPUs <= n.CPUs && (share.Memory == 0 || used.Memory+share.Memory <= n.Memory) &&
			used.Devices&share.Devices == 0 && share.Devices>>len(n.Devices) == 0
		shared := share.Stocks.Sharded(n.Stocks)
		rules["sound GPUs on "+string(n.Name)] = (share.Devices|shared)&n.Unusable() == 0
		rules["stock on "+string(n.Name)] = share.Stocks.Minus(gres.Full(n.Stocks).Minus(used.Stocks)) == nil &&
			shared&(used.Devices|share.Devices) == 0 && share.Devices&used.Stocks.Sharded(n.Stocks) == 0
		rules["shards of one GPU on "+string(n.Name)] = shared.Len() <= 1 && (shared != 0) == (share.GPUFraction > 0)
		rules["reservations on "+string(n.Name)] = c.mayRun(j.Spec.Reservation, n.Name, c.now.Add(s.TimeLimit))
		for rule, ok := range shareRules(r, n, share) {
			rules[rule+" on "+string(n.Name)] = ok
		}
	}
	for rule, ok := range rules {
		if !ok {
			c.t.Fatalf("job %d, %+v, breaks the rule %q with %+v", j.ID, r, rule, s)
		}
	}
}

// mayRun reports whether a job keeps within its own reservation, and clear of all others.
func (c *cluster) mayRun(own string, node proto.NodeName, until proto.Time) bool {
	return !slices.ContainsFunc(c.config.Policy.Reservations, func(w proto.Reservation) bool {
		on := w.Nodes == proto.AllNodes || slices.Contains(must(hostlist.Expand[proto.NodeName](w.Nodes)), node)
		if w.Name == own {
			return !on || c.now < w.Start || until > w.End
		}
		return on && until > w.Start && c.now < w.End
	})
}

func shareRules(r proto.Resources, n *proto.Node, s proto.Share) map[string]bool {
	has := func(g gres.Request) int {
		count := (g.Matching(n.Devices) & s.Devices).Len()
		for i, stock := range n.Stocks {
			if stock.Kind == g.Kind && g.Accepts(stock.Type) {
				if count += s.Stocks.At(i); stock.GPU&s.Devices != 0 {
					count += stock.Count
				}
			}
		}
		return count
	}
	large := true
	for i := range (s.Devices | s.Stocks.Sharded(n.Stocks)).All() {
		large = large && n.Devices[i].MemoryMiB > int64(r.GPUMemory)-1024
	}
	gpus := has(anyGPU)
	memory := map[proto.MemoryUnit]proto.MiB{
		proto.PerNode: cmp.Or(r.Memory.Size, n.Memory),
		proto.PerCPU:  r.Memory.Size * proto.MiB(s.CPUs),
		proto.PerGPU:  r.Memory.Size * proto.MiB(gpus),
	}
	return map[string]bool{
		"tasks":         s.Tasks > 0 && (r.TasksPerNode == 0 || s.Tasks == r.TasksPerNode || s.Tasks < r.TasksPerNode && r.Tasks+r.GPUs.Count > 0),
		"CPUs":          s.CPUs >= max(s.Tasks*max(r.CPUsPerTask, 1), r.MinCPUsPerNode) && (r.Exclusive || s.CPUs >= gpus*r.CPUsPerGPU),
		"memory":        s.Memory >= memory[r.Memory.Per] || r.Exclusive && s.Memory == n.Memory,
		"gres":          !slices.ContainsFunc(r.PerNode, func(g gres.Request) bool { return has(g) < g.Count }),
		"GPUs":          has(r.GPUs) >= min(r.GPUs.Count, 1) && has(r.GPUsPerTask) >= s.Tasks*r.GPUsPerTask.Count,
		"tasks per GPU": r.TasksPerGPU == 0 || r.Exclusive || s.Tasks == gpus*r.TasksPerGPU,
		"exclusive":     !r.Exclusive || s.CPUs == n.CPUs && s.Devices.Len() == len(n.Devices)-n.Unusable().Len(),
		"GPU memory":    large || r.Exclusive,
	}
}

// showShares gives node(tasks CPUs memory devices) for each share.
func showShares(a proto.Allocation) string {
	words := make([]string, len(a))
	for i, s := range a {
		words[i] = fmt.Sprintf("%s(%dt %dc %s", s.Node, s.Tasks, s.CPUs, s.Memory)
		if s.Devices != 0 {
			words[i] += " dev=" + s.Devices.String()
		}
		if s.Stocks != nil {
			words[i] += fmt.Sprint(" stock=", s.Stocks)
		}
		words[i] += ")"
	}
	return strings.Join(words, " ")
}

// group is the jobs that some limits bind, worked out from the policy's own words.
type group struct {
	name   string
	limits proto.Limits
	has    func(run) bool
}

func (c *cluster) under(account, top string) bool {
	i := slices.IndexFunc(c.config.Policy.Accounts, func(a proto.Account) bool { return a.Name == account })
	return i >= 0 && (account == top || c.under(c.config.Policy.Accounts[i].Parent, top))
}

func (c *cluster) groups(user proto.UserName) []group {
	p := c.config.Policy
	own := func(r run) bool { return r.job.User == user }
	groups := []group{{"user", p.PerUser, own}}
	add := func(name string, all, each proto.Limits, has func(run) bool) {
		groups = append(groups, group{name, all, has}, group{"user in " + name, each, func(r run) bool { return own(r) && has(r) }})
	}
	for _, u := range p.Users {
		if u.Name == user {
			groups[0].limits = u.Limits.Over(p.PerUser)
		}
	}
	for _, a := range p.Accounts {
		add(a.Name, a.Limits, a.PerUser, func(r run) bool { return c.under(r.job.Spec.Account, a.Name) })
	}
	for _, q := range p.QOS {
		add(q.Name, q.Limits, q.PerUser, func(r run) bool { return r.job.Spec.QOS == q.Name })
	}
	for _, part := range p.Partitions {
		add(string(part.Name), part.Limits, part.PerUser, func(r run) bool { return r.Partition == part.Name })
	}
	return groups
}

// checkLimits checks the limits that bind a job that has just started.
func (c *cluster) checkLimits(started run) {
	period, _ := c.config.Policy.LimitPeriod.Around(c.now)
	over := func(n int, limit *int) bool { return limit != nil && n > *limit }
	for _, g := range c.groups(started.job.User) {
		if g.limits == (proto.Limits{}) || !g.has(started) {
			continue
		}
		var cpus, jobs int
		var gpus, hours float64
		for i, r := range slices.AppendSeq(slices.Clone(c.ended), maps.Values(c.runs)) {
			size := r.Shares.Totals()
			if g.has(r) && i >= len(c.ended) {
				gpus, cpus, jobs = gpus+size.AllGPUs(), cpus+size.CPUs, jobs+1
			}
			if g.has(r) && r.started >= period {
				hours += size.AllGPUs() * r.until.Sub(r.started).Std().Hours()
			}
		}
		l, usesGPUs := g.limits, started.Shares.Totals().AllGPUs() > 0
		if usesGPUs && (l.GPUs != nil && gpus > float64(*l.GPUs)+1e-3 || l.GPUHours != nil && hours > *l.GPUHours+1e-3) ||
			over(cpus, l.CPUs) || over(jobs, l.Jobs) || l.Time != 0 && started.TimeLimit > l.Time {
			c.t.Fatalf("job %d, for %s, takes %s to %g GPUs, %d CPUs, %d jobs and %g GPU-hours", started.id, started.TimeLimit, g.name, gpus, cpus, jobs, hours)
		}
	}
}

func (c *cluster) checkPreemption(victim run, p Preemption) {
	rules := c.config.Policy.Preemption
	if victim.id == 0 || victim.stopping != "" || c.preemptions[victim.id] >= rules.MaxPerJob ||
		c.now.Sub(victim.started) < proto.Duration(rules.MinRunTime) || victim.job.Spec.NoRequeue && p.Mode != proto.PreemptCancel {
		c.t.Fatalf("%+v is not to be done to %+v", p, victim)
	}
}
