package group

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	protobuf "google.golang.org/protobuf/proto"

	"gangway/proto"
	"gangway/proto/codec"
)

// envelope is a frame with some of Raft's messages.
type envelope struct {
	Group uint64 `cbor:"1,keyasint"`
	From  uint64 `cbor:"2,keyasint"`
	To    uint64 `cbor:"3,keyasint"`
	// Address is the sender's, which a member that lags may not know.
	Address  string   `cbor:"4,keyasint"`
	Messages [][]byte `cbor:"5,keyasint"`
}

// maxEnvelope is well above what Raft lets be in flight, with the largest record.
const maxEnvelope = 256 << 20

func (r *replica) seal(messages ...*raftpb.Message) (*bytes.Buffer, error) {
	e := envelope{Group: r.seat.Group, From: r.id, To: messages[0].GetTo(), Address: r.Address}
	for _, m := range messages {
		data, err := protobuf.Marshal(m)
		if err != nil {
			return nil, err
		}
		e.Messages = append(e.Messages, data)
	}
	frame := new(bytes.Buffer)
	return frame, codec.Write(frame, e)
}

// courier carries the messages for one member.
type courier struct {
	to      uint64
	address string
	queue   chan *raftpb.Message
	ctx     context.Context
	dismiss context.CancelFunc
}

// send never waits. Raft makes up for a message that is dropped.
func (r *replica) send(m *raftpb.Message) {
	c := r.couriers[m.GetTo()]
	if c == nil {
		c = &courier{to: m.GetTo(), address: r.addressOf(m.GetTo()), queue: make(chan *raftpb.Message, 1024)}
		c.ctx, c.dismiss = context.WithCancel(r.running)
		r.couriers[c.to] = c
		r.tasks.Go(func() { r.carry(c) })
	}
	if m.GetType() == raftpb.MsgSnap {
		r.tasks.Go(func() { r.sendSnapshot(c, m) })
		return
	}
	offer(c.queue, m)
}

func (r *replica) addressOf(id uint64) string {
	if m, ok := r.roster().byID(id); ok {
		return m.Address
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heard[id].address
}

// dismissCouriers lets go of those who are not members, or not yet.
func (r *replica) dismissCouriers() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, c := range r.couriers {
		if _, ok := r.roster().byID(id); !ok && !r.inTouch(id) {
			c.dismiss()
			delete(r.couriers, id)
		}
	}
}

// carry keeps a request open to the member whenever it has messages for it.
func (r *replica) carry(c *courier) {
	for lost, reached := false, time.Now(); ; {
		first, err := r.collect(c.ctx, c)
		if err != nil {
			return
		}
		accepted := false
		err = r.stream(c, first, func() {
			if lost {
				r.Log.Info("reached a controller", "address", c.address)
			}
			lost, accepted = false, true
		})
		if accepted {
			reached = time.Now()
		}
		if c.ctx.Err() != nil {
			return
		} else if proto.CodeOf(err) == proto.Forbidden {
			r.stop(r.removed())
			return
		}
		// A newcomer refuses the first messages, until it has stored its seat.
		if r.do(func() { r.node.ReportUnreachable(c.to) }); !lost && time.Since(reached) > time.Second {
			lost = true
			r.Log.Warn("cannot reach a controller", "address", c.address, "cause", err)
		}
	}
}

// collect waits for a message, and seals it with all others that wait.
func (r *replica) collect(ctx context.Context, c *courier) (*bytes.Buffer, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case m := <-c.queue:
		return r.seal(drain([]*raftpb.Message{m}, c.queue)...)
	}
}

// drain appends what waits in a queue. It cannot go by the length, since the
// body of a request that has failed may still be taking from there too.
func drain[T any](taken []T, queue <-chan T) []T {
	for {
		select {
		case item := <-queue:
			taken = append(taken, item)
		default:
			return taken
		}
	}
}

