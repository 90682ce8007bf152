// Package transport sets up QUIC for Gangway, and carries HTTP over the
// streams of a connection, in either direction.
package transport

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/quic-go/quic-go"
)

// DefaultPort is the controller's port, for both UDP and TCP.
const DefaultPort = 7817

// WithDefaultPort adds DefaultPort to an address that has none.
func WithDefaultPort(addr string) string {
	if _, _, err := net.SplitHostPort(addr); err == nil {
		return addr
	}
	return net.JoinHostPort(strings.Trim(addr, "[]"), strconv.Itoa(DefaultPort))
}

// IsHost reports whether s has the form of an IP address or a host's name.
func IsHost(s string) bool {
	_, err := netip.ParseAddr(s)
	return err == nil || s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	})
}

// IsAddress reports whether s has the form HOST, HOST:PORT or :PORT.
func IsAddress(s string) bool {
	host, port, _ := net.SplitHostPort(WithDefaultPort(s))
	number, err := strconv.ParseUint(port, 10, 16)
	return s != "" && err == nil && number > 0 && (host == "" || IsHost(host))
}

// QUICConfig returns the settings that both ends of every connection use.
func QUICConfig() *quic.Config {
	return &quic.Config{
		// The default is too large for a 1,280-byte MTU, which may drop it silently.
		// Nor may packets grow: QUIC would not shrink them again if the path narrowed,
		// and the small keep-alives would go on vouching for a link that carries no order.
		InitialPacketSize: 1200, DisablePathMTUDiscovery: true,

		HandshakeIdleTimeout: 3 * time.Second,
		MaxIdleTimeout:       15 * time.Second,
		KeepAlivePeriod:      3 * time.Second,
		EnableDatagrams:      true,
		// Each grun holds a stream for every node that it reads from.
		MaxIncomingStreams: 1 << 14,
		// A stream that nobody reads keeps its window out of the connection's. With
		// the defaults, two of them stop all else, a node's reports included.
		InitialStreamReceiveWindow: 128 << 10, MaxStreamReceiveWindow: 2 << 20,
		InitialConnectionReceiveWindow: 128 << 20, MaxConnectionReceiveWindow: 128 << 20,
	}
}

// Dial connects from an endpoint to a HOST:PORT.
func Dial(ctx context.Context, from *quic.Transport, address string, trust *tls.Config, config *quic.Config) (*quic.Conn, error) {
	addr, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, err
	}
	return from.Dial(ctx, addr, trust, config)
}

// HangUp closes a connection for no fault.
func HangUp(conn *quic.Conn) { _ = conn.CloseWithError(0, "") }

// QuietVariable stops quic-go from logging about small UDP buffers. It must
// not be passed on to jobs.
const QuietVariable = "QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING"

// Quiet sets QuietVariable. Gangway's traffic is light enough for the
// kernel's default buffers.
func Quiet() { _ = os.Setenv(QuietVariable, "true") }

// Heartbeat makes a restart of the peer show within a second, until conn
// closes. A restarted peer answers packets of the old connection with a
// stateless reset, but not ones as small as QUIC's own keep-alives.
func Heartbeat(conn *quic.Conn) {
	for Beat(conn, time.Second) {
	}
}

// Beat sends one heartbeat and waits. It reports whether conn is still open.
func Beat(conn *quic.Conn, wait time.Duration) bool {
	if conn.SendDatagram(make([]byte, 48)) != nil {
		return false
	}
	select {
	case <-conn.Context().Done():
		return false
	case <-time.After(wait):
		return true
	}
}
