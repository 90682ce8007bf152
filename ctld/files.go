package ctld

import (
	"gangway/ctld/internal/depot"
	"gangway/proto"
)

func (c *controller) openDepot() (*depot.Depot, error) {
	return depot.Open(c.Settings.FilesFolder(), c.Settings.StateDir, depot.Controller{
		Limits: func() proto.FileLimits { return c.engine.View().Site.Settings.Files },
		Admit:  c.store.Disk().Admit, Needed: c.neededUploads, Log: c.Log,
		Active: func(id proto.AttemptID) bool {
			j := c.engine.View().Job(id.Job)
			return j != nil && j.Run != nil && len(j.Attempts) == id.Number
		},
	})
}

func (c *controller) neededUploads() map[proto.UserName]map[proto.Hash]bool {
	needed := map[proto.UserName]map[proto.Hash]bool{}
	for j := range c.engine.View().Matching(proto.JobFilter{}, 0) {
		if j.Spec.Upload == "" {
			continue
		}
		if needed[j.Owner.Name] == nil {
			needed[j.Owner.Name] = map[proto.Hash]bool{}
		}
		needed[j.Owner.Name][j.Spec.Upload] = true
	}
	return needed
}
