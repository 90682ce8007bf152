package attempts

import (
	"context"
	"net"
	"syscall"
	"time"

	"gangway/noded/internal/control"
	"gangway/noded/internal/procs"
	"gangway/proto/codec"
	"gangway/proto/outbox"
)

// supervisor is the real Supervisor.
type supervisor struct {
	socket string
	conn   net.Conn
	pid    int
	// news is closed when the connection ends.
	news chan control.News
}

// connect calls ended once the connection has.
func connect(socket string, pid int, conn net.Conn, ended func()) *supervisor {
	s := &supervisor{socket: socket, pid: pid, conn: conn, news: make(chan control.News)}
	go func() {
		defer ended()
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
