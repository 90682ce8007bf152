package proto

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gangway/proto/hostlist"
	"gangway/proto/suggest"
)

// maxPolicyNumber is far above any use, and keeps sums and products exact.
const maxPolicyNumber = 1e9

// maxPromises bounds the cost of a pass.
const maxPromises = 1000

// Check returns the first mistake in the policy, as an Invalid error.
func (p *Policy) Check() error {
	c := &policyCheck{Policy: p, parents: map[string]string{}, preempts: map[string][]string{}}
	for _, a := range p.Accounts {
		c.parents[a.Name] = a.Parent
	}
	for _, q := range p.QOS {
		c.preempts[q.Name] = q.Preempts
	}
	for _, check := range [...]func(){c.settings, c.accounts, c.users, c.qos, c.partitions, c.reservations} {
		check()
	}
	return c.err
}

// CheckSpelling refuses text for the field that key names and field points to,
// if it would be misread in a way that Check can no longer see. A job's time
// limit takes a bare number as minutes, and zero as unlimited; the policy takes
// neither.
func (*Policy) CheckSpelling(key string, field any, text string) error {
	_, delay := field.(*Delay)
	if _, duration := field.(*Duration); !duration && !delay {
		return nil
	}
	const spellings = `"30s", "90m", "12h" or "7d"`
	parsed, err := ParseDuration(text)
	switch zero := spellsZero(text, parsed); {
	case zero && delay:
		return nil
	case zero && key == "time":
		return fmt.Errorf("a limit on time cannot be 0; write a length such as %s, set jobs = 0 to let no job run, or leave it out (with gctl, unset) for no limit", spellings)
	case zero:
		return fmt.Errorf("it cannot be 0; write a length such as %s", spellings)
	case text != "" && strings.Trim(text, "0123456789") == "":
		return fmt.Errorf("%.64s has no unit; write a length such as %s", text, spellings)
	case err != nil && !slurmDuration().MatchString(text):
		return fmt.Errorf("%.64q is not a length of time of up to 100 years; write one such as %s", text, spellings)
	}
	return err
}

// policyCheck keeps the first mistake, and where it is.
type policyCheck struct {
	*Policy
	parents  map[string]string
	preempts map[string][]string
	where    string
	seen     map[string]bool
	err      error
}

func (c *policyCheck) require(ok bool, format string, args ...any) {
	if !ok && c.err == nil {
		c.err = Errorf(Invalid, "%s: %s", c.where, fmt.Sprintf(format, args...))
	}
}

// enter moves on to one entry of a list.
func (c *policyCheck) enter(kind, name string) {
	c.where = fmt.Sprintf("%s %.64q", kind, name)
	c.require(kind == "user" && name != "" || len(name) <= 64 && plainName().MatchString(name), "give it a name of up to 64 letters, digits, '_', '.' and '-'")
	c.require(!c.seen[c.where], "it is defined twice; remove or rename one")
	c.seen[c.where] = true
}

func (c *policyCheck) number(key string, n float64) {
	c.require(n >= 0 && n <= maxPolicyNumber, "%s is %v; give a number from 0 to %d", key, n, int(maxPolicyNumber))
}

func (c *policyCheck) count(key string, n *int) {
	if n != nil {
		c.number(key, float64(*n))
	}
}

func (c *policyCheck) span(key string, d, least, most Duration) {
	c.require(d >= least && d <= most, "%s is %s; give a length of time from %s to %s", key, d, least, most)
}

func (c *policyCheck) limits(table string, l Limits) {
	c.count(table+".gpus", l.GPUs)
	c.count(table+".cpus", l.CPUs)
	c.count(table+".jobs", l.Jobs)
	c.count(table+".submitted", l.Submitted)
	if l.GPUHours != nil {
		c.number(table+".gpu_hours", *l.GPUHours)
	}
	if l.Time != 0 {
		c.span(table+".time", l.Time, Second, Unlimited)
	}
}

// refer checks that key names only what is defined.
func refer[V any](c *policyCheck, key, kind string, defined map[string]V, names ...string) {
	for _, name := range names {
		if _, ok := defined[name]; !ok && c.err == nil {
			fix := "define it first, or leave it out"
			if nearest, ok := suggest.Nearest(name, slices.Sorted(maps.Keys(defined))); ok {
				fix = fmt.Sprintf("did you mean %.64q?", nearest)
			}
			c.require(false, "%s names %.64q, but there is no such %s; %s", key, name, kind, fix)
		}
	}
}

func (c *policyCheck) settings() {
	c.where, c.seen = "policy", map[string]bool{}
	w, b := c.Weights, c.Billing
	numbers := map[string]float64{
		"weights.fair_share": w.FairShare, "weights.age": w.Age, "weights.size": w.Size, "weights.partition": w.Partition,
		"weights.qos": w.QOS, "weights.wait": w.Wait, "billing.gpu": b.GPU, "billing.cpu": b.CPU, "billing.memory_gib": b.MemoryGiB,
		"backlog": float64(c.Backlog),
	}
	for _, key := range slices.Sorted(maps.Keys(numbers)) {
		c.number(key, numbers[key])
	}
	c.require(b != Billing{}, "billing charges for nothing; give gpu, cpu or memory_gib a weight")
	c.span("weights.max_age", w.MaxAge, Second, longestDuration)
	c.span("half_life", c.HalfLife, Second, longestDuration)
	c.span("promise_after", c.PromiseAfter, Second, Unlimited)
	c.require(c.Backfill.Reservations >= 1 && c.Backfill.Reservations <= maxPromises,
		"backfill.reservations is %d; give 1 to %d, since with none large jobs would starve", c.Backfill.Reservations, maxPromises)
	c.require(c.Backfill.BacklogReservations >= 0 && c.Backfill.BacklogReservations <= maxPromises,
		"backfill.backlog_reservations is %d; give 0 to %d", c.Backfill.BacklogReservations, maxPromises)
	pre := c.Preemption
	c.require(pre.Mode == PreemptRequeue || pre.Mode == PreemptCancel, "preemption.mode is %.64q; write requeue or cancel", pre.Mode)
	c.span("preemption.grace", Duration(pre.Grace), 0, Day)
	c.span("preemption.min_run_time", Duration(pre.MinRunTime), 0, longestDuration)
	c.require(pre.MaxPerJob >= 0, "preemption.max_per_job is %d; give a count, or 0 to preempt nothing", pre.MaxPerJob)
	c.require(slices.Contains([]Period{Daily, Weekly, Monthly}, c.LimitPeriod), "limit_period is %.64q; write day, week or month", c.LimitPeriod)
	c.limits("per_user", c.PerUser)
	if c.DefaultAccount != "" {
		refer(c, "default_account", "account", c.parents, c.DefaultAccount)
	}
	if c.DefaultQOS != "" {
		refer(c, "default_qos", "QOS", c.preempts, c.DefaultQOS)
	}
	for _, label := range c.Topology {
		c.enter("topology label", label)
	}
}

