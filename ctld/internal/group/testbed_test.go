package group

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quic-go/quic-go"

	"gangway/ctld/internal/disk"
	"gangway/ctld/internal/state"
	"gangway/ctld/internal/store"
	"gangway/proto"
	"gangway/proto/backup"
	"gangway/proto/identity"
	"gangway/proto/transport"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

var keys = must(identity.NewKeys(time.Now()))

// host is a controller whose only part is a group, on a real store and a real socket.
type host struct {
	t       testing.TB
	dir     string
	address string
	peers   []string
	guarded bool
	// While cut is set, no packet gets in or out.
	cut atomic.Bool

	*Group
	stop func()
	// failure is what Run returned.
	failure atomic.Pointer[error]
	// term is the context of the latest in which it led, and writing stands for its engine.
	term    atomic.Pointer[context.Context]
	writing sync.Mutex
}

type cable struct {
	net.PacketConn
	cut *atomic.Bool
}

func (c cable) WriteTo(p []byte, to net.Addr) (int, error) {
	if c.cut.Load() {
		return len(p), nil
	}
	return c.PacketConn.WriteTo(p, to)
}

func (c cable) ReadFrom(p []byte) (n int, from net.Addr, err error) {
	for {
		if n, from, err = c.PacketConn.ReadFrom(p); err != nil || !c.cut.Load() {
			return n, from, err
		}
	}
}

var hosts atomic.Int32

// newHost gives each an address of its own, so that its port is still free after a restart.
func newHost(t testing.TB) *host {
	transport.Quiet()
	socket := must(net.ListenPacket("udp", fmt.Sprintf("127.0.9.%d:0", 1+hosts.Add(1)%250)))
	defer socket.Close()
	h := &host{t: t, dir: t.TempDir(), address: socket.LocalAddr().String(), stop: func() {}}
	t.Cleanup(func() { h.stop() })
	return h
}

func (h *host) start() *host {
	authority := must(keys.Open())
	secure := identity.ToController(authority.Fingerprint())
	secure.NextProtos, secure.Certificates = []string{Protocol}, []tls.Certificate{*must(authority.IssueController(nil, time.Now()))}
	secure.ClientAuth = tls.RequireAnyClientCert
	socket := must(net.ListenPacket("udp", h.address))
	endpoint := &quic.Transport{Conn: cable{socket, &h.cut}, StatelessResetKey: new(quic.StatelessResetKey)}
	log := slog.New(slog.NewTextHandler(h.t.Output(), nil)).With("at", h.address)
	ctx, cancel := context.WithCancel(context.Background())
	s := must(store.Open(filepath.Join(h.dir, "store"), log))
	if h.guarded {
		s.Guard(disk.Watch(ctx, h.dir, 1, func() int64 { return 0 }, quiet))
	}
	g := must(Open(Config{
		Store: s, Dir: h.dir, Address: h.address, Peers: h.peers, MayFound: true,
		Authority: keys, LogSize: 64 << 10, Log: log, Settings: func() string { return "" },
		Dial: func(ctx context.Context, address string) (*quic.Conn, error) {
			return endpoint.Dial(ctx, must(net.ResolveUDPAddr("udp", address)), secure, &quic.Config{MaxIdleTimeout: 4 * time.Second})
		},
	}))
	var running sync.WaitGroup
	listener := must(endpoint.Listen(secure, nil))
	go func() {
		for conn, err := listener.Accept(context.Background()); err == nil; conn, err = listener.Accept(context.Background()) {
			go transport.Serve(conn, g.Handler())
		}
	}()
	h.Group = g
	h.failure.Store(nil)
	running.Go(func() { h.failure.Store(new(g.Run(ctx, h.lead))) })
	h.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		_, _ = endpoint.Close(), socket.Close()
		must(0, g.Store.Close())
	})
	return h
}

func (h *host) lead(ctx context.Context) error {
	h.term.Store(&ctx)
	<-ctx.Done()
	h.writing.Lock()
	defer h.writing.Unlock()
	h.term.Store(nil)
	return nil
}

func (h *host) leads() bool { term := h.term.Load(); return term != nil && (*term).Err() == nil }

func (h *host) commit(b *state.Batch) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	if !h.leads() {
		return errNoLeader
	}
	return h.Store.Commit(b)
}

// blobs returns a commit of count records, each of that size, which no other name gives.
func blobs(name string, count, size int) *state.Batch {
	b := &state.Batch{Site: &state.Site{Authority: keys}}
	for i := range count {
		data := fmt.Appendf(make([]byte, size), "<%s>%d", name, i)
		b.Blobs = append(b.Blobs, state.OwnedBlob{Blob: state.Blob{Digest: sha256.Sum256(data), Data: data}, Owner: 1})
	}
	return b
}

// records returns all that is replicated, or nil while that is being replaced.
func records(s *store.Store) []byte {
	snapshot, err := s.Snapshot()
	if err != nil {
		return nil
	}
	defer snapshot.Close()
	var file, all bytes.Buffer
	must(0, snapshot.Write(&file, backup.Header{}))
	must(0, must(backup.NewReader(&file)).Each(func(key, value []byte) error { all.Write(key); all.Write(value); return nil }))
	return all.Bytes()
}

func holds(s *store.Store, name string) int { return bytes.Count(records(s), []byte("<"+name+">")) }

// leaderOf waits until one of the hosts leads, and returns it. A busy machine
// can cause an election at any time, so it must also have succeeded in do.
func leaderOf(t testing.TB, all []*host, do func(*host) error) (leader *host) {
	t.Helper()
	eventually(t, "a leader has done its part", func() bool {
		for _, leader = range all {
			if leader.leads() && do(leader) == nil {
				return true
			}
		}
		return false
	})
	return leader
}

func write(t testing.TB, all []*host, b *state.Batch) (leader *host) {
	t.Helper()
	return leaderOf(t, all, func(h *host) error { return h.commit(b) })
}

// settle waits until the hosts are all the members, all vote, and have the same records.
func settle(t testing.TB, all []*host) (leader *host) {
	t.Helper()
	return leaderOf(t, all, func(leader *host) error {
		members := leader.Controllers(t.Context())
		if len(members) != len(all) {
			return errNoLeader
		}
		for _, m := range members {
			if !m.Votes || m.Role == proto.Unreachable || m.Lag > 0 {
				return errNoLeader
			}
		}
		want := records(leader.Store)
		for _, h := range all {
			if !bytes.Equal(records(h.Store), want) {
				return errNoLeader
			}
		}
		return nil
	})
}

func without(all []*host, gone *host) (rest []*host) {
	for _, h := range all {
		if h != gone {
			rest = append(rest, h)
		}
	}
	return rest
}

func trio(t testing.TB) []*host { return groupOf(t, 3) }

// groupOf starts that many hosts with the same peers.
func groupOf(t testing.TB, count int) (all []*host) {
	var peers []string
	for i := range count {
		all = append(all, newHost(t))
		peers = append(peers, all[i].address)
	}
	for _, h := range all {
		h.peers = peers
		h.start()
	}
	write(t, all, blobs("first", 1, 0))
	settle(t, all)
	return all
}
