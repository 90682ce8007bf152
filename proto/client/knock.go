package client

import (
	"context"
	"crypto/tls"
	"net/http"
	"time"

	"github.com/quic-go/quic-go/http3"

	"gangway/proto/transport"
)

// Network is one of the two ways to a controller's port.
type Network string

// The networks. Nodes need UDP; commands take either.
const (
	UDP Network = "UDP"
	TCP Network = "TCP"
)

// Knock asks the controller at addr whether it is there, over one network
// alone, and returns its clock, cut to the second. It sends no credential, and
// so needs none, and does not check whose controller answers.
func Knock(ctx context.Context, network Network, addr string) (time.Time, error) {
	anyone := &tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true}
	w := &way{addr: addr, transport: &http.Transport{TLSClientConfig: anyone, DisableKeepAlives: true}}
	if network == UDP {
		transport.Quiet()
		quic := &http3.Transport{TLSClientConfig: anyone, QUICConfig: transport.QUICConfig()}
		defer quic.Close()
		w.transport = quic
	}
	header, err := w.probe(ctx, "/healthz")
	if err != nil {
		return time.Time{}, err
	}
	clock, _ := http.ParseTime(header.Get("Date")) // zero if it does not say
	return clock, nil
}
