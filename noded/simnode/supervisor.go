package simnode

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"gangway/noded/internal/attempts"
	"gangway/noded/internal/control"
	"gangway/proto"
	"gangway/proto/outbox"
)

// supervisor is a model of gstepd's loop.
type supervisor struct {
	node   *Node
	host   control.Host
	socket string
	// conns are served strictly in turn. greeted is true once the first has
	// had the statuses repeated.
	conns   []*conn
	greeted bool
	// attempt is nil while it is idle.
	attempt       *Attempt
	stopped, gone bool
}

func (s *supervisor) appendReady(ready []func()) []func() {
	switch {
	case s.stopped:
		return ready
	case len(s.conns) == 0:
	case !s.greeted:
		ready = append(ready, s.greet)
	case len(s.conns[0].requests) > 0:
		ready = append(ready, s.handle)
	case s.conns[0].closed:
		ready = append(ready, s.hangUp)
	}
	if s.attempt != nil {
		ready = s.attempt.appendReady(ready)
	}
	return ready
}

func (s *supervisor) greet() {
	if s.greeted = true; s.attempt != nil {
		s.attempt.repeat()
	}
}

func (s *supervisor) handle() {
	c := s.conns[0]
	r := c.requests[0]
	switch c.requests = c.requests[1:]; {
	case r.Setup != nil && s.attempt == nil:
		s.begin(*r.Order)
	case s.attempt == nil:
	case r.Order != nil && r.Order.Ref.Attempt == s.attempt.ID:
		s.attempt.obey(*r.Order)
	case r.Renewed != 0:
		s.attempt.renew(r.Renewed)
	case r.LeaveBy != 0:
		s.attempt.leaveAt = r.LeaveBy.Add(-s.node.Skew)
	}
}

func (s *supervisor) hangUp() {
	s.conns, s.greeted = s.conns[1:], false
	s.exitIfIdle()
}

func (s *supervisor) exitIfIdle() {
	if s.attempt == nil && !s.greeted {
		s.exit()
	}
}

func (s *supervisor) exit() {
	s.gone = true
	s.node.supervisors = slices.DeleteFunc(s.node.supervisors, func(other *supervisor) bool { return other == s })
}

func (s *supervisor) tell(news control.News) {
	if s.greeted {
		s.conns[0].news = append(s.conns[0].news, news)
	}
}

// KillSupervisor is kill -9 of one, if there is one. Its processes run on, and
// the last of its news may not have left it.
func (n *Node) KillSupervisor(choose Choice) {
	if len(n.supervisors) == 0 {
		return
	}
	s := n.supervisors[choose(len(n.supervisors))]
	n.world.Trace("%s: supervisor %s is killed", n.Name, s.socket)
	if s.attempt != nil && !s.stopped {
		s.attempt.keepLease()
	}
	for _, c := range s.conns {
		c.news = c.news[:choose(len(c.news)+1)]
	}
	s.exit()
}

// StopSupervisor is SIGSTOP of one, if there is one. Its processes run on.
func (n *Node) StopSupervisor(choose Choice) {
	if len(n.supervisors) > 0 {
		s := n.supervisors[choose(len(n.supervisors))]
		n.world.Trace("%s: supervisor %s is stopped", n.Name, s.socket)
		if s.attempt != nil {
			s.attempt.keepLease()
		}
		s.stopped = true
	}
}

// ContinueSupervisors is SIGCONT of all.
func (n *Node) ContinueSupervisors() {
	for _, s := range n.supervisors {
		s.stopped = false
	}
}

// conn is the simulated attempts.Supervisor.
type conn struct {
	*daemon
	to       *supervisor
	requests []control.Request
	news     []control.News
	closed   bool
	// relayed is passed on until relaying ends.
	relayed  *outbox.Outbox[control.Request]
	relaying context.Context
}

func (d *daemon) dial(s *supervisor) *conn {
	c := &conn{daemon: d, to: s}
	s.conns, d.conns = append(s.conns, c), append(d.conns, c)
	return c
}

func (d *daemon) relay() {
	for _, c := range d.conns {
		if c.relayed == nil {
			continue
		}
		if c.requests = append(c.requests, c.relayed.Take()...); c.relaying.Err() != nil {
			c.relayed = nil
		}
	}
}

func (c *conn) Address() (socket string, pid int) { return c.to.socket, 0 }

func (c *conn) Send(r control.Request) {
	c.call(send, c.to.socket)
	c.requests = append(c.requests, r)
}

func (c *conn) Relay(ctx context.Context, requests *outbox.Outbox[control.Request]) {
	c.relaying, c.relayed = ctx, requests
}

func (c *conn) Next(patience time.Duration) (news control.News, connected bool) {
	late := c.after(patience)
	c.await(hear, func() bool { return len(c.news) > 0 || c.to.gone || patience > 0 && late() })
	if len(c.news) == 0 {
		return news, !c.to.gone
	}
	news, c.news = c.news[0], c.news[1:]
	return news, true
}

func (c *conn) Close() {
	c.closed = true
	c.conns = slices.DeleteFunc(c.conns, func(other *conn) bool { return other == c })
}

func (c *conn) Kill() {
	c.world.Trace("%s: gnoded: kills supervisor %s", c.Name, c.to.socket)
	if a := c.to.attempt; a != nil {
		a.wipeOut()
	}
	c.to.exit()
}

// pool is the simulated attempts.Supervisors.
type pool struct{ *daemon }

func (p pool) Take() (attempts.Supervisor, *proto.LaunchFailure) {
	if !p.call(take, len(p.idle)) {
		return nil, control.NodeFault("start", "gstepd", errors.New("there is no memory"))
	}
	for len(p.idle) > 0 {
		c := p.idle[len(p.idle)-1]
		if p.idle = p.idle[:len(p.idle)-1]; !c.to.gone {
			return c, nil
		}
		c.Close()
	}
	p.spawned++
	s := &supervisor{node: p.Node, host: p.table.Host, socket: "s" + strconv.Itoa(p.spawned), greeted: true}
	p.supervisors = append(p.supervisors, s)
	return p.dial(s), nil
}

func (p pool) Put(s attempts.Supervisor) { p.idle = append(p.idle, s.(*conn)) }

func (p pool) Attach(_ context.Context, socket string) attempts.Supervisor {
	p.call(attach, socket)
	for _, s := range p.supervisors {
		if s.socket == socket {
			return p.dial(s)
		}
	}
	return nil
}
