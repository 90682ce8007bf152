package stepd

import (
	"errors"
	"io"

	"gangway/noded/internal/control"
	"gangway/proto"
)

// prepareTimeout bounds the wait for a file system that hangs.
const prepareTimeout = proto.Minute

// preparation is what a unit opens before it runs.
type preparation struct {
	// held is closed when the unit ends.
	held    []io.Closer
	outputs []*outputFile
	// lease is set on the first node, and meeting if it has peers.
	lease   proto.Endpoint
	meeting *meeting
}

func (p *preparation) hold(c io.Closer) { p.held = append(p.held, c) }

// prepare runs work outside the loop, and then done inside it. If the unit has
// been stopped meanwhile, what work opened is closed and done is not called.
func prepare[T any](u *unit, work func(*preparation) (T, *proto.LaunchFailure), done func(T, *proto.LaunchFailure)) {
	var late timer
	late.set(u.sup, prepareTimeout, func() {
		if !u.stopping {
			var nothing T
			done(nothing, control.NodeFault("open the job's files", "", errors.New("the file system did not answer for a minute")))
		}
	})
	go func() {
		var p preparation
		opened, failure := work(&p)
		u.sup.post(func() {
			if late.cancel(); u.stopping {
				closeAll(p.held)
				return
			}
			u.preparation, u.ready = p, failure == nil
			if p.lease.Port != 0 {
				u.master, u.status.Master = p.lease, p.lease
			}
			done(opened, failure)
		})
	}()
}

// vacatePort makes sure that the check has left the leased port to rank 0.
func (u *unit) vacatePort() {
	if u.meeting != nil {
		u.meeting.Close()
	}
}

func (u *unit) release() {
	u.limit.cancel()
	u.kill.cancel()
	held := u.held
	u.held = nil
	withoutHanging(func() { closeAll(held) })
}

func closeAll(all []io.Closer) {
	for _, c := range all {
		_ = c.Close() // nothing is written through these but by their children
	}
}
