// Package control is the protocol between gnoded and a supervisor, and the
// journal that stands in for it when either is gone.
//
// A supervisor may be older than the gnoded that finds it, so these formats
// change only by gaining fields.
package control

import (
	"errors"
	"io/fs"
	"os"

	"gangway/gres"
	"gangway/noded/internal/cgroups"
	"gangway/noded/internal/lease"
	"gangway/noded/spooldir"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/codec"
	"gangway/proto/link"
	"gangway/proto/spool"
)

// Request goes to a supervisor. A connection that opens with Input carries
// only that; any other is gnoded's one control connection.
type Request struct {
	Order *link.Order `cbor:"1,keyasint,omitempty"`
	// Host is the first request of all.
	Host *Host `cbor:"2,keyasint,omitempty"`
	// Setup comes with the Order that gives an idle supervisor its attempt.
	Setup *Setup `cbor:"9,keyasint,omitempty"`

	// Input, and Consumed, are about Step.
	Step  proto.StepRef `cbor:"3,keyasint,omitzero"`
	Input *spool.Input  `cbor:"4,keyasint,omitempty"`
	// Consumed is the offset below which the step's output has been read.
	Consumed int64 `cbor:"5,keyasint,omitempty"`
	// Xid has just been reported for one of the attempt's GPUs.
	Xid *proto.Xid `cbor:"6,keyasint,omitempty"`
	// LeaveBy is when the attempt must stop, since the node is shutting down.
	LeaveBy proto.Time `cbor:"7,keyasint,omitempty"`
	// Renewed renews the attempt's lease.
	Renewed link.Uptime `cbor:"8,keyasint,omitempty"`
}

// Host is what a supervisor must know of its node.
type Host struct {
	Name    proto.NodeName `cbor:"1,keyasint"`
	Devices []gres.Device  `cbor:"2,keyasint,omitempty"`
	Stocks  []gres.Stock   `cbor:"3,keyasint,omitempty"`
	Spool   spooldir.Dir   `cbor:"4,keyasint"`
	Socket  string         `cbor:"5,keyasint"`
	Ports   PortRange      `cbor:"6,keyasint"`
	// Programs is the folder of Gangway's commands.
	Programs string `cbor:"7,keyasint"`
	// Env has the host's variables, which a job gets where it lacks them.
	Env []string `cbor:"8,keyasint,omitempty"`
}

// Setup is what the node has arranged for one attempt.
type Setup struct {
	Address `cbor:"1,keyasint"`
	Owner   account.Account `cbor:"2,keyasint"`
	// GPUNames has, by position, what the job's runtime is to call each GPU that
	// it may use: an index that is valid for the job, or a UUID.
	GPUNames map[int]string `cbor:"3,keyasint,omitempty"`
	// Cgroup is the job's, if it has one.
	Cgroup cgroups.Group `cbor:"4,keyasint,omitzero"`
	// TempDir is the job's own, which goes when it ends.
	TempDir string `cbor:"5,keyasint,omitempty"`
}

// Address is where other nodes reach this one.
type Address struct {
	Addr string `cbor:"1,keyasint"`
	// Interface has that address. It is set only if an operator chose the address.
	Interface string `cbor:"2,keyasint,omitempty"`
}

// PortRange is where MASTER_PORT is leased from.
type PortRange struct {
	First int `cbor:"1,keyasint"`
	Last  int `cbor:"2,keyasint"`
}

// News comes from a supervisor. On each new control connection it first
// repeats the latest status of its attempt and of each step. After the
// attempt's Ended it is idle.
type News struct {
	// With none of these, the news is that a spool has grown.
	Status   *link.Status   `cbor:"1,keyasint,omitempty"`
	Progress *link.Progress `cbor:"2,keyasint,omitempty"`
	// Lease comes whenever the attempt is paused or goes on, and on each new connection.
	Lease *lease.Lease `cbor:"3,keyasint,omitempty"`
}

// ReadJournal returns the statuses in an attempt's journal, up to any that a
// crash cut short. With no journal, nothing was ever started.
func ReadJournal(dir spooldir.Attempt) (statuses []link.Status, begun bool) {
	f, err := os.Open(dir.Journal())
	if err != nil {
		return nil, !errors.Is(err, fs.ErrNotExist)
	}
	defer f.Close()
	entries := codec.NewReader[link.Status](f)
	for status, err := entries.Next(); err == nil; status, err = entries.Next() {
		statuses = append(statuses, status)
	}
	return statuses, true
}

// ConsumptionOf returns what reaped processes have used. The peak is the largest one's.
func ConsumptionOf(u proto.Usage) proto.Consumption {
	return proto.Consumption{CPU: u.UserCPU + u.SystemCPU, PeakMemory: proto.MiB((u.MaxRSSKiB + 1023) / 1024)}
}

// Failed is the last status of something that could not be launched.
func Failed(ref proto.StepRef, f *proto.LaunchFailure) link.Status {
	return link.Status{Ref: ref, Phase: link.Ended, Outcome: proto.Failed, Failure: f, Exit: proto.Exit{Code: f.Code}, At: proto.Now()}
}

// NodeFault describes a failure that another node might not have.
func NodeFault(op, path string, err error) *proto.LaunchFailure {
	f := JobFault(op, path, err)
	f.NodeFault = true
	return f
}

// JobFault describes a failure that the job would meet anywhere.
func JobFault(op, path string, err error) *proto.LaunchFailure {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &proto.LaunchFailure{Op: op, Path: path, Cause: err.Error(), Code: 1}
}
