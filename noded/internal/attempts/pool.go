package attempts

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"gangway/noded/internal/control"
	"gangway/noded/internal/procs"
	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/outbox"
	"gangway/proto/unixsock"
)

// supervisor is the real Supervisor.
type supervisor struct {
	socket string
	conn   net.Conn
	pid    int
	// news is closed when the connection ends.
	news chan control.News
}

func connect(socket string, conn net.Conn) *supervisor {
	s := &supervisor{socket: socket, conn: conn, news: make(chan control.News)}
	go func() {
		defer close(s.news)
		in := codec.NewReader[control.News](conn)
		for news, err := in.Next(); err == nil; news, err = in.Next() {
			s.news <- news
		}
	}()
	return s
}

func (s *supervisor) Address() (socket string, pid int) { return s.socket, s.pid }

func (s *supervisor) write(r control.Request) error { return codec.Write(s.conn, r) }

func (s *supervisor) Send(r control.Request) { _ = s.write(r) }

func (s *supervisor) Relay(ctx context.Context, requests *outbox.Outbox[control.Request]) {
	go func() { _ = requests.Deliver(ctx, s.write) }()
}

func (s *supervisor) Next(patience time.Duration) (news control.News, connected bool) {
	var late <-chan time.Time
	if patience > 0 {
		late = time.After(patience)
	}
	select {
	case news, connected = <-s.news:
		return news, connected
	case <-late:
		return news, true
	}
}

func (s *supervisor) Close() {
	s.conn.Close()
	for range s.news { //nolint:revive // draining is all there is to do
	}
}

// Kill also ends its descendants, which only it keeps together.
func (s *supervisor) Kill() {
	if s.pid > 0 {
		append(procs.Tree{{PID: s.pid}}, procs.Descendants(s.pid)...).Signal(syscall.SIGKILL)
	}
}

// alive reports whether an idle supervisor is still connected.
func (s *supervisor) alive() bool {
	for {
		select {
		case _, open := <-s.news:
			if !open {
				return false
			}
		default:
			return true
		}
	}
}

// pool is the real Supervisors. It keeps idle ones, so that a launch does not wait for one to start.
type pool struct {
	host    *control.Host
	program string

	mu   sync.Mutex
	idle []*supervisor
	trim *time.Timer
}

// idleTime is how long more than one spare supervisor is kept.
const idleTime = 30 * time.Second

func newPool(host control.Host) (*pool, error) {
	p := &pool{host: &host, program: filepath.Join(host.Programs, "gstepd")}
	p.trim = time.AfterFunc(idleTime, p.shrink)
	s, err := p.spawn()
	if err != nil {
		return nil, fmt.Errorf("cannot start a supervisor: %w; gstepd must be installed beside gnoded", err)
	}
	p.Put(s)
	return p, nil
}

func (*pool) Attach(ctx context.Context, socket string) Supervisor {
	conn, err := unixsock.Dial(ctx, socket)
	if err != nil {
		return nil
	}
	s := connect(socket, conn)
	if peer, err := unixsock.PeerOf(conn); err == nil {
		s.pid = peer.PID
	}
	s.Send(control.Request{})
	return s
}

func (p *pool) Take() (Supervisor, *proto.LaunchFailure) {
	p.mu.Lock()
	for len(p.idle) > 0 {
		s := p.idle[len(p.idle)-1]
		if p.idle = p.idle[:len(p.idle)-1]; s.alive() {
			p.mu.Unlock()
			return s, nil
		}
		s.Close()
	}
	p.mu.Unlock()
	s, err := p.spawn()
	if err != nil {
		return nil, control.NodeFault("start", p.program, err)
	}
	return s, nil
}

func (p *pool) Put(s Supervisor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s.(*supervisor))
}

// shrink leaves exactly one spare.
func (p *pool) shrink() {
	defer p.trim.Reset(idleTime)
	p.mu.Lock()
	surplus := slices.Clone(p.idle[:max(0, len(p.idle)-1)])
	p.idle = p.idle[len(surplus):]
	empty := len(p.idle) == 0
	p.mu.Unlock()
	for _, s := range surplus {
		s.Close()
	}
	if empty {
		if s, err := p.spawn(); err == nil { // or the next launch says why not
			p.Put(s)
		}
	}
}

func (p *pool) spawn() (*supervisor, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "supervisor"), os.NewFile(uintptr(pair[1]), "gnoded")
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(p.host.Spool.Supervisors(), rand.Text()[:12])
	cmd := exec.Command(p.program, socket)
	// Its own session keeps it alive when gnoded's is killed. One processor
	// keeps it small on a node with hundreds.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.ExtraFiles = "/", []string{"GOMAXPROCS=1"}, os.Stderr, []*os.File{theirs}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	go func() { _ = cmd.Wait() }() // its connection tells what matters
	s := connect(socket, conn)
	s.pid = cmd.Process.Pid
	s.Send(control.Request{Host: p.host})
	return s, nil
}
