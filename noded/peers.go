package noded

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"gangway/proto"
	"gangway/proto/identity"
	"gangway/proto/link"
	"gangway/proto/transport"
)

// Nodes read each other's task output directly where they can, which spares
// the controller the traffic and works while it is away.

const (
	// peerDialTimeout is all that a firewall between nodes costs a step.
	peerDialTimeout = 500 * time.Millisecond
	// peerMemory is how long an unused connection, or a failure, is kept.
	peerMemory = time.Minute
)

type peers struct {
	mu    sync.Mutex
	known map[peerKey]*peer
}

type peerKey struct {
	name proto.NodeName
	addr string
}

type peer struct {
	// connect returns nil if the node could not be reached.
	connect func() *quic.Conn
	users   int
	expiry  *time.Timer
}

// reachPeer returns a way to another node, or nil, and a function to call when
// done with it. A recent failure stands unless insist is set.
func (d *daemon) reachPeer(name proto.NodeName, addr string, insist bool) (http.RoundTripper, func()) {
	key := peerKey{name, addr}
	p := d.peers.use(key, func() *quic.Conn {
		ctx, cancel := context.WithTimeout(context.Background(), peerDialTimeout)
		defer cancel()
		conn, err := transport.Dial(ctx, d.endpoint, addr, d.member.Present(identity.ToNode(d.member.CA, name), link.PeerProtocol), transport.QUICConfig())
		if err != nil {
			d.log.Info("cannot reach a node directly; its output goes through the controller", "node", name, "address", addr, "cause", err)
			return nil
		}
		go transport.Heartbeat(conn)
		return conn
	})
	done := func() { d.peers.release(key, p) }
	conn := p.connect()
	if conn != nil && conn.Context().Err() == nil {
		return transport.RoundTripper(conn), done
	}
	if conn != nil || insist {
		d.peers.forget(key, p) // so that the next request dials again
	}
	return nil, done
}

func (ps *peers) use(key peerKey, dial func() *quic.Conn) *peer {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.known == nil {
		ps.known = map[peerKey]*peer{}
	}
	if ps.known[key] == nil {
		ps.known[key] = &peer{connect: sync.OnceValue(dial)}
	}
	ps.known[key].users++
	return ps.known[key]
}

func (ps *peers) release(key peerKey, p *peer) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p.users--; p.expiry != nil {
		p.expiry.Reset(peerMemory)
		return
	}
	p.expiry = time.AfterFunc(peerMemory, func() {
		ps.mu.Lock()
		unused := p.users == 0
		ps.mu.Unlock()
		if !unused {
			return
		}
		if ps.forget(key, p); p.connect() != nil {
			transport.HangUp(p.connect())
		}
	})
}

func (ps *peers) forget(key peerKey, p *peer) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.known[key] == p {
		delete(ps.known, key)
	}
}

func (d *daemon) servePeers(ctx context.Context) error {
	listener, err := d.endpoint.Listen(d.member.Present(identity.FromNodes(d.member.CA), link.PeerProtocol), transport.QUICConfig())
	if err != nil {
		return err
	}
	for {
		conn, err := listener.Accept(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			defer context.AfterFunc(ctx, func() { transport.HangUp(conn) })()
			name, _ := identity.NodeOf(conn.ConnectionState().TLS)
			transport.Serve(conn, d.forPeer(name))
		}()
	}
}
