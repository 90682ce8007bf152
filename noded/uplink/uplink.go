// Package uplink is a node's end of its link: it joins the cluster, finds the
// controller that leads, and connects again after every break. What the node
// does with its orders is no concern of it, so the load generator runs it too.
package uplink

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/link"
	"gangway/proto/outbox"
	"gangway/proto/transport"
)

// Node is what speaks over the link.
type Node interface {
	// Connect begins a link to the controller at that address. It returns the
	// hello, and the reports that are to follow it until Disconnect.
	Connect(controller *net.UDPAddr) (link.Hello, *outbox.Outbox[link.Report], error)
	Disconnect()
	Obey(link.Order)
}

// Uplink keeps one node linked. Set its fields before Run.
type Uplink struct {
	Node   Node
	Member *Member
	// Controllers are the addresses that the node was given, between commas.
	Controllers string
	Endpoint    *quic.Transport
	// Handler answers the controller's requests.
	Handler http.Handler
	Log     *slog.Logger

	// greeted is the connection from before its hello is made, and welcomed from the answer on.
	greeted, welcomed atomic.Pointer[quic.Conn]
	// searched is set while the last search for a controller has failed.
	searched atomic.Bool
	// pace is the time between heartbeats.
	pace atomic.Int64
}

// Conn returns nil while the link is down.
func (u *Uplink) Conn() *quic.Conn { return u.welcomed.Load() }

// Redial has the node say hello again, on a new link.
func (u *Uplink) Redial() {
	if conn := u.greeted.Load(); conn != nil {
		transport.HangUp(conn)
	}
}

// refusal is an answer that asking again will not change.
type refusal struct{ error }

// Run connects whenever the node is not connected, until ctx ends or the
// controller refuses the node.
func (u *Uplink) Run(ctx context.Context) error {
	const firstPause, longestPause = 20 * time.Millisecond, time.Second
	pause, lastComplaint := firstPause, ""
	for {
		linked, err := u.link(ctx)
		if _, refused := errors.AsType[refusal](err); ctx.Err() != nil {
			return nil
		} else if refused {
			return fmt.Errorf("the controller at %s refused the node: %w", u.Controllers, err)
		}
		if linked {
			u.Log.Warn("lost the controller; no job is ended for that", "cause", err)
			pause, lastComplaint = firstPause, ""
		} else if err.Error() != lastComplaint {
			u.Log.Info("waiting for the controller", "address", u.Controllers, "cause", err)
			lastComplaint = err.Error()
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause/2 + rand.N(pause)): // so that a cluster's nodes do not all come at once
		}
		pause = min(2*pause, longestPause)
	}
}

// farewell is how long a node that is stopping waits for its last reports to be read.
const farewell = time.Second

// link runs one connection to its end, and reports whether it was welcomed.
func (u *Uplink) link(ctx context.Context) (linked bool, err error) {
	if err := u.join(ctx); err != nil {
		return false, err
	}
	conn, err := u.findLeader(ctx)
	if err != nil {
		return false, err
	}
	defer transport.HangUp(conn)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewell, func() { transport.HangUp(conn) }) })()
	u.pace.Store(int64(link.UsualPace))
	go u.heartbeat(conn)
	go u.watchLeader(conn)
	stream, err := conn.OpenStreamSync(ctx)
	if err != nil {
		return false, err
	}
	u.greeted.Store(conn)
	defer u.greeted.Store(nil)
	hello, reports, err := u.Node.Connect(conn.RemoteAddr().(*net.UDPAddr))
	if err != nil {
		return false, err
	}
	defer u.Node.Disconnect()
	hello.Version = link.Version
	if err := codec.Write(stream, hello); err != nil {
		return false, err
	}
	in := bufio.NewReader(stream)
	welcome, err := codec.NewReader[link.Welcome](in).Next()
	if err != nil || welcome.Refusal != nil {
		return false, cmp.Or(err, u.refused(welcome.Refusal))
	}

	u.Log.Info("connected to the controller", "address", conn.RemoteAddr(), "advertising", hello.Inventory.Addr)
	u.welcomed.Store(conn)
	defer u.welcomed.Store(nil)
	go transport.Serve(conn, u.Handler)
	go tell(ctx, conn, stream, reports)
	return true, u.obey(codec.NewReader[link.Order](in))
}

// tell sends reports until the link or ctx ends. It then closes its half of the
// stream, at whose end the controller hangs up.
func tell(ctx context.Context, conn *quic.Conn, stream *quic.Stream, reports *outbox.Outbox[link.Report]) {
	defer stream.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(conn.Context(), cancel)()
	_ = reports.DeliverAll(ctx, func(waiting []link.Report) error { // the reader reports the cause
		for i := range waiting {
			waiting[i].Sent = proto.Now()
		}
		return link.Write(stream, waiting...)
	})
}

// refused has a node that was deleted join again, if it has a token.
func (u *Uplink) refused(why *proto.Error) error {
	if why == nil {
		return nil
	}
	if why.Code == proto.Unavailable || why.Code == proto.Interrupted { // it stopped leading meanwhile
		return why
	}
	if why.Code == proto.Unauthenticated && u.Member.token != nil {
		u.Member.certificate.Store(nil)
		return why
	}
	return refusal{why}
}

func (u *Uplink) obey(orders codec.Reader[link.Order]) error {
	for {
		order, err := orders.Next()
		switch err = cmp.Or(err, order.Unpack()); {
		case err != nil:
			return err
		case order.Pace > 0:
			u.pace.Store(int64(order.Pace))
		case order.Certificate == nil:
			u.Node.Obey(order)
		default:
			if err := u.Member.adopt(order.Certificate); err != nil {
				u.Log.Error("cannot store the renewed certificate", "cause", err)
			}
		}
	}
}
