package gctl

import (
	"cmp"
	"fmt"
	"strconv"

	"gangway/cmd/internal/cli"
	columns "gangway/cmd/internal/table"
	"gangway/cmd/internal/table/short"
	"gangway/proto"
)

func (c *call) ping([]string) error {
	// One try, since the question is whether it answers now.
	cluster, err := c.client.WithPatience(0).Cluster(c)
	if code := proto.CodeOf(err); c.Slurm && (code == proto.Unavailable || code == proto.Interrupted) {
		return cmp.Or(c.println("Slurmctld(primary) at (null) is DOWN"), err)
	}
	if err != nil {
		return err
	}
	return c.println(c.upLine(&cluster))
}

func (c *call) upLine(cluster *proto.Cluster) string {
	if c.Slurm {
		return fmt.Sprintf("Slurmctld(primary) at %s is UP", cluster.Host)
	}
	return fmt.Sprintf("gctld %s of cluster %s at %s is UP since %s", cluster.Version, cluster.Settings.ClusterName, cluster.Host, cluster.Started)
}

func (c *call) reconfigure([]string) error {
	warnings, err := c.client.Reconfigure(c)
	for _, warning := range warnings {
		c.Warnf("%s", warning)
	}
	return err
}

func (c *call) controllers(words []string) error {
	if len(words) == 2 && words[0] == "remove" && words[1] != "" {
		return c.client.RemoveController(c, words[1])
	} else if len(words) > 0 {
		return cli.Usagef("write '%s controllers' to list them, or '%[1]s controllers remove ADDRESS'; one joins by starting with --peers", c.Name)
	}
	all, err := c.client.Controllers(c)
	if err != nil {
		return err
	} else if c.JSON {
		return printList(c, "controllers", all)
	}
	layout := columns.Fields[proto.Controller]{
		{Name: "Address", Value: func(m proto.Controller) string { return m.Address }},
		{Name: "Role", Value: func(m proto.Controller) string { return string(m.Role) }},
		{Name: "Lag", Value: func(m proto.Controller) string { return strconv.FormatUint(m.Lag, 10) }},
		{Name: "Version", Value: func(m proto.Controller) string { return cmp.Or(m.Version, "-") }},
	}.Fit("all")
	layout.Palette = c.Palette()
	if err := short.Write(c.Stdout, layout, all); err != nil {
		return err
	}
	for _, m := range all {
		if m.ConfigDiffers {
			c.Warnf("the configuration of %s differs from the leader's, and applies whenever it leads; copy the file, and run '%s reconfigure'", m.Address, c.Name)
		}
	}
	if len(all) > 1 && proto.Spare(all) < 1 {
		c.Warnf("the cluster would stop if one more controller did; have three or five up")
	}
	return nil
}
