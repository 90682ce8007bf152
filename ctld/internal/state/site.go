package state

import (
	"slices"

	"gangway/proto"
	"gangway/proto/identity"
)

// Configure sets the site's settings and partitions.
type Configure struct {
	Settings   proto.Settings
	Partitions []proto.Partition
	// Policy has passed its Check.
	Policy proto.Policy
	// Subscribers are all that events are passed on to.
	Subscribers []Subscriber
	// Reset drops the changes made to partitions at run time.
	Reset bool
}

func (c Configure) apply(m *Machine) (Result, error) {
	site := m.editSite()
	site.Settings, site.Configured = c.Settings, c.Partitions
	if c.Reset {
		site.Changed = nil
	}
	m.subscribe(c.Subscribers)
	warnings := site.offerPolicy(c.Policy)
	if m.applySite(); c.Reset { // at a start, the nodes that the policy names may not have joined yet
		warnings = append(warnings, m.sched.Warnings()...)
	}
	return Result{Warnings: warnings}, nil
}

// Found gives a new cluster its certificate authority.
type Found struct{ Authority identity.Keys }

func (c Found) apply(m *Machine) (Result, error) {
	if m.Site.Authority.Certificate != nil {
		return Result{}, proto.Errorf(proto.WrongState, "the cluster already has a certificate authority")
	}
	m.editSite().Authority = c.Authority
	return Result{}, nil
}

// ChangePartition changes one partition until the next Configure with Reset.
type ChangePartition struct {
	Name proto.PartitionName
	proto.PartitionChange
}

func (c ChangePartition) apply(m *Machine) (Result, error) {
	p, err := m.partition(c.Name)
	if err != nil {
		return Result{}, err
	}
	wasDefault := p.Default
	set(&p.State, c.State)
	set(&p.Default, c.Default)
	set(&p.MaxTime, c.MaxTime)
	set(&p.DefaultTime, c.DefaultTime)
	if wasDefault && !p.Default {
		return Result{}, proto.Errorf(proto.Invalid, "one partition must be the default; make another the default in place of %s", p.Name)
	}
	if err := CheckPartition(p); err != nil {
		return Result{}, err
	}
	// The latest change comes last, so that its Default wins.
	site := m.editSite()
	others := slices.DeleteFunc(slices.Clone(site.Changed), func(q proto.Partition) bool { return q.Name == p.Name })
	site.Changed = slices.Concat(others, []proto.Partition{p})
	m.applySite()
	return Result{}, nil
}

// set assigns an optional change.
func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func (m *Machine) editSite() *Site {
	site := *m.Site
	m.Site, m.batch.Site = &site, &site
	return &site
}

// applySite derives everything that depends on the site's record.
func (m *Machine) applySite() {
	m.Partitions = m.derivePartitions()
	m.sched.Configure(m.schedConfig())
	for _, n := range slices.Collect(m.Nodes()) {
		m.changeNode(n, func(n *Node) { n.Partitions = m.partitionsFor(n) })
	}
}

// renewPartitions follows a change to those that nodes name. The scheduler is
// spared one that makes no difference, since it would go through every job.
func (m *Machine) renewPartitions() {
	if all := m.derivePartitions(); !slices.Equal(all, m.Partitions) {
		m.Partitions = all
		m.sched.Configure(m.schedConfig())
	}
}

func (m *Machine) derivePartitions() []proto.Partition {
	all := slices.Clone(m.Site.Configured)
	for n := range m.Nodes() {
		for _, name := range n.Asked {
			if indexPartition(all, name) < 0 {
				all = append(all, proto.Partition{Name: name, State: proto.PartitionUp, MaxTime: proto.Unlimited, Dedicated: true})
			}
		}
	}
	for _, p := range m.Site.Changed {
		i := indexPartition(all, p.Name)
		if i < 0 {
			continue
		}
		isDefault := p.Default
		for k := range all {
			all[k].Default = all[k].Default && !isDefault
		}
		p.Default, p.Dedicated = isDefault || all[i].Default, all[i].Dedicated
		all[i] = p
	}
	return all
}

func (m *Machine) partitionsFor(n *Node) []proto.PartitionName {
	if len(n.Asked) > 0 {
		return n.Asked
	}
	var names []proto.PartitionName
	for _, p := range m.Partitions {
		if !p.Dedicated {
			names = append(names, p.Name)
		}
	}
	return names
}

func indexPartition(all []proto.Partition, name proto.PartitionName) int {
	return slices.IndexFunc(all, func(p proto.Partition) bool { return p.Name == name })
}

func (m *Machine) partition(name proto.PartitionName) (proto.Partition, error) {
	if i := indexPartition(m.Partitions, name); i >= 0 {
		return m.Partitions[i], nil
	}
	names := make([]proto.PartitionName, len(m.Partitions))
	for i, p := range m.Partitions {
		names[i] = p.Name
	}
	return proto.Partition{}, proto.Errorf(proto.NotFound, "there is no partition %q; use one of %s", name, names)
}

// CheckPartition refuses a partition that contradicts itself.
func CheckPartition(p proto.Partition) error {
	switch {
	case !p.State.Takes() && !p.State.Starts() && p.State != proto.PartitionInactive:
		return proto.Errorf(proto.Invalid, "partition %s: %q is not a state; use up, down, drain or inactive", p.Name, p.State)
	case p.MaxTime <= 0 || p.DefaultTime < 0:
		return proto.Errorf(proto.Invalid, "partition %s: time limits must be positive", p.Name)
	case p.DefaultTime > p.MaxTime:
		return proto.Errorf(proto.Invalid, "partition %s: the default time of %s is over the limit of %s; lower it", p.Name, p.DefaultTime, p.MaxTime)
	}
	return proto.CheckNames("partition", p.Name)
}
