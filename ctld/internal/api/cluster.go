package api

import (
	"slices"

	"gangway/ctld/internal/state"
	"gangway/ctld/internal/telemetry"
	"gangway/proto"
	"gangway/proto/hostlist"
	"gangway/proto/rest"
)

func (s *Server) getCluster(c call) error {
	about := s.About
	if s.Pools != nil {
		about.Pools = s.Pools()
	}
	about.Settings, about.Caller, about.Role = s.Engine.View().Site.Settings, c.User, c.Role
	return reply(c, about)
}

// getDetailedMetrics needs a known caller, unlike /metrics: it names users and jobs.
func (s *Server) getDetailedMetrics(c call) error {
	s.Metrics.ServeHTTP(c.w, c.Request)
	return nil
}

func (s *Server) reconfigure(c call) error {
	warnings, err := s.Reconfigure()
	if err != nil {
		return proto.Errorf(proto.Invalid, "the old configuration stays: %v", err)
	}
	return reply(c, append([]string{}, warnings...))
}

func (s *Server) listNodes(c call) error {
	view := s.Engine.View()
	nodes := slices.DeleteFunc(slices.Collect(view.Nodes()), func(n *state.Node) bool { return !n.Computes() })
	slices.SortFunc(nodes, func(a, b *state.Node) int { return hostlist.Compare(a.Name, b.Name) })
	return rest.ReplyList(c.w, c.Request, func(yield func(*proto.Node) bool) {
		holders, shown := telemetry.Holders(view), new(proto.Node)
		for _, n := range nodes {
			*shown = n.Node
			if shown.Readings, shown.Holders = s.Board.GPUs(n), holders[n.Name]; !yield(shown) {
				return
			}
		}
	})
}

func (s *Server) changeNodes(c call) error {
	change, err := rest.Read[proto.NodeChange](c.Request)
	if err != nil {
		return err
	}
	auditNodeChange(c, change)
	return s.do(c, state.ChangeNodes{By: c.Name, NodeChange: change})
}

func (s *Server) listPartitions(c call) error { return reply(c, s.Engine.View().Partitions) }

func (s *Server) changePartition(c call) error {
	change, err := rest.Read[proto.PartitionChange](c.Request)
	if err != nil {
		return err
	}
	auditChange(c, change)
	return s.do(c, state.ChangePartition{Name: proto.PartitionName(c.PathValue("partition")), PartitionChange: change})
}

// do applies a command that has no result.
func (s *Server) do(c call, command state.Command) error {
	if _, err := s.Engine.Do(command); err != nil {
		return err
	}
	return reply(c, struct{}{})
}
