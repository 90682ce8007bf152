package uplink

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"gangway/proto"
	"gangway/proto/client"
	"gangway/proto/identity"
	"gangway/proto/link"
	"gangway/proto/transport"
)

// join exchanges the token for a certificate, unless the node has a good one.
func (u *Uplink) join(ctx context.Context) error {
	m := u.Member
	if certificate := m.certificate.Load(); certificate != nil && time.Now().Before(certificate.Leaf.NotAfter) {
		return nil
	} else if m.token == nil {
		return refusal{errors.New("its certificate has expired; start it with --join TOKEN")}
	}
	csr, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, m.key)
	if err != nil {
		return err
	}
	config := identity.ToController(m.CA)
	config.NextProtos = []string{http3.NextProtoH3}
	conn, err := u.reachAny(ctx, config, func(context.Context, string, *quic.Conn) error { return nil })
	if errors.Is(err, identity.ErrWrongCluster) {
		return refusal{fmt.Errorf("%w; check the address and the token", identity.ErrWrongCluster)}
	} else if err != nil {
		return err
	}
	defer transport.HangUp(conn)
	api := client.New(secure{new(http3.Transport).NewClientConn(conn)}, conn.RemoteAddr().String()).WithPatience(0)
	chain, err := api.Join(ctx, *m.token, link.JoinRequest{Name: m.Name, CSR: csr})
	if code := proto.CodeOf(err); code == proto.Unauthenticated || code == proto.Forbidden || code == proto.Invalid {
		return refusal{err}
	} else if err != nil {
		return err
	}
	return m.adopt(chain)
}

// secure labels requests as HTTP/3 requires.
type secure struct{ http.RoundTripper }

func (s secure) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme = "https"
	return s.RoundTripper.RoundTrip(r)
}
