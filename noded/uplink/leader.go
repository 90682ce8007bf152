package uplink

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quic-go/quic-go"

	"gangway/proto/codec"
	"gangway/proto/identity"
	"gangway/proto/link"
	"gangway/proto/transport"
)

// searchTime outlasts an election. After it, the controllers that were down get another call.
const searchTime = 4 * time.Second

var errNewControllers = errors.New("learnt of other controllers")

// controllers lists the addresses that the node was given, and those that it has learnt.
func (u *Uplink) controllers() []string {
	all := slices.Concat(transport.Addresses(u.Controllers), u.Member.controllers())
	slices.Sort(all)
	return slices.Compact(all)
}

// door is an address, and the way to dial it.
type door struct {
	address string
	dial    func(context.Context, string, *tls.Config) (*quic.Conn, error)
}

// doors lists what is worth dialling. An address that is no member's may be a
// load balancer's, which keeps the node's own port at one member, though
// perhaps a follower. So after a search has failed it is tried from other ports too.
func (u *Uplink) doors() (all []door) {
	const otherPorts = 6
	members := u.Member.controllers()
	for _, address := range u.controllers() {
		if all = append(all, door{address, u.dial}); len(members) > 1 && !slices.Contains(members, address) && u.searched.Load() {
			all = append(all, slices.Repeat([]door{{address, dialAfresh}}, otherPorts)...)
		}
	}
	return all
}

func (u *Uplink) dial(ctx context.Context, address string, config *tls.Config) (*quic.Conn, error) {
	return transport.Dial(ctx, u.Endpoint, address, config, transport.QUICConfig())
}

func dialAfresh(ctx context.Context, address string, config *tls.Config) (*quic.Conn, error) {
	return quic.DialAddr(ctx, address, config, transport.QUICConfig())
}

// reachAny tries every controller at once, since one that is down takes seconds to fail.
func (u *Uplink) reachAny(ctx context.Context, config *tls.Config, accept func(context.Context, string, *quic.Conn) error) (*quic.Conn, error) {
	doors := u.doors()
	conn, failures := transport.Race(ctx, doors, func(ctx context.Context, door door) (*quic.Conn, error) {
		conn, err := door.dial(ctx, door.address, config)
		if err == nil {
			if err = accept(ctx, door.address, conn); err != nil {
				transport.HangUp(conn)
			}
		}
		if err != nil && len(doors) > 1 {
			err = fmt.Errorf("%s: %w", door.address, err)
		}
		return conn, err
	}, transport.HangUp)
	u.searched.Store(conn == nil)
	slices.SortFunc(failures, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) }) // so that one complaint is not logged as many
	var err error
	for _, failure := range slices.CompactFunc(failures, func(a, b error) bool { return a.Error() == b.Error() }) {
		if err != nil {
			failure = fmt.Errorf("%w; %w", err, failure)
		}
		err = failure
	}
	return conn, err
}

// findLeader returns a connection to the controller that leads.
func (u *Uplink) findLeader(ctx context.Context) (*quic.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, searchTime, errors.New("it does not lead"))
	defer cancel()
	ctx, restart := context.WithCancelCause(ctx)
	defer restart(nil)
	return u.reachAny(ctx, u.Member.Present(identity.ToController(u.Member.CA), link.Protocol), func(ctx context.Context, address string, conn *quic.Conn) error {
		leads, ended := make(chan struct{}), make(chan error, 1)
		go func() { ended <- u.readStandings(address, conn, leads, func() { restart(errNewControllers) }) }()
		select {
		case <-leads:
			return nil
		case err := <-ended:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

// readStandings follows what a controller says of itself, until conn closes. It
// closes leads once that leads, and until then calls learnt for new addresses.
func (u *Uplink) readStandings(address string, conn *quic.Conn, leads chan<- struct{}, learnt func()) error {
	stream, err := conn.AcceptUniStream(context.Background())
	if err != nil {
		return err
	}
	for standings, led := codec.NewReader[link.Standing](stream), false; ; {
		standing, err := standings.Next()
		if err != nil {
			return err
		}
		news, err := u.Member.remember(revise(u.Member.controllers(), address, standing))
		if err != nil {
			u.Log.Error("cannot store the controllers' addresses", "cause", err)
		}
		if standing.Leads && !led {
			led = true
			close(leads)
		} else if news && !led {
			learnt()
		}
	}
}

// revise returns the addresses to remember, given what the controller at one of them has said.
func revise(known []string, from string, said link.Standing) []string {
	isKnown := func(address string) bool { return slices.Contains(known, address) }
	switch {
	case !said.Leads: // it may lag, so it takes none away
		return slices.Concat(known, slices.DeleteFunc(said.Controllers, isKnown))
	case len(said.Controllers) == 0 && isKnown(from): // the survivor of a group, which the settings may not name
		return []string{from}
	}
	return said.Controllers
}

func (u *Uplink) beatInterval() time.Duration { return time.Duration(u.pace.Load()) }

func (u *Uplink) heartbeat(conn *quic.Conn) {
	for transport.Beat(conn, u.beatInterval()) {
	}
}

// watchLeader hangs up on a controller that has fallen silent, but only once
// another leads. A slow network therefore never costs the node its link.
func (u *Uplink) watchLeader(conn *quic.Conn) {
	var received uint64
	for heard, ticks := time.Now(), time.NewTimer(0); ; ticks.Reset(u.beatInterval() / 4) {
		select {
		case <-conn.Context().Done():
			return
		case <-ticks.C:
		}
		if now := conn.ConnectionStats().PacketsReceived; now != received {
			received, heard = now, time.Now()
		}
		// That is more than lies between the answers to two heartbeats.
		if time.Since(heard) < u.beatInterval()*3/2 || len(u.controllers()) == 1 {
			continue
		}
		if other, err := u.findLeader(conn.Context()); err == nil {
			if transport.HangUp(other); conn.ConnectionStats().PacketsReceived == received {
				_ = conn.CloseWithError(0, "it fell silent, and another controller leads")
			}
		}
	}
}
