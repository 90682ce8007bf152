package transport

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/quic-go/quic-go"
)

// Serve answers HTTP/1.1 on each stream that the peer opens, until conn
// closes. HTTP/3 would not do: there, only the side that dialled may ask.
func Serve(conn *quic.Conn, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)        // or each would set up HTTP/2
	_ = server.Serve(streamListener{conn}) // ends with conn, whose owner reports why
}

// RoundTripper makes requests to a peer that calls Serve. Each request has a
// stream of its own, since opening one costs nothing.
func RoundTripper(conn *quic.Conn) http.RoundTripper {
	return &http.Transport{
		DisableKeepAlives:  true,
		DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			stream, err := conn.OpenStreamSync(ctx)
			if err != nil {
				return nil, err
			}
			return streamConn{stream, conn}, nil
		},
	}
}

type streamListener struct{ conn *quic.Conn }

func (l streamListener) Accept() (net.Conn, error) {
	stream, err := l.conn.AcceptStream(context.Background())
	if err != nil {
		// Some of quic-go's final errors call themselves temporary, and
		// http.Server would try again for ever.
		return nil, net.ErrClosed
	}
	return streamConn{stream, l.conn}, nil
}

func (l streamListener) Addr() net.Addr { return l.conn.LocalAddr() }
func (streamListener) Close() error     { return nil }

type streamConn struct {
	*quic.Stream
	conn *quic.Conn
}

func (c streamConn) LocalAddr() net.Addr  { return c.conn.LocalAddr() }
func (c streamConn) RemoteAddr() net.Addr { return c.conn.RemoteAddr() }

// Close ends both directions, where a stream's own Close ends only sending.
func (c streamConn) Close() error {
	c.CancelRead(0)
	return c.Stream.Close()
}
