// Package ginfo is the command that shows partitions and nodes: ginfo, or sinfo.
package ginfo

import (
	"cmp"
	"io"
	"slices"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/slurmfmt"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/listing"
	"gangway/cmd/internal/table/short"
	"gangway/proto"
)

// Command is ginfo.
var Command = &cli.Command{
	Name: "ginfo", SlurmName: "sinfo",
	Summary: "Show partitions, nodes and their GPUs.",
	Description: "Lists each partition's nodes, with those that are alike on one line. CPUs and GPUs are given as used/total, where the total leaves out GPUs that no job may get.\n\n" +
		"A star marks the default partition, and the state of a node that is not connected. " +
		"The last column says which nodes are simulated or in a reservation, why a node is drained or down, which GPUs are out of service, " +
		"and which limits are not enforced. Elastic pools follow, with or without nodes.\n\n" +
		"With --gpus, each GPU has a line. A dash there stands for what its driver does not say.",
	Examples: []cli.Example{
		{Line: "ginfo", Does: "Show the cluster by partition and state."},
		{Line: "ginfo -N", Does: "Show each node."},
		{Line: "ginfo --gpus", Does: "Show each GPU, with its job, use and health."},
		{Line: "ginfo -R", Does: "Say why nodes and GPUs are out of service."},
		{Line: "ginfo -h -t idle -o %N", Does: "Print the idle nodes as a hostlist."},
	},
	New:      func() cli.Runner { return new(options) },
	Prefixes: []string{"SINFO_", "GINFO_"},
	Foreign: []cli.Foreign{
		{Options: "-a/--all --hide", Why: "no partition is hidden"},
		{Options: "--federation --local", Why: "there is only this cluster"},
		{Options: "-F/--future", Why: "nodes exist only once they have joined"},
		{Options: "-v/--verbose", Why: "there is nothing more to log; --long says more about each node"},
		{Options: "--yaml[=]", Why: "use --json", Refused: true},
	},
}

type options struct {
	Partitions   []proto.PartitionName `short:"p" name:"partition" aliases:"partitions" var:"PARTITION" placeholder:"PARTITIONS" group:"Filters" help:"Only these partitions."`
	Nodes        listing.Hostlist      `short:"n" group:"Filters" help:"Only these nodes."`
	States       string                `short:"t" aliases:"state" group:"Filters" help:"Only nodes in any of these states, such as idle,mix, or in all of them, as in idle&drain."`
	Dead         bool                  `short:"d" xor:"link" group:"Filters" help:"Only nodes that are not connected."`
	Responding   bool                  `short:"r" xor:"link" group:"Filters" help:"Only nodes that are connected."`
	cli.Clusters `embed:"" group:"Filters"`

	ByNode      bool `short:"N" name:"Node" xor:"node" group:"Views" help:"Give each node its own line."`
	Summarize   bool `short:"s" xor:"format,summary" group:"Views" help:"Give each partition one line."`
	GPUs        bool `ours:"" name:"gpus" xor:"node,summary,exact,reservation" group:"Views" help:"Give each GPU its own line; with -R, only those out of service."`
	Reasons     bool `short:"R" name:"list-reasons" group:"Views" help:"Show the nodes that are drained or down or have GPUs out of service, and why."`
	Exact       bool `short:"e" xor:"exact" group:"Views" help:"Put nodes on one line only if their CPUs, memory and weight are equal."`
	Reservation bool `short:"T" xor:"json,reservation" group:"Views" help:"Show reservations."`

	Long       bool   `short:"l" xor:"columns" group:"Output" help:"Show more columns."`
	Letters    string `short:"o" name:"format" var:"FORMAT" xor:"format,columns" group:"Output" help:"Columns by letter, such as '%P %.6D %G'."`
	Fields     string `short:"O" name:"Format" placeholder:"FIELDS" xor:"format,columns" group:"Output" help:"Columns by name, such as NodeList:12,GresUsed:30."`
	JSON       bool   `xor:"format,columns,repeat,json" group:"Output" help:"Print the partitions, nodes and pools, or the GPUs, as one JSON document."`
	Sort       string `short:"S" var:"SORT" placeholder:"FIELDS" xor:"json" group:"Output" help:"Sort by these letters or names; a minus reverses one, and #P is the configured order."`
	NoHeader   bool   `short:"h" name:"noheader" group:"Output" help:"Leave out the header."`
	NoConvert  bool   `name:"noconvert" group:"Output" help:"Give memory in MiB."`
	Iterate    uint32 `short:"i" placeholder:"SECONDS" xor:"repeat" group:"Output" help:"Print again after each pause of this length."`
	HelpFormat bool   `name:"helpformat" aliases:"helpFormat" group:"Output" help:"List the fields."`
}

