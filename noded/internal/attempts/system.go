package attempts

import (
	"context"
	"time"

	"gangway/noded/internal/control"
	"gangway/noded/spooldir"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/link"
	"gangway/proto/outbox"
)

// System is all that the table's decisions rest on outside its own memory. The
// table waits nowhere but in a call to it, and gnoded may be killed between any
// two. Open gives the table the real one; package simnode, a simulated one.
type System struct {
	Kernel      Kernel
	Spool       Spool
	Supervisors Supervisors
	Hooks       Hooks
}

// Kernel tells the time and runs goroutines. It never waits.
type Kernel interface {
	Now() proto.Time
	// Uptime is never set, and is the supervisors' too.
	Uptime() link.Uptime
	// Boot changes when the host restarts.
	Boot() string
	// Go runs f by itself, after a delay.
	Go(delay time.Duration, f func())
}

// Spool holds the attempts' folders. Nothing in it is synced, so it outlasts
// the daemon whole, and the kernel only in part.
type Spool interface {
	List() ([]spooldir.Attempt, error)
	// AppendRecord adds to the record's file, which it makes if need be.
	AppendRecord(spooldir.Attempt, []byte) error
	ReadRecord(spooldir.Attempt) []byte
	RemoveRecord(spooldir.Attempt)
	ReadJournal(spooldir.Attempt) (statuses []link.Status, begun bool)
	// Remove takes away the folder, and all in it but the job's own.
	Remove(spooldir.Attempt) error
}

// Supervisors are the node's gstepd processes.
type Supervisors interface {
	// Take returns an idle one, and Put takes it back.
	Take() (Supervisor, *proto.LaunchFailure)
	Put(Supervisor)
	// Attach connects to one that an earlier gnoded started, or returns nil.
	Attach(ctx context.Context, socket string) Supervisor
}

// Supervisor is the control connection to one of them. A failure to send shows
// as the end of its news.
type Supervisor interface {
	Address() (socket string, pid int)
	Send(control.Request)
	// Relay sends what is put in an outbox, until ctx ends. It does not wait.
	Relay(context.Context, *outbox.Outbox[control.Request])
	// Next waits for news, for ever if patience is zero. If that runs out, the
	// news is empty.
	Next(patience time.Duration) (news control.News, connected bool)
	// Close lets the supervisor exit once it is idle.
	Close()
	// Kill ends a supervisor that does not answer, without waiting.
	Kill()
}

// Hooks are what the node does to its host around each attempt: see hook.
type Hooks interface {
	// Greet is told, under the table's lock, that a link begins.
	Greet()
	// Owner returns who is to run a job here.
	Owner(*link.Assignment) (account.Account, *proto.LaunchFailure)
	Plan(*Attempt, *link.Assignment)
	SetUp(context.Context, *Attempt, *control.Setup) *proto.LaunchFailure
	Resume(*Attempt)
	// Undo clears what a set-up that was cut short has left in the way of another.
	Undo(*Attempt)
	// Kill ends the processes of an attempt whose supervisor has gone, and
	// returns those that will not die.
	Kill(*Attempt) (stuck []int)
	TearDown(*Attempt, *link.Status)
	// HandIn gives the controller any logs and artifacts, and notes that in the end.
	HandIn(*Attempt, *link.Status)
	// Forget removes the files that the job itself wrote in the spool.
	Forget(*Attempt) error
}
