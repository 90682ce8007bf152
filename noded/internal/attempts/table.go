// Package attempts keeps track of the attempts on this node. It passes the
// controller's orders to their supervisors and their statuses back, and finds
// them all again after a restart. Around each it runs the hooks: its cgroup,
// the site's prolog and epilog, its temporary folder, and the care of its GPUs.
//
// An attempt comes in by table.go, and passes through launch.go, attempt.go and
// finish.go. Those, restore.go and lease.go hold the decisions, and reach the
// host only through a System. The other files are the real one.
package attempts

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"gangway/noded/internal/control"
	"gangway/noded/internal/courier"
	"gangway/noded/internal/gpus"
	"gangway/noded/internal/reporter"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/link"
	"gangway/proto/outbox"
)

// linger is how long a finished attempt's spools wait for a slow reader.
const linger = 2 * time.Minute

// Table holds the attempts that the controller has not yet let go of.
type Table struct {
	Node
	confinement
	sys     System
	racks   *racks
	fitness *fitness
	log     *slog.Logger

	mu       sync.Mutex
	attempts map[proto.AttemptID]*Attempt
	config   Config
	address  control.Address
	renewals renewals
	// arrived is closed, and replaced, when an attempt is added.
	arrived chan struct{}
}

// Node is what the table needs of the rest of the daemon.
type Node struct {
	Host control.Host
	// Offered is what the node offers to jobs.
	Offered  proto.Inventory
	Reporter *reporter.Reporter
	GPUs     *gpus.Monitor
	Courier  *courier.Courier
	// Account returns who a job's owner is on this host.
	Account func(proto.User) (account.Account, error)
}

// New returns an empty table, to be restored.
func New(node Node, sys System, log *slog.Logger) *Table {
	return &Table{Node: node, sys: sys, log: log, attempts: map[proto.AttemptID]*Attempt{}, arrived: make(chan struct{})}
}

// sorted needs the lock.
func (t *Table) sorted() []*Attempt {
	return slices.SortedFunc(maps.Values(t.attempts), func(a, b *Attempt) int { return a.ID().Compare(b.ID()) })
}

// Running lists the attempts that have not ended.
func (t *Table) Running() []*Attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(t.sorted(), (*Attempt).ended)
}

// Leave has every supervisor give notice, and stop its attempt by that time
// even if the controller never says so.
func (t *Table) Leave(by proto.Time) {
	for _, a := range t.Running() {
		a.requests.Put(control.Request{LeaveBy: by})
	}
}

// Connect begins a link that advertises address. It lists the attempts for the
// Hello, and has their statuses follow it.
func (t *Table) Connect(address control.Address) (held []proto.AttemptID, uplink reporter.Link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.address, uplink = address, t.Reporter.Connect()
	t.sys.Hooks.Greet()
	for _, a := range t.sorted() {
		if a.forgotten {
			continue
		}
		held = append(held, a.ID())
		if a.progress != nil { // before any end, since it may tell of a last checkpoint
			t.Reporter.Send(link.Report{Progress: a.progress})
		}
		// The attempt's own comes last, since its end closes the steps' books.
		for _, step := range slices.Backward(slices.Sorted(maps.Keys(a.statuses))) {
			t.send(a.statuses[step])
		}
	}
	t.askAgain()
	return held, uplink
}

// Obey carries out an order, without blocking.
func (t *Table) Obey(o link.Order) {
	o = t.Host.Spool.Localize(o)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch a := t.attempts[o.Ref.Attempt]; {
	case o.Renewed != 0:
		t.renew(o.Renewed)
	case a == nil && o.Job != nil:
		t.begin(o, nil)
	case a == nil:
		if o.Ref.Step == proto.BatchStep && o.Want != link.Unheard && o.Want != link.Forgotten {
			t.send(t.neverReached(o.Ref))
		}
	case a.awaited:
		a.takeOrder(o)
	case !a.ended():
		if o.Job = nil; o.Ref.Step == proto.BatchStep && o.Want >= link.Stopping {
			a.unwant()
		}
		a.lease.Heed(o)
		a.requests.Put(control.Request{Order: &o})
	case a.forgotten && o.Job != nil: // a controller restored from a backup has used the number again
		t.send(t.neverReached(o.Ref))
	case o.Want == link.Forgotten && !a.forgotten:
		a.forgotten = true
		delay := linger
		if len(a.statuses) == 1 { // no steps, so nothing to read
			delay = 0
		}
		t.sys.Kernel.Go(delay, a.remove)
	}
}

// add needs the lock.
func (t *Table) add(r record) *Attempt {
	a := &Attempt{
		table: t, record: r, dir: t.Host.Spool.Attempt(r.ID), requests: outbox.New[control.Request](),
		statuses: map[proto.StepID]link.Status{}, changed: make(chan struct{}),
	}
	a.wanted, a.unwant = context.WithCancel(context.Background())
	t.attempts[r.ID] = a
	a.beginLease()
	broadcast(&t.arrived)
	return a
}

// neverReached is the end of an attempt that is to stop before its assignment has come.
func (t *Table) neverReached(ref proto.StepRef) link.Status {
	return link.Status{Ref: ref, Phase: link.Ended, Outcome: proto.NodeFailed, Detail: "the job never reached it", At: t.sys.Kernel.Now()}
}

// send needs the lock.
func (t *Table) send(status link.Status) {
	t.Reporter.Send(link.Report{Status: &status})
}

func broadcast(c *chan struct{}) {
	close(*c)
	*c = make(chan struct{})
}

// Find returns an attempt, or nil.
func (t *Table) Find(id proto.AttemptID) *Attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.attempts[id]
}

// Await is Find for a request that may have overtaken the attempt's order.
func (t *Table) Await(ctx context.Context, id proto.AttemptID) *Attempt {
	for timeout := time.After(5 * time.Second); ; {
		t.mu.Lock()
		a, arrived := t.attempts[id], t.arrived
		t.mu.Unlock()
		if a != nil {
			return a
		}
		select {
		case <-arrived:
		case <-timeout:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}
