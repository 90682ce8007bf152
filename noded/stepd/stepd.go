// Package stepd is the supervisor: the process that owns one attempt's
// processes on one node.
//
// It outlives gnoded, keeps the time limit by itself, and writes each status
// to a journal before it tells anyone. As a subreaper it is the ancestor of
// everything that the job starts, however that detaches. When the attempt has
// ended and nothing of it is left, the supervisor waits for another.
//
// It may be root, so it opens nothing that the job could have chosen or
// replaced, except with the owner's rights.
//
// An attempt comes in by connections.go, and job.go takes it from there: through
// prepare.go and script.go to its start, and from reap.go or stop.go to its end.
// A step goes the same way, in step.go and task.go.
//
// One goroutine, the loop, owns all state. Whatever may block runs elsewhere,
// and posts its result to the loop.
package stepd

import (
	"fmt"
	"math"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gangway/noded/internal/control"
	"gangway/noded/internal/timerslack"
	"gangway/proto"
	"gangway/proto/link"
	"gangway/proto/outbox"
	"gangway/proto/unixsock"
)

// controlFD is where gnoded passes the first control connection.
const controlFD = 3

type supervisor struct {
	host   *control.Host
	events chan func()
	// grown receives when a spool has. Many writes make one piece of news.
	grown chan struct{}
	// job is nil while idle.
	job *job
	// news is nil while gnoded is away, and otherwise goes out on gnoded.
	news   *outbox.Outbox[control.News]
	gnoded net.Conn
	// retiring is set once it should take no further attempt.
	retiring bool
}

// Run supervises until it is idle with no gnoded. Later control connections,
// and input, come to socket.
func Run(socket string) error {
	inherited := os.NewFile(controlFD, "control")
	first, err := net.FileConn(inherited)
	if err != nil {
		return fmt.Errorf("gnoded starts this program; it is not for running by hand (%w)", err)
	}
	inherited.Close()
	timerslack.Allow(10 * time.Millisecond) // nothing waits for a timer on its way to start or to end
	// Whatever gnoded's own parent left open must not reach a job.
	_ = unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) // Linux has it since 5.11
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot become a subreaper: %w", err)
	}
	listener, err := unixsock.Listen(socket, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(socket)

	// Handling a signal also gives children its default action, even if this
	// process inherited it ignored.
	exits, stops := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	signal.Notify(stops, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)

	s := &supervisor{events: make(chan func()), grown: make(chan struct{}, 1), news: outbox.New[control.News](), gnoded: first}
	go s.serve(first, listener)
	for s.job != nil || s.news != nil && !s.retiring {
		select {
		case event := <-s.events:
			event()
		case <-s.grown:
			s.tell(nil)
		case <-exits:
			s.reap()
		case sig := <-stops:
			s.retire(sig == syscall.SIGQUIT)
		}
	}
	s.gnoded.Close() // exiting would not, with a thread stuck in a file system
	return nil
}

// post runs f in the loop.
func (s *supervisor) post(f func()) { s.events <- f }

func (s *supervisor) nudge() {
	select {
	case s.grown <- struct{}{}:
	default:
	}
}

// retire stops the attempt as a failure of the node, which is probably
// shutting down.
func (s *supervisor) retire(atOnce bool) {
	if s.retiring = true; s.job == nil {
		return
	}
	j := s.job
	j.decide(proto.NodeFailed, "its supervisor was told to stop")
	j.stop("its node is shutting down")
	if atOnce && s.job == j {
		j.killAfter(0)
	}
}

func (s *supervisor) handle(r control.Request) {
	switch {
	case r.Host != nil:
		s.host = r.Host
	case r.Setup != nil && s.job == nil:
		s.begin(*r.Setup, *r.Order)
	case s.job == nil:
	case r.Order != nil && r.Order.Ref.Attempt == s.job.id:
		s.job.obey(*r.Order)
	case r.Xid != nil:
		for _, st := range s.job.steps {
			st.noteXid(*r.Xid)
		}
	case r.Renewed != 0:
		s.job.renew(r.Renewed)
	case r.LeaveBy != 0:
		s.job.leaveBy(r.LeaveBy)
	case r.Consumed > 0 && r.Step.Attempt == s.job.id:
		if st := s.job.steps[r.Step.Step]; st != nil && st.output != nil {
			st.output.consumed(r.Consumed)
		}
	}
}

func (s *supervisor) tell(status *link.Status) {
	if s.news != nil {
		s.news.Put(control.News{Status: status})
	}
}
