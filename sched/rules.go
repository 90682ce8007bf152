package sched

import (
	"cmp"
	"maps"
	"slices"

	"gangway/proto"
	"gangway/sched/fairshare"
)

// rules is the policy, indexed. It is made afresh when the policy changes.
type rules struct {
	*proto.Policy
	accounts   map[string]*proto.Account
	users      map[proto.UserName]proto.UserPolicy
	qos        map[string]*qos
	partitions map[proto.PartitionName]proto.PartitionPolicy
	windows    []*window
	// homes holds each user's default account.
	homes                map[proto.UserName]string
	topQOS, topPartition int
	// tiers are those that the partitions have, and 0, rising.
	tiers []int
	// preempts is true if any job could have the right to.
	preempts bool

	terms  map[termsKey]*terms
	meters map[meterKey]*meter
}

// qos has a height above that of each QOS that it preempts.
type qos struct {
	proto.QOS
	height uint16
}

func newRules(config *Config) *rules {
	r := &rules{
		Policy: &config.Policy, accounts: map[string]*proto.Account{}, users: map[proto.UserName]proto.UserPolicy{},
		qos: map[string]*qos{}, partitions: map[proto.PartitionName]proto.PartitionPolicy{}, homes: map[proto.UserName]string{},
		terms: map[termsKey]*terms{}, meters: map[meterKey]*meter{}, tiers: []int{0},
	}
	for i, a := range r.Accounts {
		r.accounts[a.Name], r.preempts = &r.Accounts[i], r.preempts || a.GuaranteedGPUs > 0
		for user := range a.Members {
			r.homes[user] = cmp.Or(r.homes[user], a.Name)
		}
	}
	for _, u := range r.Users {
		r.users[u.Name], r.homes[u.Name] = u, cmp.Or(u.DefaultAccount, r.homes[u.Name])
	}
	for _, q := range r.QOS {
		r.qos[q.Name], r.topQOS = &qos{QOS: q}, max(r.topQOS, q.Priority)
	}
	for _, q := range r.QOS {
		r.preempts = r.heightOf(r.qos[q.Name]) > 0 || r.preempts
	}
	for _, p := range r.Partitions {
		r.partitions[p.Name], r.topPartition, r.tiers = p, max(r.topPartition, p.Priority), append(r.tiers, p.Tier)
	}
	slices.Sort(r.tiers)
	r.tiers = slices.Compact(r.tiers)
	r.preempts = r.preempts || len(r.tiers) > 1
	for _, reservation := range r.Reservations {
		r.windows = append(r.windows, newWindow(reservation))
	}
	return r
}

func (r *rules) heightOf(q *qos) uint16 {
	if q.height == 0 {
		for _, name := range q.Preempts {
			q.height = max(q.height, r.heightOf(r.qos[name])+1)
		}
	}
	return q.height
}

// tierOf counts the tiers below a partition's.
func (r *rules) tierOf(name proto.PartitionName) uint16 {
	return uint16(slices.Index(r.tiers, r.partitions[name].Tier))
}

// lineage returns an account and those above it, nearest first.
func (r *rules) lineage(name string) (accounts []*proto.Account) {
	for a := r.accounts[name]; a != nil; a = r.accounts[a.Parent] {
		accounts = append(accounts, a)
	}
	return accounts
}

// party is whom a job runs for.
type party struct {
	user         proto.UserName
	account, qos string
}

func partyOf(user proto.UserName, spec *proto.JobSpec) party {
	return party{user, spec.Account, spec.QOS}
}

// settle fills in a party's defaults. Names count for nothing until the site
// defines some, so that no one gains a share by inventing one.
func (r *rules) settle(p party) party {
	if p.account = cmp.Or(p.account, r.homes[p.user], r.DefaultAccount); len(r.accounts) == 0 {
		p.account = ""
	}
	if p.qos = cmp.Or(p.qos, r.DefaultQOS); len(r.qos) == 0 {
		p.qos = ""
	}
	return p
}

func (p party) association() fairshare.Association {
	return fairshare.Association{Account: p.account, User: p.user}
}

// among reports whether p is one of the users, or under one of the accounts.
func (r *rules) among(p party, users []proto.UserName, accounts []string) bool {
	return slices.Contains(users, p.user) ||
		slices.ContainsFunc(r.lineage(p.account), func(a *proto.Account) bool { return slices.Contains(accounts, a.Name) })
}