// survey is one run of the command.
type survey struct {
	*listing.Query
	*options
	inState  func(*proto.Node) bool
	policy   proto.Policy
	reserved map[proto.NodeName]slurmfmt.Reserved
	layout   table.Layout[*group]
	order    table.Order[*group]
	gpuView  gpuView
	// unknown stands for the time and the author of a reason that has none.
	unknown string
}

// document is what --json prints.
type document struct {
	Partitions []proto.Partition `json:"partitions"`
	Nodes      []proto.Node      `json:"nodes"`
	Pools      []pool            `json:"pools,omitzero"`
}

func (o *options) Run(ctx *cli.Context) (err error) {
	s := &survey{options: o}
	if o.HelpFormat {
		catalogue := s.fields().Catalogue()
		if o.GPUs {
			catalogue = o.gpuFields().Catalogue()
		}
		_, err := io.WriteString(ctx.Stdout, catalogue)
		return err
	}
	if err := listing.RefuseEmpty(ctx, map[string]int{
		"partition": len(o.Partitions), "nodes": len(o.Nodes.Names), "states": len(o.States), "format": len(o.Letters), "Format": len(o.Fields),
	}); err != nil {
		return err
	}
	if s.inState, err = s.parseStates(cmp.Or(o.States, "all"), ctx.Slurm); err != nil {
		return cli.Usagef("--states: %w", err)
	}
	if o.Reasons && o.States == "" && !o.GPUs {
		s.inState = func(n *proto.Node) bool {
			_, drained := slurmfmt.BaseState(n)
			return n.Down || drained || !ctx.Slurm && (n.Unusable() != 0 || n.ProbationEnds != 0)
		}
	}
	if err := s.arrange(ctx); err != nil {
		return err
	}
	if s.Query, err = listing.Connect(ctx); err != nil {
		return err
	}
	if o.Reservation {
		return s.showReservations()
	}
	if !ctx.Slurm {
		if err := cmp.Or(s.CheckPartitions(o.Partitions), s.CheckNodes(o.Nodes.Names)); err != nil {
			return err
		}
	}
	return s.Repeat(listing.Heading{Seconds: o.Iterate, Long: o.Long, NoHeader: o.NoHeader || o.JSON}, s.show)
}

func (s *survey) show() error {
	partitions, err := s.API.Partitions(s)
	if err != nil {
		return err
	}
	nodes, err := s.API.Nodes(s)
	if err != nil {
		return err
	}
	if err := s.fetchPolicy(); err != nil {
		return err
	}
	s.reserved = slurmfmt.ReservedNodes(&s.policy, nodes, proto.Now())
	pools := s.pools(partitions, nodes)
	partitions = slices.DeleteFunc(partitions, func(p proto.Partition) bool { return !s.wantsPartition(p.Name) })
	nodes = slices.DeleteFunc(nodes, func(n proto.Node) bool { return !s.wantsNode(&n) })
	if s.GPUs {
		return s.showGPUs(nodes)
	}
	if s.JSON {
		return listing.WriteJSON(s.Stdout, document{append([]proto.Partition{}, partitions...), append([]proto.Node{}, nodes...), pools})
	}
	groups := s.order.Sort(s.groups(partitions, nodes))
	if layout := s.suited(groups); s.ByNode {
		err = layout.Write(s.Stdout, groups)
	} else {
		err = short.Write(s.Stdout, *layout, groups)
	}
	if err != nil {
		return err
	}
	return s.showPools(pools)
}

func (o *options) wantsPartition(name proto.PartitionName) bool {
	return len(o.Partitions) == 0 || slices.Contains(o.Partitions, name)
}

func (s *survey) wantsNode(n *proto.Node) bool {
	return s.inState(n) && (!s.Dead || !n.Connected) && (!s.Responding || n.Connected) &&
		(len(s.Nodes.Names) == 0 || slices.Contains(s.Nodes.Names, n.Name)) &&
		(len(s.Partitions) == 0 || slices.ContainsFunc(n.Partitions, s.wantsPartition))
}