// stream sends envelopes as the body of one request, so that none waits for an
// answer to the one before. The member answers the first, and ends its answer
// if it cannot take a later one: the next request then learns why.
func (r *replica) stream(c *courier, first *bytes.Buffer, onAccept func()) error {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	answered := make(chan struct{})
	answer, err := r.request(ctx, c.address, messagesRoute, &chain{first, func() (*bytes.Buffer, error) {
		select {
		case <-answered:
			return r.collect(ctx, c)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lease): // net/http reports no failure while it waits for this body
			return nil, errors.New("it does not answer")
		}
	}})
	if err != nil {
		return err
	}
	defer answer.Close()
	close(answered)
	onAccept()
	_, err = io.Copy(io.Discard, answer)
	return err
}

// chain reads one buffer after another.
type chain struct {
	current *bytes.Buffer
	next    func() (*bytes.Buffer, error)
}

func (c *chain) Read(p []byte) (n int, err error) {
	if c.current.Len() == 0 {
		if c.current, err = c.next(); err != nil {
			c.current = new(bytes.Buffer)
			return 0, err
		}
	}
	return c.current.Read(p)
}

// serveMessages is the other end of stream.
func (g *Group) serveMessages(w http.ResponseWriter, request *http.Request) error {
	response, body := http.NewResponseController(w), bufio.NewReader(request.Body)
	if err := response.EnableFullDuplex(); err != nil {
		return err
	}
	r, messages, err := g.unseal(body)
	if err != nil {
		return err
	}
	for err = response.Flush(); err == nil; r, messages, err = g.unseal(body) {
		r.receiveMessages(messages)
	}
	return nil
}

func (g *Group) serveSnapshot(_ http.ResponseWriter, request *http.Request) error {
	body := bufio.NewReader(request.Body)
	r, messages, err := g.unseal(body)
	if err != nil {
		return err
	}
	return r.receiveSnapshot(messages, body)
}

// unseal reads an envelope, and returns its messages with the replica that they are for.
func (g *Group) unseal(body *bufio.Reader) (*replica, []*raftpb.Message, error) {
	e, err := codec.NewReader[envelope](body).WithLimit(maxEnvelope).Next()
	if err != nil {
		return nil, nil, err
	}
	messages := make([]*raftpb.Message, len(e.Messages))
	for i, data := range e.Messages {
		messages[i] = new(raftpb.Message)
		if err := protobuf.Unmarshal(data, messages[i]); err != nil {
			return nil, nil, err
		}
	}
	// Only a leader sends these, so members that were left behind without a majority stop nobody.
	if g.Alone() && slices.ContainsFunc(messages, isHeartbeat) {
		offer(g.rival, e.Address)
	}
	r := g.replica.Load()
	switch {
	case r == nil || e.Group != r.seat.Group:
		return nil, nil, proto.Errorf(proto.NotFound, "the controller there is not in this group")
	case slices.Contains(r.roster().Removed, e.From):
		return nil, nil, proto.Errorf(proto.Forbidden, "the sender was removed from the group")
	case e.To != r.id:
		return nil, nil, proto.Errorf(proto.NotFound, "the controller there has been replaced")
	}
	r.do(func() { r.heard[e.From] = contact{e.Address, time.Now()} })
	return r, messages, nil
}

func (r *replica) receiveMessages(messages []*raftpb.Message) {
	for _, m := range messages {
		r.do(func() {
			if !r.needless(m) {
				_ = r.node.Step(m) // it refuses only what a former member sent
			}
		})
	}
}

// maxUnanswered is the heartbeats of some seconds.
const maxUnanswered = 100

// needless keeps the answers to heartbeats from piling up in the node while
// loop waits for the disk. That of a new leader is news, since requests are
// forwarded there. The lock must be held.
func (r *replica) needless(m *raftpb.Message) bool {
	if !isHeartbeat(m) || m.GetFrom() != r.leader || m.GetTerm() != r.seen {
		return false
	}
	r.unanswered++
	return r.unanswered > maxUnanswered
}

func isHeartbeat(m *raftpb.Message) bool { return m.GetType() == raftpb.MsgHeartbeat }
