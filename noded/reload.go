package noded

import (
	"reflect"

	"gangway/proto"
	"gangway/proto/service"
)

// current is what a reload replaces. It is shared: never change it.
type current struct {
	config    Config
	inventory proto.Inventory
}

func (d *daemon) settings() *Config { return &d.current.Load().config }

// Reload applies the configuration afresh. The controller hears of a change
// through a new link, which disturbs no running job.
func (d *daemon) Reload() (warnings []string, err error) {
	config, err := d.load()
	if err == nil {
		err = config.Check()
	}
	if err != nil {
		return nil, err
	}
	old := d.current.Load()
	warnings = service.Keep("gnoded", &old.config, &config)
	next := &current{config, old.inventory}
	config.describe(&next.inventory)
	d.current.Store(next)
	// The controller gives up the jobs of a node that hangs up while it leaves.
	if d.leaving.Load() == nil && !reflect.DeepEqual(old.inventory, next.inventory) {
		d.uplink.Redial()
	}
	return append(warnings, d.attempts.Configure(config.JobConfig)...), nil
}

// describe sets the part of an inventory that is only the operator's word.
func (c *Config) describe(inv *proto.Inventory) {
	inv.Features, inv.Labels, inv.Partitions, inv.Weight = c.Features, c.Labels, c.Partitions, c.Weight
	inv.Pool, inv.Ephemeral, inv.ForgetAfter = c.Pool, c.Ephemeral, c.ForgetAfter
}

// Probe takes the locks that every job depends on.
func (d *daemon) Probe() {
	d.attempts.Running()
	d.reporter.Health()
}
