package uplink

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/identity"
	"gangway/proto/statedir"
)

// Member is the node's place in its cluster.
type Member struct {
	Name proto.NodeName
	CA   identity.Fingerprint

	// path is empty if nothing is kept.
	path string
	// mu guards stored.
	mu     sync.Mutex
	stored storedMember
	key    *ecdsa.PrivateKey
	// token is nil if none was given.
	token *identity.Token
	// certificate is nil until the node has joined.
	certificate atomic.Pointer[tls.Certificate]
}

type storedMember struct {
	Key   []byte         `cbor:"1,keyasint"`
	Chain identity.Chain `cbor:"2,keyasint,omitempty"`
	// PeerPort is kept so that running jobs' peers find a restarted daemon.
	PeerPort int `cbor:"3,keyasint,omitempty"`
	// Controllers are the members of the group, as the last to be reached knew them.
	Controllers []string `cbor:"4,keyasint,omitempty"`
}

// NewMember returns a node that has yet to join, and keeps nothing on disk.
func NewMember(name proto.NodeName, token identity.Token) (*Member, error) {
	m := &Member{Name: name, CA: token.CA, token: &token}
	return m, m.makeKey()
}

// LoadMember reads a state folder, and makes the node's key if it has none. The
// key is stored before it is used, so that a crash while joining cannot lock the
// node out of its name. The name and the token may be absent.
func LoadMember(dir string, name proto.NodeName, token *identity.Token) (*Member, error) {
	m := &Member{path: filepath.Join(dir, "membership"), token: token}
	if err := m.readOrCreate(); err != nil {
		return nil, fmt.Errorf("%s: %w", m.path, err)
	}
	if m.stored.Chain == nil {
		if token == nil {
			return nil, errors.New("this node has not joined a cluster; add --join TOKEN ('gctl token --node' prints one)")
		}
		host, _ := os.Hostname() // the controller refuses an empty name
		short, _, _ := strings.Cut(host, ".")
		m.Name, m.CA = cmp.Or(name, proto.NodeName(short)), token.CA
		return m, nil
	}
	certificate, err := identity.Pair(m.stored.Chain, m.key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.path, err)
	}
	m.certificate.Store(certificate)
	m.Name, m.CA = proto.NodeName(certificate.Leaf.Subject.CommonName), m.stored.Chain.CA()
	switch {
	case token != nil && token.CA != m.CA:
		return nil, fmt.Errorf("%s belongs to another cluster than the token's; remove it, or choose another with --state-dir", dir)
	case name != "" && name != m.Name:
		return nil, fmt.Errorf("%s belongs to the node %s; choose another for %s with --state-dir", dir, m.Name, name)
	}
	return m, nil
}

func (m *Member) readOrCreate() error {
	data, err := os.ReadFile(m.path)
	if errors.Is(err, fs.ErrNotExist) {
		return m.makeKey()
	}
	if err == nil {
		err = codec.Unmarshal(data, &m.stored)
	}
	if err == nil {
		m.key, err = x509.ParseECPrivateKey(m.stored.Key)
	}
	return err
}

func (m *Member) makeKey() (err error) {
	if m.key, err = identity.NewKey(); err == nil {
		m.stored.Key, err = x509.MarshalECPrivateKey(m.key)
	}
	if err != nil {
		return err
	}
	return m.save()
}

func (m *Member) save() error {
	if m.path == "" {
		return nil
	}
	return statedir.WriteFile(m.path, codec.Marshal(m.stored), 0o600)
}

// PeerPort returns the port that KeepPeerPort was last given, or zero.
func (m *Member) PeerPort() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stored.PeerPort
}

// KeepPeerPort stores the port on which the node serves its peers.
func (m *Member) KeepPeerPort(port int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if port == m.stored.PeerPort {
		return nil
	}
	m.stored.PeerPort = port
	return m.save()
}

// Derive returns a value that lasts as long as the node's key, and does not reveal it.
func (m *Member) Derive(purpose string) [sha256.Size]byte {
	return sha256.Sum256(append([]byte(purpose), m.stored.Key...))
}

// adopt takes a new certificate into use.
func (m *Member) adopt(chain identity.Chain) error {
	certificate, err := identity.Pair(chain, m.key)
	if err != nil {
		return err
	}
	m.certificate.Store(certificate)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stored.Chain = chain
	return m.save()
}

func (m *Member) controllers() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stored.Controllers
}

// remember stores the controllers' addresses, and reports whether they are news.
func (m *Member) remember(controllers []string) (news bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.Equal(controllers, m.stored.Controllers) {
		return false, nil
	}
	m.stored.Controllers = controllers
	return true, m.save()
}

// Present makes config show the node's certificate, as a client or a server.
func (m *Member) Present(config *tls.Config, protocol string) *tls.Config {
	current := func() (*tls.Certificate, error) {
		if certificate := m.certificate.Load(); certificate != nil {
			return certificate, nil
		}
		return nil, errors.New("the node has not joined yet")
	}
	config.NextProtos = []string{protocol}
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return current() }
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return current() }
	return config
}
