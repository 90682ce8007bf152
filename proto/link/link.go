// Package link is the protocol between the controller and a node.
//
// A node dials, opens one stream and sends a Hello; the controller answers
// with a Welcome. From then on the controller sends Orders and the node sends
// Reports. An Order says what should be and a Report says what is, so either
// is safe to repeat, and after a break both sides just say it all again.
//
// Every other stream carries one HTTP request: the node's, to the API on
// behalf of a local user, or the controller's, for a job's output.
package link

import (
	"net"

	"gangway/proto"
	"gangway/proto/identity"
)

// Version rises with each change to this protocol that an older peer could
// not ignore.
const Version = 1

// The TLS protocol names of a node's link to the controller, and to a peer.
const (
	Protocol     = "gangway-node"
	PeerProtocol = "gangway-peer"
)

// UserHeader carries, as "UID:GID:NAME", the user that a node speaks for.
// It means nothing on any other transport.
const UserHeader = "Gangway-User"

// IsLoopback reports whether an advertised address is of no use to other hosts.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// JoinRequest asks for a node certificate, in exchange for a join token.
type JoinRequest struct {
	Name proto.NodeName `cbor:"1,keyasint" json:"name"`
	// CSR is a certificate request in DER, which proves that the node has its key.
	CSR []byte `cbor:"2,keyasint" json:"csr"`
}

// Hello opens a link.
type Hello struct {
	Version   int             `cbor:"1,keyasint"`
	Inventory proto.Inventory `cbor:"2,keyasint"`
	// Incarnation changes whenever the node may have forgotten an attempt: at
	// a reboot, or with a new spool. While it is the same, an attempt that the
	// node does not report has never reached it.
	Incarnation string `cbor:"3,keyasint"`
	// Held lists the attempts that the node has. Their statuses follow.
	Held   []proto.AttemptID `cbor:"4,keyasint,omitempty"`
	Health proto.Health      `cbor:"5,keyasint,omitzero"`
}

// Welcome answers a Hello.
type Welcome struct {
	Refusal *proto.Error `cbor:"1,keyasint,omitempty"`
}

// Phase is how far an attempt or a step has come on one node. It only rises.
type Phase uint8

// The phases.
const (
	Unheard  Phase = iota
	Prepared       // everything is checked and open, and nothing runs
	Running
	Stopping
	Ended     // every process is gone
	Forgotten // only ever ordered: the controller has stored the end
)

// Order tells a node what should become of an attempt or, unless Ref.Step is
// proto.BatchStep, of one of its steps.
type Order struct {
	Ref  proto.StepRef `cbor:"1,keyasint"`
	Want Phase         `cbor:"2,keyasint,omitempty"`
	// Job or Step is set until the node has reported on it.
	Job  *Assignment     `cbor:"3,keyasint,omitempty"`
	Step *StepAssignment `cbor:"4,keyasint,omitempty"`
	// Packed takes their place on the wire, for a large gang.
	Packed Packed `cbor:"16,keyasint,omitempty"`
	// Master is set once the first node has leased it. The others are Prepared
	// only when they have reached it.
	Master proto.Endpoint `cbor:"5,keyasint,omitzero"`
	// Remaining is what is left of the time limit. It is a length rather than
	// an instant so that the hosts' clocks need not agree.
	Remaining proto.Duration `cbor:"6,keyasint,omitempty"`
	Suspended bool           `cbor:"7,keyasint,omitempty"`
	// Notice says why it must stop, for the job's output. Before Want is
	// Stopping it is a warning, which comes with the job's chosen signal, its
	// Cause, and the time Left until TERM.
	Notice string         `cbor:"8,keyasint,omitempty"`
	Cause  proto.Cause    `cbor:"12,keyasint,omitempty"`
	Left   proto.Duration `cbor:"13,keyasint,omitempty"`
	// Inspect asks for a Progress with the state of each rank.
	Inspect bool `cbor:"14,keyasint,omitempty"`

	// An order with a Signal, a Remark for the job's output, or a Certificate
	// carries nothing else but Ref and Target. It is sent once.
	Remark      string             `cbor:"15,keyasint,omitempty"`
	Signal      proto.Signal       `cbor:"9,keyasint,omitempty"`
	Target      proto.SignalTarget `cbor:"10,keyasint,omitempty"`
	Certificate identity.Chain     `cbor:"11,keyasint,omitempty"`

	// Pace, in an order with nothing else, is the time between heartbeats on this link.
	Pace proto.Duration `cbor:"17,keyasint,omitempty"`

	// Stale says that the attempt was given up, so another may take its place.
	Stale bool `cbor:"30,keyasint,omitempty"`
	// Renewed repeats a Report's Renew, in an order with nothing else. It renews
	// the lease of every attempt that no order before it has called Stale.
	Renewed Uptime `cbor:"31,keyasint,omitempty"`
}

// UsualPace holds until an order gives another.
const UsualPace = proto.Second

// Uptime is a time on a node, counted from its boot.
type Uptime proto.Duration

// Assignment is all that a node needs to hold its share of an attempt.
type Assignment struct {
	// Job's current attempt is the one assigned.
	Job      proto.Job      `cbor:"1,keyasint"`
	Settings proto.Settings `cbor:"2,keyasint"`
	// Peers has the peer address of each share's node.
	Peers []string `cbor:"3,keyasint,omitempty"`
	// Script and Env go only to the first node.
	Script string   `cbor:"4,keyasint,omitempty"`
	Env    []string `cbor:"5,keyasint,omitempty"`
	// Lease, if set, is how long after the last renewal was asked for the
	// controller may take it that the attempt no longer runs here.
	Lease proto.Duration `cbor:"30,keyasint,omitempty"`
}

// StepAssignment is all that a node needs to run its tasks of a step.
type StepAssignment struct {
	Step    proto.Step    `cbor:"1,keyasint"`
	Program proto.Program `cbor:"2,keyasint"`
}
