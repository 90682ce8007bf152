package ctld

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"golang.org/x/sync/errgroup"

	"gangway/ctld/config"
	"gangway/ctld/internal/group"
	"gangway/proto/account"
	"gangway/proto/identity"
	"gangway/proto/link"
	"gangway/proto/service"
	"gangway/proto/statedir"
	"gangway/proto/throttle"
	"gangway/proto/transport"
	"gangway/proto/unixsock"
)

// sockets are everything that the controller listens on.
type sockets struct {
	credentials *credentials
	// tcp and udp have the same port number. metrics may be nil.
	unix, tcp, metrics net.Listener
	udp                net.PacketConn
	// endpoint is QUIC on udp, which also dials the other controllers.
	endpoint *quic.Transport
}

func listen(c *config.Config, credentials *credentials) (_ *sockets, err error) {
	s := &sockets{credentials: credentials}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if s.tcp, err = net.Listen("tcp", transport.WithDefaultPort(c.Listen)); err == nil {
		s.udp, err = net.ListenPacket("udp", s.tcp.Addr().String())
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	if c.MetricsListen != "" {
		if s.metrics, err = net.Listen("tcp", c.MetricsListen); err != nil {
			return nil, fmt.Errorf("%w; choose another address with --metrics-listen", err)
		}
	}
	// The socket comes last: once it answers, everything does.
	if err = statedir.MakePassable(filepath.Dir(c.Socket)); err == nil {
		var unix *net.UnixListener
		if unix, err = unixsock.Listen(c.Socket, 0o666); err == nil {
			s.unix, s.endpoint = unix, &quic.Transport{Conn: s.udp, StatelessResetKey: &credentials.resetKey}
			return s, nil
		}
	}
	return nil, fmt.Errorf("%w; choose another path with --listen-socket", err)
}

func (s *sockets) close() {
	for _, socket := range []io.Closer{s.unix, s.tcp, s.metrics, s.udp} {
		if socket != nil {
			_ = socket.Close()
		}
	}
}

// address returns where others reach the controller, given the setting advertise.
func (s *sockets) address(advertise string) string {
	if _, _, err := net.SplitHostPort(advertise); err == nil {
		return advertise
	}
	bound := s.tcp.Addr().(*net.TCPAddr)
	host := strings.Trim(advertise, "[]")
	if host == "" && bound.IP.IsUnspecified() {
		host, _ = os.Hostname() // a controller that joins says so if it is of no use
	}
	return net.JoinHostPort(cmp.Or(host, bound.IP.String()), strconv.Itoa(bound.Port))
}

// dialController gives up a silent connection early, since QUIC would be slow
// to try it again after a partition.
func (s *sockets) dialController(ctx context.Context, address string) (*quic.Conn, error) {
	config := transport.QUICConfig()
	config.MaxIdleTimeout, config.KeepAlivePeriod = 4*time.Second, time.Second
	return transport.Dial(ctx, s.endpoint, address, s.credentials.amongControllers(), config)
}

// serve answers on every socket until ctx ends, and then lets the requests in
// progress finish, so that none outlives the store.
func (s *sockets) serve(ctx context.Context, d *daemon) error {
	servers, ctx := errgroup.WithContext(ctx)
	start := func(listener net.Listener, h *http.Server) {
		h.ReadHeaderTimeout, h.IdleTimeout = 30*time.Second, 5*time.Minute
		h.HTTP2 = &http.HTTP2Config{MaxReadFrameSize: 16 << 10} // each connection keeps a buffer for its largest
		h.BaseContext = func(net.Listener) context.Context { return ctx }
		h.ErrorLog = slog.NewLogLogger(d.Log.Handler(), slog.LevelDebug)
		throttle.NewDoor(d.Settings.MaxConnections).Guard(h)
		servers.Go(func() error { return transport.ServeUntil(ctx, h, listener) })
	}
	start(s.unix, &http.Server{Handler: d.front(fromSocket), ConnContext: account.WithPeer})
	start(transport.TLSOrLoopback(s.tcp, s.clientTLS("h2", "http/1.1")), &http.Server{Handler: d.front(fromNetwork)})
	if s.metrics != nil {
		start(s.metrics, &http.Server{Handler: service.Endpoints(d, http.HandlerFunc(d.serveMetrics), d.ready)})
	}
	servers.Go(func() error { return s.serveQUIC(ctx, d) })
	return servers.Wait()
}

func (s *sockets) clientTLS(protocols ...string) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: s.credentials.certificate, NextProtos: protocols}
}

// quicTLS shares one UDP port between nodes, other controllers and HTTP/3,
// which the TLS protocol name tells apart. The first two must show a certificate.
func (s *sockets) quicTLS() *tls.Config {
	forNodes, forControllers := identity.FromNodes(s.credentials.Fingerprint()), s.credentials.amongControllers()
	forNodes.GetCertificate, forNodes.NextProtos = s.credentials.certificate, []string{link.Protocol}
	forNodes.SessionTicketsDisabled = true // no node resumes a session
	config := s.clientTLS(http3.NextProtoH3)
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		switch {
		case slices.Contains(hello.SupportedProtos, link.Protocol):
			return forNodes, nil
		case slices.Contains(hello.SupportedProtos, group.Protocol):
			return forControllers, nil
		}
		return nil, nil
	}
	return config
}

func (s *sockets) serveQUIC(ctx context.Context, d *daemon) error {
	defer s.endpoint.Close()
	// Once they hear from it, all nodes connect, and again every few seconds until
	// it leads. That would slow the very restore that they wait for.
	if t, sameTerm := d.term.Watch(); t == nil && d.group.Alone() && len(d.Settings.Peers) == 0 {
		restoring, stop := within(ctx, sameTerm)
		<-restoring.Done()
		stop()
	}
	listener, err := s.endpoint.Listen(s.quicTLS(), transport.QUICConfig())
	if err != nil {
		return err
	}
	var connections sync.WaitGroup
	defer connections.Wait()
	h3, door, controllers := &http3.Server{Handler: d.front(fromNetwork)}, throttle.NewDoor(d.Settings.MaxConnections), d.forControllers()
	for {
		conn, err := listener.Accept(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		connections.Go(func() {
			defer context.AfterFunc(ctx, func() { _ = conn.CloseWithError(0, "the controller is stopping") })()
			switch conn.ConnectionState().TLS.NegotiatedProtocol {
			case link.Protocol:
				d.serveNode(conn)
			case group.Protocol:
				transport.Serve(conn, controllers)
			default:
				leave, err := door.Enter(throttle.SourceAt(conn.RemoteAddr()))
				if err != nil {
					_ = conn.CloseWithError(0, err.Error())
					return
				}
				defer leave()
				_ = h3.ServeQUICConn(conn) // how a client leaves is its own affair
			}
		})
	}
}
