package attempts

import (
	"context"

	"gangway/noded/internal/control"
	"gangway/noded/internal/tempdir"
	"gangway/proto"
	"gangway/proto/link"
)

// tempDirHook gives the attempt a private temporary folder.
var tempDirHook = hook{
	plan: func(a *Attempt, _ *link.Assignment) {
		if parent := a.table.config.tmpDir(); parent != "" {
			a.record.TempDir = tempdir.Name(parent, a.record.ID.Job)
		}
	},
	setUp: func(_ context.Context, a *Attempt, setup *control.Setup) *proto.LaunchFailure {
		if setup.TempDir = a.record.TempDir; setup.TempDir == "" {
			return nil
		}
		if err := a.table.racks.temp.Make(setup.TempDir, a.record.Account); err != nil {
			return control.NodeFault("make the temporary folder", setup.TempDir, err)
		}
		return nil
	},
	tearDown: func(a *Attempt, _ *link.Status) { a.removeTempDir() },
}

func (a *Attempt) removeTempDir() {
	if a.record.TempDir == "" {
		return
	}
	if err := a.table.racks.temp.Remove(a.record.TempDir, a.record.Account); err != nil {
		a.table.log.Warn("a job's temporary folder is left behind", "job", a.record.ID, "cause", err)
	}
}