// authorize says why a settled party may not use its account or QOS.
func (r *rules) authorize(p party) refusal {
	if len(r.accounts) > 0 && !r.mayUseAccount(p, p.account) {
		return refusal{proto.ReasonInvalidAccount, r.denyAccount(p)}
	}
	if p.qos != "" && !r.mayUseQOS(p, p.qos) {
		return refusal{proto.ReasonInvalidQOS, r.denyQOS(p)}
	}
	return refusal{}
}

func (r *rules) denyAccount(p party) error {
	open := slices.DeleteFunc(slices.Collect(maps.Keys(r.accounts)), func(name string) bool { return !r.mayUseAccount(p, name) })
	switch {
	case len(open) == 0:
		return forbidden("user %s is a member of no account; ask an administrator to add them to one", showName(p.user))
	case r.accounts[p.account] == nil:
		return invalid("there is no account %.64q; %s", p.account, alternatives(p.account, open))
	}
	return forbidden("user %s is no member of account %s; %s", showName(p.user), p.account, alternatives(p.account, open))
}

func (r *rules) denyQOS(p party) error {
	open := slices.DeleteFunc(slices.Collect(maps.Keys(r.qos)), func(name string) bool { return !r.mayUseQOS(p, name) })
	fix := "leave out --qos"
	if len(open) > 0 {
		fix = alternatives(p.qos, open)
	}
	if r.qos[p.qos] == nil {
		return invalid("there is no QOS %.64q; %s", p.qos, fix)
	}
	return forbidden("user %s may not use QOS %s; %s", showName(p.user), p.qos, fix)
}

func (r *rules) mayUseAccount(p party, name string) bool {
	a := r.accounts[name]
	if a == nil {
		return false
	}
	_, member := a.Members[p.user]
	return member || name == r.DefaultAccount
}

func (r *rules) mayUseQOS(p party, name string) bool {
	q := r.qos[name]
	return q != nil && (len(q.Users)+len(q.Accounts) == 0 || r.among(p, q.Users, q.Accounts))
}

// terms is what the policy makes of one party's jobs in one partition.
type terms struct {
	termsKey
	meters []*meter
	// quota is the meter of the nearest account that has guaranteed GPUs.
	quota *meter
	// timer is the meter with the shortest limit on time, if any has one.
	timer *meter
	clout
	preempts                       []string
	qosPriority, partitionPriority float64
}

type termsKey struct {
	party
	partition proto.PartitionName
}

// clout is the right to preempt: by the partition's tier, then by the QOS's height.
type clout struct{ tier, height uint16 }

func (c clout) compare(d clout) int {
	return cmp.Or(cmp.Compare(c.tier, d.tier), cmp.Compare(c.height, d.height))
}

func (r *rules) termsOf(p party, partition proto.PartitionName) *terms {
	key := termsKey{r.settle(p), partition}
	if t := r.terms[key]; t != nil {
		return t
	}
	t := &terms{termsKey: key}
	r.terms[key] = t
	bind := func(key meterKey, limits proto.Limits, guarantee int) {
		if limits == (proto.Limits{}) && guarantee == 0 {
			return
		}
		m := r.meters[key]
		if m == nil {
			m = &meter{meterKey: key, limits: limits, guarantee: guarantee, runs: map[*tenure]struct{}{}}
			m.bay.meter = m
			r.meters[key] = m
		}
		if t.meters = append(t.meters, m); guarantee > 0 {
			t.quota = cmp.Or(t.quota, m)
		}
		if limits.Time != 0 && limits.Time < t.maxTime() {
			t.timer = m
		}
	}
	bindGroup := func(kind groupKind, name string, limits, perUser proto.Limits, guarantee int) {
		bind(meterKey{kind, name, t.user}, perUser, 0)
		bind(meterKey{kind, name, ""}, limits, guarantee)
	}
	bind(meterKey{user: t.user}, r.users[t.user].Limits.Over(r.PerUser), 0)
	for _, a := range r.lineage(t.account) {
		bindGroup(accountGroup, a.Name, a.Limits, a.PerUser, a.GuaranteedGPUs)
	}
	if q := r.qos[t.qos]; q != nil {
		bindGroup(qosGroup, q.Name, q.Limits, q.PerUser, 0)
		t.height, t.preempts, t.qosPriority = q.height, q.Preempts, fraction(q.Priority, r.topQOS)
	}
	own := r.partitions[partition]
	bindGroup(partitionGroup, string(partition), own.Limits, own.PerUser, 0)
	t.tier, t.partitionPriority = r.tierOf(partition), fraction(own.Priority, r.topPartition)
	return t
}

func (t *terms) maxTime() proto.Duration {
	if t.timer == nil {
		return proto.Unlimited
	}
	return t.timer.limits.Time
}

func fraction(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
