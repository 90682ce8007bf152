// Package group lets several controllers stand in for each other, with Raft.
//
// What is replicated is the changes that each commit makes to the store, not
// the commands. Only the leader has a state machine, which it restores from its
// store as after a restart. So the members need not decide alike, and may run
// different releases.
//
// A controller is in one of three stages, and only moves forward:
//
//	waiting  its store is empty, and it looks for a group to join (join.go)
//	alone    it leads, writes its own store, and runs nothing of Raft
//	seated   it is a member, with a replica (replica.go)
package group

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"gangway/ctld/internal/latest"
	"gangway/ctld/internal/state"
	"gangway/ctld/internal/store"
	"gangway/proto/identity"
)

const (
	// A follower that hears nothing for electionTicks to twice as many calls an election.
	tick          = 100 * time.Millisecond
	electionTicks = 10
	lease         = time.Duration(state.LeaderLease)
	// maxMembers keeps commits quick, and leaves a group of five room to replace two.
	maxMembers = 7
)

// Config is what a controller brings to its group.
type Config struct {
	Store *store.Store
	// Dir holds a copy of the store while that is being received.
	Dir string
	// Address is where the others reach this controller.
	Address string
	// Peers are asked for a seat if the store is empty. If MayFound is set and
	// they are all empty too, the first of them starts the cluster.
	Peers     []string
	MayFound  bool
	Authority identity.Keys
	// Dial connects to another controller, and proves that this is one.
	Dial func(ctx context.Context, address string) (*quic.Conn, error)
	// Settings returns a digest of the settings that this controller would lead with.
	Settings func() string
	// Reload reads them afresh.
	Reload func() (warnings []string, err error)
	// LogSize is how many bytes of applied entries are kept for members that lag.
	LogSize int
	Log     *slog.Logger
}

// Group is one controller's view of all of them.
type Group struct {
	Config
	// Leader is the address of another controller that leads, or empty.
	Leader *latest.Value[string]
	// Members are the addresses of all, and empty unless this one is seated.
	Members *latest.Value[[]string]

	id      uint64
	links   links
	waiting atomic.Bool
	// grow ends the stage of being alone, and so does the address of a rival: the
	// leader of a group that takes this controller for one of its members.
	grow    chan struct{}
	rival   chan string
	replica atomic.Pointer[replica]
}

// Open finds out which stage the controller is in.
func Open(c Config) (*Group, error) {
	g := &Group{
		Config: c, Leader: latest.Of(""), Members: latest.Of[[]string](nil),
		id: newID(), grow: make(chan struct{}, 1), rival: make(chan string, 1),
	}
	g.links.dial, g.links.open = c.Dial, map[string]link{}
	stored, seat, err := c.Store.Identity()
	switch {
	case err != nil:
		return nil, err
	case seat != nil:
		g.id = seat.Member
		return g, g.sit(*seat)
	case stored.Certificate == nil:
		g.waiting.Store(len(c.Peers) > 0)
	case len(c.Peers) > 0 && c.Peers[0] != c.Address:
		return nil, fmt.Errorf("%s holds a cluster of its own, which joining %s would lose; empty that folder to join, or put this controller, %s, first in peers to have the others join it",
			c.Dir, c.Peers[0], c.Address)
	}
	return g, nil
}

// newID is random, so that a controller that has lost its disk is never taken
// for the one that made promises on it. Raft reserves zero and the highest numbers.
func newID() uint64 { return 1 + rand.Uint64N(1<<62) }

// Run takes part until ctx ends. It calls lead for each term in which this
// controller leads, with a context that ends with the term. Until lead returns
// it may write the store; if it fails, so does Run.
func (g *Group) Run(ctx context.Context, lead func(context.Context) error) error {
	defer g.links.close()
	err := g.run(ctx, lead)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (g *Group) run(ctx context.Context, lead func(context.Context) error) error {
	if g.waiting.Load() {
		if err := g.join(ctx); err != nil {
			return err
		}
	}
	if !g.Seated() {
		if err := g.leadAlone(ctx, lead); err != nil || ctx.Err() != nil {
			return err
		}
		founder := roster{Members: []member{{ID: g.id, Address: g.Address, Votes: true}}}
		// Every newcomer's log then starts too early, so it gets the records that are there already.
		if err := g.takeSeat(newID(), store.Mark{Index: 1, Term: 1, Roster: founder.encode()}); err != nil {
			return err
		}
	}
	return g.replica.Load().run(ctx, lead)
}

// leadAlone leads until another controller asks to join.
func (g *Group) leadAlone(ctx context.Context, lead func(context.Context) error) error {
	for _, peer := range g.survey(ctx, g.others(g.Peers)) {
		if peer.Group != 0 {
			return g.yieldTo(peer.Address)
		}
	}
	term, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		select {
		case <-g.grow:
			g.Log.Info("another controller asks to join; starting a group")
			end(nil)
		case address := <-g.rival:
			end(g.yieldTo(address))
		case <-term.Done():
		}
	}()
	err := lead(term)
	if cause := context.Cause(term); errors.Is(cause, errTwoClusters) {
		return cause
	}
	return err
}

var errTwoClusters = errors.New("two clusters must not share nodes")

func (g *Group) yieldTo(member string) error {
	return fmt.Errorf("%s is in a group that this controller is not in, and %w; empty %s and name that one in peers to join the group, or stop its members and empty their folders", member, errTwoClusters, g.Dir)
}

// offer sends unless the channel is full.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func (g *Group) takeSeat(group uint64, at store.Mark) error {
	seat := store.Seat{Group: group, Member: g.id, Authority: g.Authority}
	if err := g.Store.TakeSeat(seat, at); err != nil {
		return err
	}
	return g.sit(seat)
}

func (g *Group) sit(seat store.Seat) error {
	r, err := newReplica(g, seat)
	if err != nil {
		return err
	}
	g.replica.Store(r)
	g.waiting.Store(false)
	return nil
}

// Seated reports whether the controller is a member of a group.
func (g *Group) Seated() bool { return g.replica.Load() != nil }

// Alone reports whether it is a single controller, which waits for no other.
func (g *Group) Alone() bool { return !g.waiting.Load() && !g.Seated() }
