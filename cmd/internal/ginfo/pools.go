package ginfo

import (
	"fmt"
	"slices"

	"gangway/cmd/internal/slurmfmt"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/listing"
	"gangway/cmd/internal/table/short"
	"gangway/cmd/internal/words"
	"gangway/proto"
)

// pool is an elastic pool, which is worth a line even when it has no node.
type pool struct {
	proto.Pool
	// Nodes counts those that have joined.
	Nodes  int              `json:"nodes"`
	Status proto.PoolStatus `json:"status"`
}

// pools returns those that serve any of the wanted partitions.
func (s *survey) pools(partitions []proto.Partition, nodes []proto.Node) (pools []pool) {
	for _, configured := range s.Cluster.Settings.Pools {
		p := pool{Pool: configured, Status: proto.PoolStatus{Name: configured.Name}}
		if i := slices.IndexFunc(s.Cluster.Pools, func(status proto.PoolStatus) bool { return status.Name == p.Name }); i >= 0 {
			p.Status = s.Cluster.Pools[i]
		}
		for _, partition := range partitions {
			if len(configured.Shape.Partitions) == 0 && !partition.Dedicated {
				p.Shape.Partitions = append(p.Shape.Partitions, partition.Name)
			}
		}
		for i := range nodes {
			if nodes[i].Pool == p.Name {
				p.Nodes++
			}
		}
		if slices.ContainsFunc(p.Shape.Partitions, s.wantsPartition) {
			pools = append(pools, p)
		}
	}
	return pools
}

// showPools follows our own views of the whole cluster, and none that a program reads.
func (s *survey) showPools(pools []pool) error {
	if pools == nil || s.Slurm || s.custom() || s.NoHeader || s.filtered() {
		return nil
	}
	layout := table.Fields[pool]{
		table.Text("Pool", 0, "ELASTIC POOL", func(p pool) string { return string(p.Name) }),
		table.Text("Partition", 0, "", func(p pool) string { return slurmfmt.List(p.Shape.Partitions) }),
		table.Number("Nodes", 0, "", func(p pool) int { return p.Nodes }),
		table.Number("Min", 0, "", func(p pool) int { return p.Min }),
		table.Number("Max", 0, "", func(p pool) int { return p.Max }),
		table.Text("Each", 0, "EACH NODE", func(p pool) string {
			text := words.Count(p.Shape.CPUs, "CPU") + ", " + words.Size(p.Shape.Memory)
			if gpus := listing.GPUs(slurmfmt.Offered(&p.Shape)); gpus != "" {
				text += ", GPUs " + gpus
			}
			return text
		}),
		table.Text("Note", 0, "", func(p pool) string { return words.Scaling(p.Status) }),
	}.Fit("all")
	layout.Palette = s.Palette()
	fmt.Fprintln(s.Stdout)
	return short.Write(s.Stdout, layout, pools)
}
