package group

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/quic-go/quic-go"
	"golang.org/x/sync/singleflight"

	"gangway/proto/codec"
	"gangway/proto/rest"
	"gangway/proto/transport"
)

// Protocol is the TLS protocol name of a connection between controllers. The
// side that dials makes HTTP requests, one a stream, with bodies in CBOR.
const Protocol = "gangway-group"

// The routes that controllers serve each other.
const (
	statusRoute   = "/group/v1/status"
	joinRoute     = "/group/v1/join"
	reloadRoute   = "/group/v1/reload"
	messagesRoute = "/group/v1/messages"
	snapshotRoute = "/group/v1/snapshot"
)

// Handler serves another controller, whose certificate must have been verified.
func (g *Group) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+statusRoute, answer(func(context.Context, struct{}) (status, error) { return g.status(), nil }))
	mux.Handle("POST "+joinRoute, answer(g.admit))
	mux.Handle("POST "+reloadRoute, answer(func(context.Context, struct{}) ([]string, error) { return g.Reload() }))
	mux.Handle("POST "+messagesRoute, rest.Handler(g.serveMessages))
	mux.Handle("POST "+snapshotRoute, rest.Handler(g.serveSnapshot))
	return mux
}

func answer[In, Out any](f func(context.Context, In) (Out, error)) rest.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		in, err := rest.Read[In](r)
		if err != nil {
			return err
		}
		out, err := f(r.Context(), in)
		if err != nil {
			return err
		}
		return rest.Reply(w, r, out)
	}
}

func call[Out, In any](ctx context.Context, g *Group, address, route string, in In) (out Out, err error) {
	data, err := g.post(ctx, address, route, bytes.NewReader(codec.Marshal(in)))
	if err == nil {
		err = codec.Unmarshal(data, &out)
	}
	return out, err
}

func (g *Group) post(ctx context.Context, address, route string, body io.Reader) ([]byte, error) {
	answer, err := g.request(ctx, address, route, body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

func (g *Group) request(ctx context.Context, address, route string, body io.Reader) (io.ReadCloser, error) {
	to, err := g.Reach(ctx, address)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://gangway"+route, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", codec.MediaType)
	request.Header.Set("Accept", codec.MediaType)
	response, err := to.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	return response.Body, rest.ErrorOf(response)
}

// links are this controller's connections to others, made as they are needed.
type links struct {
	dial    func(context.Context, string) (*quic.Conn, error)
	dialing singleflight.Group

	mu     sync.Mutex
	open   map[string]link
	closed bool
}

type link struct {
	conn *quic.Conn
	http http.RoundTripper
}

// Reach returns the way to make requests of the controller at an address.
func (g *Group) Reach(ctx context.Context, address string) (http.RoundTripper, error) {
	if to := g.links.find(address); to != nil {
		return to, nil
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case result := <-g.links.dialing.DoChan(address, func() (any, error) { return g.links.connect(address) }):
		to, _ := result.Val.(http.RoundTripper)
		return to, result.Err
	}
}

func (l *links) find(address string) http.RoundTripper {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.open[address]; ok && known.conn.Context().Err() == nil {
		return known.http
	}
	return nil
}

func (l *links) connect(address string) (http.RoundTripper, error) {
	if to := l.find(address); to != nil {
		return to, nil
	}
	conn, err := l.dial(context.Background(), address) // several callers share it, and a handshake has its own limit
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		_ = conn.CloseWithError(0, "")
		return nil, net.ErrClosed
	}
	l.open[address] = link{conn, transport.RoundTripper(conn)}
	return l.open[address].http, nil
}

func (l *links) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, known := range l.open {
		_ = known.conn.CloseWithError(0, "the controller is stopping")
	}
}
