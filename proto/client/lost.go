package client

import (
	"errors"
	"io/fs"
	"net"
	"os"

	"gangway/proto"
	"gangway/proto/identity"
)

// notSent marks a failure that came before any of the request left.
type notSent struct{ error }

func (e notSent) Unwrap() error { return e.error }

// lost turns a transport's error into one line, with a code that says whether
// the request may have been carried out.
func (c *Client) lost(err error) error {
	_, unsent := errors.AsType[notSent](err)
	cause := err
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err
	}
	if sys, ok := errors.AsType[*os.SyscallError](cause); ok {
		cause = sys.Err
	}
	switch {
	case errors.Is(err, identity.ErrWrongCluster):
		return proto.Errorf(proto.Unauthenticated, "cannot trust %s: %v; check the address and the token", c.where, identity.ErrWrongCluster)
	case errors.Is(err, fs.ErrNotExist) && !c.onNode:
		return proto.Errorf(proto.NotFound, "cannot reach the controller: %s does not exist; start a cluster with 'gangway up', or correct %s", c.where, SocketVariable)
	case errors.Is(err, fs.ErrPermission) && !c.onNode:
		return proto.Errorf(proto.Forbidden, "cannot reach the controller at %s: %v; ask its owner for access", c.where, cause)
	case unsent:
		return proto.Errorf(proto.Unavailable, "cannot reach the controller at %s: %v; check that it is running", c.where, cause)
	}
	return proto.Errorf(proto.Interrupted, "lost the controller at %s: %v; check that it is running", c.where, cause)
}