func (c *policyCheck) accounts() {
	for _, a := range c.Accounts {
		c.enter("account", a.Name)
		c.require(a.Name != RootAccount, "that is the name of the top of the tree; choose another")
		if a.Parent != "" {
			c.require(a.Parent != RootAccount, "for an account at the top, leave parent out")
			refer(c, "parent", "account", c.parents, a.Parent)
		}
		depth := 0
		for up := a.Parent; up != "" && depth <= len(c.Accounts); up = c.parents[up] {
			depth++
		}
		c.require(depth <= len(c.Accounts), "its parents lead round in a circle; change one of them")
		c.count("shares", a.Shares)
		for _, user := range slices.Sorted(maps.Keys(a.Members)) {
			c.require(user != "", "a member has no name; remove it")
			c.number(fmt.Sprintf("members.%.64q", user), float64(a.Members[user]))
		}
		c.limits("limits", a.Limits)
		c.limits("per_user", a.PerUser)
		c.number("guaranteed_gpus", float64(a.GuaranteedGPUs))
		if most := a.Limits.GPUs; most != nil {
			c.require(a.GuaranteedGPUs <= *most, "guaranteed_gpus is %d, but limits.gpus is %d; raise the limit", a.GuaranteedGPUs, *most)
		}
	}
}

func (c *policyCheck) users() {
	for _, u := range c.Users {
		c.enter("user", string(u.Name))
		c.limits("limits", u.Limits)
		if u.DefaultAccount != "" && u.DefaultAccount != c.DefaultAccount {
			refer(c, "default_account", "account", c.parents, u.DefaultAccount)
			c.require(slices.ContainsFunc(c.Accounts, func(a Account) bool { _, in := a.Members[u.Name]; return in && a.Name == u.DefaultAccount }),
				"default_account is %.64q, but they are not among its members; add them there", u.DefaultAccount)
		}
	}
}

func (c *policyCheck) qos() {
	for _, q := range c.QOS {
		c.enter("QOS", q.Name)
		c.number("priority", float64(q.Priority))
		refer(c, "preempts", "QOS", c.preempts, q.Preempts...)
		refer(c, "accounts", "account", c.parents, q.Accounts...)
		reached := map[string]bool{}
		for next := slices.Clone(q.Preempts); len(next) > 0; next = next[1:] {
			if !reached[next[0]] {
				reached[next[0]], next = true, append(next, c.preempts[next[0]]...)
			}
		}
		c.require(!reached[q.Name], "preempts leads back to it, so jobs would preempt each other in turn; break the circle")
		c.require(q.Name != c.DefaultQOS || len(q.Users)+len(q.Accounts) == 0, "the default QOS is for everyone; remove its users and accounts")
		c.limits("limits", q.Limits)
		c.limits("per_user", q.PerUser)
	}
}

func (c *policyCheck) partitions() {
	for _, p := range c.Partitions {
		c.enter("partition", string(p.Name))
		c.number("priority", float64(p.Priority))
		c.require(max(p.Tier, -p.Tier) <= maxPolicyNumber, "tier is %d; give a small number, such as 1 or -1", p.Tier)
		c.limits("limits", p.Limits)
		c.limits("per_user", p.PerUser)
	}
}

func (c *policyCheck) reservations() {
	nodes := make([]map[NodeName]bool, len(c.Reservations))
	for i, r := range c.Reservations {
		c.enter("reservation", r.Name)
		names, err := hostlist.Expand[NodeName](r.Nodes)
		c.require(r.Nodes != "", "it has no nodes; give a list such as n[1-4], or %s", AllNodes)
		c.require(err == nil, "nodes: %v", err)
		c.require(r.Start > 0 && r.End > r.Start, "it needs a start and a later end, such as 2030-01-31T08:00:00Z")
		c.require(r.Maintenance || len(r.Users)+len(r.Accounts) > 0, "no one may use it; give users or accounts, or make it maintenance")
		refer(c, "accounts", "account", c.parents, r.Accounts...)
		nodes[i] = map[NodeName]bool{}
		for _, name := range names {
			nodes[i][name] = true
		}
		for k, other := range c.Reservations[:i] {
			if !r.Maintenance && !other.Maintenance && r.Start < other.End && other.Start < r.End {
				shared := cmp.Or(r.Nodes == AllNodes, other.Nodes == AllNodes, slices.ContainsFunc(names, func(n NodeName) bool { return nodes[k][n] }))
				c.require(!shared, "it shares nodes and time with reservation %.64q; change the nodes or times of one", other.Name)
			}
		}
	}
}
