// Package summary condenses the cluster for the dashboard: the map of GPUs, a
// stretch of the queue or the history, the timeline, and usage over time.
//
// It reads only views and the store, so it never holds up the engine, and no
// answer grows with the number of jobs.
package summary

import (
	"iter"
	"math"
	"slices"

	"gangway/ctld/internal/state"
	"gangway/ctld/internal/telemetry"
	"gangway/proto"
	"gangway/proto/hostlist"
)

// Jobs is a sequence of records that may end in an error.
type Jobs = iter.Seq2[*state.Job, error]

// Map returns every compute node in brief.
func Map(view *state.View, board *telemetry.Board) proto.ClusterMap {
	m := proto.ClusterMap{Nodes: []proto.MapNode{}, Jobs: map[proto.JobState]int{}}
	holders := telemetry.Holders(view)
	for _, n := range computeNodes(view) {
		m.Nodes = append(m.Nodes, mapNode(n, board.GPUs(n), holders[n.Name]))
	}
	dormant := view.Len()
	for j := range view.Awake(0) {
		if dormant--; j.IsArray() {
			m.Jobs[j.State] += j.Array.Tasks.Len()
		} else {
			m.Jobs[j.State]++
		}
	}
	if dormant > 0 {
		m.Jobs[proto.Pending] += dormant
	}
	return m
}

func computeNodes(view *state.View) []*state.Node {
	nodes := slices.DeleteFunc(slices.Collect(view.Nodes()), func(n *state.Node) bool { return !n.Computes() })
	slices.SortFunc(nodes, func(a, b *state.Node) int { return hostlist.Compare(a.Name, b.Name) })
	return nodes
}

func mapNode(n *state.Node, readings []proto.Reading, holders []proto.Holder) proto.MapNode {
	shown := proto.MapNode{
		Name: n.Name, State: n.State(), Connected: n.Connected, Note: n.Why().Text, Partitions: n.Partitions, Simulated: n.Simulated,
		CPUs: n.CPUs, UsedCPUs: n.Used.CPUs, Utilization: make([]*float64, len(n.Devices)), Holders: holders,
	}
	for i, d := range n.Devices {
		if !slices.Contains(shown.GPUTypes, d.Type) {
			shown.GPUTypes = append(shown.GPUTypes, d.Type)
		}
		if r, _ := telemetry.ReadingOf(n, i, readings); r.Utilization != nil {
			shown.Utilization[i] = new(math.Round(*r.Utilization*100) / 100)
		}
		if health, detail := n.GPUHealth(i); health != proto.GPUHealthy {
			shown.Unhealthy = append(shown.Unhealthy, proto.UnhealthyGPU{GPU: i, Health: health, Detail: detail})
		}
	}
	return shown
}
