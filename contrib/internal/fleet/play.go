package fleet

import (
	"fmt"
	"time"

	"gangway/proto"
	"gangway/proto/link"
)

const playFormat = "plays %d ms, exits %d"

// Plays returns the comment of a job that is to run for so long, and then exit
// with that code. Any other job runs until it is stopped, or its time is up.
func Plays(length time.Duration, code int) string {
	return fmt.Sprintf(playFormat, length.Milliseconds(), code)
}

// unit is an attempt or a step on one node.
type unit struct {
	status link.Status
	// job is nil for a step.
	job   *proto.Job
	share proto.Share
	// first is true on the node that would run the script.
	first bool
	began time.Time
	clock *time.Timer
}

// Obey is for the uplink. It sends the statuses that gnoded would.
func (n *Node) Obey(o link.Order) {
	n.mu.Lock()
	defer n.mu.Unlock()
	u := n.units[o.Ref]
	switch {
	case o.Want == link.Unheard:
	case o.Want == link.Forgotten:
		delete(n.units, o.Ref)
	case u == nil && o.Want == link.Stopping:
		n.tell(&unit{status: link.Status{Ref: o.Ref, Phase: link.Ended, At: proto.Now()}})
	case u == nil && (o.Job != nil || o.Step != nil):
		n.follow(n.take(o), o)
	case u != nil:
		n.follow(u, o)
	}
}

func (n *Node) take(o link.Order) *unit {
	u := &unit{status: link.Status{Ref: o.Ref}, first: true}
	if o.Job != nil {
		u.job = &o.Job.Job
		attempt := u.job.Current()
		i := attempt.Shares.Index(n.Name())
		// A gang's list of shares, on each of its nodes, would fill the one process.
		u.share, u.first, attempt.Shares = attempt.Shares[i], i == 0, nil
	}
	if u.first {
		u.status.Master = proto.Endpoint{Addr: n.inventory.Addr, Port: 20000}
	}
	n.units[o.Ref] = u
	return u
}

func (n *Node) follow(u *unit, o link.Order) {
	switch {
	case u.status.Phase >= o.Want:
	case o.Want == link.Stopping:
		n.end(u, "", proto.Exit{})
	case o.Want == link.Running:
		n.run(u, o.Remaining)
	case u.first || o.Master.Port != 0:
		n.reach(u, link.Prepared)
	}
}

func (n *Node) run(u *unit, remaining proto.Duration) {
	u.began = time.Now()
	if n.reach(u, link.Running); u.job == nil {
		return
	}
	if n.fleet.Runs.Add(1); n.fleet.OnRun != nil {
		n.fleet.OnRun(u.job)
	}
	length, outcome, exit := remaining.Std(), proto.TimedOut, proto.Exit{}
	var ms time.Duration
	if _, err := fmt.Sscanf(u.job.Spec.Comment, playFormat, &ms, &exit.Code); err == nil && u.first && ms*time.Millisecond < length {
		if length, outcome = ms*time.Millisecond, proto.Completed; !exit.OK() {
			outcome = proto.Failed
		}
	}
	u.clock = time.AfterFunc(length, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.units[u.status.Ref] == u && u.status.Phase == link.Running {
			n.end(u, outcome, exit)
		}
	})
}

func (n *Node) end(u *unit, outcome proto.JobState, exit proto.Exit) {
	if u.stopClock(); u.job != nil && u.status.Phase == link.Running {
		n.fleet.Ends.Add(1)
	}
	u.status.Outcome, u.status.Exit = outcome, exit
	n.reach(u, link.Stopping)
	u.status.Consumed = u.consumed()
	n.reach(u, link.Ended)
}

func (n *Node) reach(u *unit, phase link.Phase) {
	u.status.Phase, u.status.At = phase, proto.Now()
	n.tell(u)
}

func (n *Node) tell(u *unit) {
	if u.status.Phase > link.Unheard {
		n.send(link.Report{Status: new(u.status)})
	}
}

func (u *unit) stopClock() {
	if u.clock != nil {
		u.clock.Stop()
	}
}

func (u *unit) consumed() proto.Consumption {
	if u.began.IsZero() {
		return proto.Consumption{}
	}
	ran := proto.Duration(time.Since(u.began))
	return proto.Consumption{CPU: ran * proto.Duration(u.share.CPUs), PeakMemory: u.share.Memory / 2, GPUBusy: ran * proto.Duration(u.share.Devices.Len())}
}
