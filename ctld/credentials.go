package ctld

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"gangway/ctld/internal/group"
	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/client"
	"gangway/proto/identity"
	"gangway/proto/statedir"
	"gangway/proto/transport"
)

// Files that the controller leaves in its state folder for operators.
const (
	joinTokenFile = "join-token"
	caFile        = "ca.crt"
)

// credentials is what the controller proves itself with.
type credentials struct {
	*identity.Authority
	keys  identity.Keys
	hosts []string
	// resetKey lets nodes tell at once that the controller has restarted.
	resetKey quic.StatelessResetKey

	mu     sync.Mutex
	issued *tls.Certificate
}

// loadCredentials finds the cluster's CA, or makes one.
func (d *daemon) loadCredentials(ctx context.Context) (*credentials, error) {
	keys, err := d.findAuthority(ctx)
	if err != nil {
		return nil, err
	}
	authority, err := keys.Open()
	if err != nil {
		return nil, err
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: keys.Certificate})
	return &credentials{
		Authority: authority, keys: keys, hosts: d.hosts(),
		resetKey: sha256.Sum256(slices.Concat([]byte("stateless reset"), keys.Private)),
	}, statedir.WriteFile(filepath.Join(d.Settings.StateDir, caFile), ca, 0o644)
}

func (d *daemon) findAuthority(ctx context.Context) (identity.Keys, error) {
	stored, _, err := d.store.Identity()
	switch {
	case err != nil:
		return stored, err
	case d.Settings.CACertFile != "":
		keys, err := readAuthority(d.Settings.CACertFile, d.Settings.CAKeyFile)
		if err == nil && stored.Certificate != nil && !bytes.Equal(keys.Certificate, stored.Certificate) {
			err = fmt.Errorf("%s is not the CA that this cluster's nodes trust, which is in %s; restore that one, or leave ca_cert_file and ca_key_file out",
				d.Settings.CACertFile, filepath.Join(d.Settings.StateDir, caFile))
		}
		return keys, err
	case stored.Certificate != nil:
		return stored, nil
	case len(d.Settings.Peers) > 0:
		return d.fetchAuthority(ctx)
	}
	return identity.NewKeys(time.Now())
}

// fetchAuthority gets the CA from the peers, in exchange for a token.
func (d *daemon) fetchAuthority(ctx context.Context) (keys identity.Keys, err error) {
	token := d.Settings.PeerToken
	if file := d.Settings.PeerTokenFile; file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			return keys, fmt.Errorf("peer_token_file: %w", err)
		}
		token = string(text)
	} else if token == "" {
		return keys, errors.New("joining the peers takes a token; add --peer-token-file FILE ('gctl token --controller' prints one), or the CA's files")
	}
	peers, err := client.Remote("quic://"+strings.Join(d.Settings.PeerAddresses(), ",quic://"), token)
	if err == nil {
		err = group.Persist(ctx, d.Log, func() (err error) { keys, err = peers.JoinControllers(ctx); return err })
	}
	if err != nil {
		return keys, fmt.Errorf("cannot join the peers: %w", err)
	}
	return keys, nil
}

// establish gives a new cluster its CA, and this controller a join token.
func (c *controller) establish() error {
	if c.engine.View().Site.Authority.Certificate == nil {
		if _, err := c.engine.Setup(state.Found{Authority: c.credentials.keys}); err != nil {
			return err
		}
	}
	return c.ensureJoinToken(c.credentials.Fingerprint())
}

func readAuthority(certFile, keyFile string) (identity.Keys, error) {
	certificate, certErr := os.ReadFile(certFile)
	key, keyErr := os.ReadFile(keyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return identity.Keys{}, fmt.Errorf("cannot read the CA: %w", err)
	}
	keys, err := identity.KeysFromPEM(certificate, key, time.Now())
	if err != nil {
		return keys, fmt.Errorf("%s and %s: %w", certFile, keyFile, err)
	}
	return keys, nil
}

// ensureJoinToken keeps a valid token in the state folder. A new secret ends the old one's use.
func (c *controller) ensureJoinToken(ca identity.Fingerprint) error {
	path := filepath.Join(c.Settings.StateDir, joinTokenFile)
	text, _ := os.ReadFile(path) // one that cannot be read is replaced
	old, _ := identity.ParseToken(string(text))
	record, known := c.engine.View().Token(old.Hash())
	token := old
	if file := c.Settings.JoinSecretFile; file != "" {
		secret, err := os.ReadFile(file)
		if err == nil {
			token, err = identity.TokenOf(string(secret), ca)
		}
		if err != nil {
			return fmt.Errorf("join_secret_file: %w", err)
		}
	} else if !known {
		token = identity.NewToken(ca)
	}
	if known && token == old && record.Expires == proto.Never {
		return nil
	}
	var commands []state.Command
	if record.Expires = proto.Now(); known {
		commands = append(commands, state.AddToken(record))
	}
	if _, err := c.engine.Setup(append(commands, state.AddToken{Hash: token.Hash(), Kind: proto.NodeToken, Expires: proto.Never})...); err != nil {
		return err
	}
	if err := statedir.WriteFile(path, []byte(token.Text()+"\n"), 0o600); err != nil {
		return err
	}
	c.Log.Info("nodes can join with the token in this file", "file", path)
	return nil
}

// hosts lists the names under which other programs may know the controller.
func (d *daemon) hosts() []string {
	hosts := append([]string{"localhost", "127.0.0.1", "::1"}, d.Settings.TLSNames...)
	if name, err := os.Hostname(); err == nil {
		hosts = append(hosts, name)
	}
	for _, address := range []string{d.Settings.Listen, transport.WithDefaultPort(d.Settings.Advertise)} {
		if host, _, err := net.SplitHostPort(address); err == nil && host != "" {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// certificate returns the controller's certificate, renewing it when due.
func (c *credentials) certificate(*tls.ClientHelloInfo) (_ *tls.Certificate, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.issued == nil || identity.RenewalDue(c.issued.Leaf, time.Now()) {
		c.issued, err = c.IssueController(c.hosts, time.Now())
	}
	return c.issued, err
}

// amongControllers is the TLS configuration for both ends of a connection between controllers.
func (c *credentials) amongControllers() *tls.Config {
	config := identity.ToController(c.Fingerprint())
	config.NextProtos, config.ClientAuth, config.GetCertificate = []string{group.Protocol}, tls.RequireAnyClientCert, c.certificate
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.certificate(nil) }
	return config
}
