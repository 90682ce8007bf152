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
	"gangway/proto"
	"gangway/proto/unixsock"
)

// pool is the real Supervisors. It keeps idle ones, so that a launch does not wait for one to start.
type pool struct {
	host    *control.Host
	program string

	mu   sync.Mutex
	idle []*supervisor
	// trim calls shrink, and restock calls refill.
	trim, restock *time.Timer
}

const (
	// idleTime is how long more than one spare supervisor is kept.
	idleTime = 30 * time.Second
	// restockDelay keeps the start of a new spare out of the way of the launch that took the last.
	restockDelay = 200 * time.Millisecond
)

func newPool(host control.Host) (*pool, error) {
	p := &pool{host: &host, program: filepath.Join(host.Programs, "gstepd")}
	s, err := p.spawn()
	if err != nil {
		return nil, fmt.Errorf("cannot start a supervisor: %w; gstepd must be installed beside gnoded", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle, p.trim, p.restock = []*supervisor{s}, time.AfterFunc(idleTime, p.shrink), time.AfterFunc(idleTime, p.refill)
	return p, nil
}

func (*pool) Attach(ctx context.Context, socket string) Supervisor {
	conn, err := unixsock.Dial(ctx, socket)
	if err != nil {
		return nil
	}
	peer, _ := unixsock.PeerOf(conn) // without its pid, it cannot be killed
	s := connect(socket, peer.PID, conn, func() {})
	s.Send(control.Request{})
	return s
}

func (p *pool) Take() (Supervisor, *proto.LaunchFailure) {
	for s := p.pop(); s != nil; s = p.pop() {
		if s.alive() {
			return s, nil
		}
		s.Close()
	}
	s, err := p.spawn()
	if err != nil {
		return nil, control.NodeFault("start", p.program, err)
	}
	return s, nil
}

// pop returns the one that was used last, which is the warmest, or nil.
func (p *pool) pop() (s *supervisor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		s, p.idle = p.idle[last], p.idle[:last]
	}
	if len(p.idle) == 0 {
		p.restock.Reset(restockDelay)
	}
	return s
}

func (p *pool) Put(s Supervisor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s.(*supervisor))
}

// shrink leaves one spare.
func (p *pool) shrink() {
	p.mu.Lock()
	surplus := slices.Clone(p.idle[:max(0, len(p.idle)-1)])
	p.idle = slices.Clone(p.idle[len(surplus):])
	p.trim.Reset(idleTime)
	p.mu.Unlock()
	for _, s := range surplus {
		s.Close()
	}
}

// refill sees that there is one.
func (p *pool) refill() {
	p.mu.Lock()
	empty := len(p.idle) == 0
	p.mu.Unlock()
	if !empty {
		return
	}
	if s, err := p.spawn(); err == nil { // or the next launch says why not
		p.Put(s)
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
	// To wait for it any sooner would hold a thread for each supervisor.
	s := connect(socket, cmd.Process.Pid, conn, func() { _ = cmd.Wait() })
	s.Send(control.Request{Host: p.host})
	return s, nil
}
