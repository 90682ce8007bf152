package attempts

import (
	"context"
	"slices"

	"gangway/noded/internal/control"
	"gangway/noded/internal/gpus"
	"gangway/proto"
	"gangway/proto/link"
)

// gpuHook names the attempt's GPUs, has their use charged to it, and sees that
// it has left them.
var gpuHook = hook{
	setUp: func(_ context.Context, a *Attempt, setup *control.Setup) *proto.LaunchFailure {
		setup.GPUNames = a.table.GPUs.Names(a.record.Share.GPUs(a.table.Host.Stocks), a.table.isolation.Devices)
		a.moveIn()
		return nil
	},
	resume: (*Attempt).moveIn,
	tearDown: func(a *Attempt, end *link.Status) {
		used, xids := a.table.GPUs.Vacate(a.record.ID, end.Stuck)
		used.CPU, used.PeakMemory = 0, 0 // those are ours to give
		end.Consumed = end.Consumed.Plus(used)
		for _, xid := range xids {
			if !slices.Contains(end.Xids, xid) {
				end.Xids = append(end.Xids, xid)
			}
		}
	},
}

func (a *Attempt) moveIn() {
	a.table.GPUs.Assign(a.record.ID, gpus.Tenant{
		Whole: a.record.Share.Devices, Stocks: a.record.Share.Stocks, Dir: string(a.dir),
		Owns: a.owns, Consumed: a.consumed,
		Xid: func(xid proto.Xid) { a.requests.Put(control.Request{Xid: &xid}) },
	})
}
