// Package links is the controller's end of the node links: it turns what nodes
// say into commands, and delivers the orders of each commit.
package links

import (
	"bufio"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"gangway/ctld/internal/engine"
	"gangway/ctld/internal/state"
	"gangway/ctld/internal/store"
	"gangway/ctld/internal/telemetry"
	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/identity"
	"gangway/proto/link"
	"gangway/proto/outbox"
	"gangway/proto/transport"
)

// Links holds the connection of each node that has one.
type Links struct {
	engine    *engine.Engine
	blobs     blobs
	authority *identity.Authority
	board     *telemetry.Board
	log       *slog.Logger

	mu    sync.Mutex
	nodes map[proto.NodeName]*node
	pace  proto.Duration
}

type node struct {
	name   proto.NodeName
	conn   *quic.Conn
	http   http.RoundTripper
	orders *outbox.Outbox[order]
	// gone is closed once the machine knows that the link has ended.
	gone chan struct{}
}

// New returns a set of no links.
func New(e *engine.Engine, s *store.Store, authority *identity.Authority, board *telemetry.Board, log *slog.Logger) *Links {
	return &Links{engine: e, blobs: s.Blob, authority: authority, board: board, log: log, nodes: map[proto.NodeName]*node{}, pace: link.UsualPace}
}

// Deliver is the engine's observer.
func (l *Links) Deliver(c engine.Commit) {
	for _, a := range c.Alerts {
		l.log.Warn("node needs attention", "node", a.Node, "cause", a.Text)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.adjustPace(c.View.NodeCount())
	gangs := newPacker(l.blobs)
	for _, o := range c.Orders {
		if n := l.nodes[o.Node]; n != nil {
			n.send(gangs.prepare(o))
		}
	}
	for name, record := range c.Nodes {
		if n := l.nodes[name]; n != nil && record == nil {
			go n.close("the node was deleted")
		} else if n != nil && record.Revoked {
			go n.close("the node's certificate was revoked")
		}
	}
}

// Reach returns the way to make HTTP requests of a node, or nil.
func (l *Links) Reach(name proto.NodeName) http.RoundTripper {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := l.nodes[name]; n != nil {
		return n.http
	}
	return nil
}

// Serve runs the link on a connection whose certificate has been verified,
// until it breaks. The node's requests go to the handler that api returns.
func (l *Links) Serve(conn *quic.Conn, api func(proto.NodeName) http.Handler) {
	name, key := identity.NodeOf(conn.ConnectionState().TLS)
	n := &node{name: name, conn: conn, http: transport.RoundTripper(conn), orders: outbox.New[order](), gone: make(chan struct{})}
	defer n.close("")
	greeting := time.AfterFunc(30*time.Second, func() { n.close("no hello") })
	control, err := conn.AcceptStream(conn.Context())
	if err != nil {
		return
	}
	in := bufio.NewReader(control)
	hello, err := codec.NewReader[link.Hello](in).Next()
	if greeting.Stop(); err != nil {
		return
	}

	if err = l.admit(n, key, hello); err != nil {
		l.log.Warn("node refused", "node", name, "from", conn.RemoteAddr(), "cause", err)
		if codec.Write(control, link.Welcome{Refusal: proto.AsError(err)}) == nil {
			greeting.Reset(5 * time.Second) // for the node to read it and hang up
			<-conn.Context().Done()
		}
		return
	}
	defer l.retire(n)
	l.log.Info("node connected", "node", name, "from", conn.RemoteAddr(), "cpus", hello.Inventory.CPUs, "devices", len(hello.Inventory.Devices))
	handler := sync.OnceValue(func() http.Handler { return api(name) }) // most nodes of a large cluster seldom ask
	go transport.Serve(conn, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) }))
	l.renew(n, conn.ConnectionState().TLS.PeerCertificates[0])
	go func() { n.close(l.sendOrders(n, control).Error()) }()
	l.log.Info("node disconnected", "node", name, "cause", l.readReports(n, codec.NewReader[link.Report](in)))
}

// admit makes n the node's one link, and tells the machine.
func (l *Links) admit(n *node, key identity.Fingerprint, hello link.Hello) error {
	if hello.Version != link.Version {
		return proto.Errorf(proto.Invalid, "gnoded %s speaks version %d of the node protocol, and gctld %s speaks %d; upgrade the older one",
			hello.Inventory.Version, hello.Version, proto.Version, link.Version)
	}
	// Checked first, so that a former holder of the name cannot cut off the present one.
	if err := l.engine.View().CheckMember(n.name, key); err != nil {
		return err
	}
	for old := l.register(n); old != nil; old = l.register(n) {
		old.close("the node connected again")
		<-old.gone
	}
	_, err := l.engine.Do(state.Connect{Name: n.name, Key: key, Hello: hello})
	if err != nil {
		l.retire(n)
	}
	return err
}

// register adds n, or returns the link that is in its way.
func (l *Links) register(n *node) *node {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.nodes[n.name]; old != nil {
		return old
	}
	if l.nodes[n.name] = n; l.pace != link.UsualPace {
		n.orders.Put(paceOrder(l.pace))
	}
	return nil
}

// retire tells the machine before it makes room, so that no order meant for
// one link can reach the next.
func (l *Links) retire(n *node) {
	_, _ = l.engine.Do(state.Disconnect{Name: n.name}) // fails only when shutting down
	l.mu.Lock()
	delete(l.nodes, n.name)
	l.mu.Unlock()
	close(n.gone)
}

func (l *Links) readReports(n *node, reports codec.Reader[link.Report]) error {
	for {
		report, err := reports.Next()
		if err != nil {
			return err
		}
		l.take(n.name, report)
	}
}

// take passes a report on. The machine gets a node's reports in their order.
func (l *Links) take(name proto.NodeName, r link.Report) {
	state.Hear(name, r, proto.Now(), l.engine.Post)
	if r.Readings != nil {
		l.board.Take(name, *r.Readings)
	}
}

func (n *node) close(why string) { _ = n.conn.CloseWithError(0, why) }
