package client

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"gangway/proto/unixsock"
)

// Local returns a client for the Unix socket of a controller or a node.
func Local(path string) *Client {
	s := &socket{path: path}
	s.pool = http.Transport{
		DisableCompression:  true,
		MaxIdleConnsPerHost: 64,
		// Idle connections count against their user, and a new one costs next to nothing.
		IdleConnTimeout: time.Second,
		DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return s.dial(ctx) },
	}
	return New(s, path)
}

// socket carries the first small body, which is all that gsub sends, without
// waking the three goroutines that the pool would.
type socket struct {
	path string
	used atomic.Bool
	pool http.Transport
}

func (s *socket) dial(ctx context.Context) (net.Conn, error) {
	conn, err := unixsock.Dial(ctx, s.path)
	if err != nil {
		return nil, notSent{err}
	}
	return conn, nil
}

// fitsAtOnce is a body that can be written whole even if the server answers without reading it.
const fitsAtOnce = 64 << 10

func (s *socket) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.ContentLength <= 0 || req.ContentLength > fitsAtOnce || s.used.Swap(true) {
		return s.pool.RoundTrip(req)
	}
	ctx := req.Context()
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	body := &lastAnswer{conn: conn, unwatch: context.AfterFunc(ctx, func() { conn.Close() })}
	_ = req.Write(conn) // a server that has hung up may have said why
	response, err := http.ReadResponse(bufio.NewReader(conn), req)
	if err != nil {
		body.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	body.Reader, response.Body = response.Body, body
	return response, nil
}

// lastAnswer is a body that takes its connection with it.
type lastAnswer struct {
	io.Reader
	conn    net.Conn
	unwatch func() bool
}

func (a *lastAnswer) Close() error {
	a.unwatch()
	return a.conn.Close()
}
