// Package engine owns the state machine. It is the one goroutine that applies
// commands and writes the store.
//
// Commands that arrive during one commit share the next, which is all there is
// to group commit. Nothing leaves the engine before its commit.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"gangway/ctld/internal/state"
	"gangway/ctld/internal/store"
	"gangway/proto"
)

// maxBatch bounds the commands in one commit, and so the wait of the first.
const maxBatch = 512

// Engine runs one cluster's state machine.
type Engine struct {
	store    *store.Store
	machine  *state.Machine
	requests chan request
	stopped  chan struct{}
	view     atomic.Pointer[state.View]
	watches  watches
}

type request struct {
	command state.Command
	// reply is nil if nobody waits.
	reply  chan reply
	answer reply
}

type reply struct {
	result state.Result
	err    error
}

// Commit is a batch that is on disk, with how long its stages took.
type Commit struct {
	*state.Batch
	Scheduling, Writing time.Duration
}

// New restores the machine from s.
func New(s *store.Store) (*Engine, error) {
	saved, err := s.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	return &Engine{
		store: s, machine: state.Restore(proto.Now(), saved, s),
		requests: make(chan request, maxBatch), stopped: make(chan struct{}),
	}, nil
}

// Setup commits commands before Run, and before anyone is listening.
// It returns their warnings.
func (e *Engine) Setup(commands ...state.Command) (warnings []string, err error) {
	batch := make([]request, len(commands))
	for i, c := range commands {
		batch[i].command = c
	}
	if _, err := e.cycle(batch, nil); err != nil {
		return nil, err
	}
	for _, r := range batch {
		warnings, err = append(warnings, r.answer.result.Warnings...), cmp.Or(err, r.answer.err)
	}
	return warnings, err
}

// Run serves commands until ctx ends or a commit fails. Each observer is
// called after each commit, and must not block.
func (e *Engine) Run(ctx context.Context, observers ...func(Commit)) error {
	defer close(e.stopped)
	tick, purge := time.NewTimer(0), time.NewTimer(0)
	for {
		var batch []request
		select {
		case <-ctx.Done():
			return nil
		case r := <-e.requests:
			batch = append(batch, r)
		case <-tick.C:
			batch = append(batch, request{command: state.Tick{}})
		case <-purge.C:
			next, err := e.purge()
			if err != nil {
				return fmt.Errorf("deleting old jobs: %w", err)
			}
			purge.Reset(next)
			continue
		}
		for len(batch) < maxBatch && len(e.requests) > 0 {
			batch = append(batch, <-e.requests)
		}
		more, err := e.cycle(batch, observers)
		if err != nil {
			return err
		}
		// At most a minute, in case the wall clock is set meanwhile.
		pause := min(e.machine.NextTick().Sub(proto.Now()), proto.Minute)
		if more {
			pause = 0
		}
		tick.Reset(pause.Std())
	}
}

// cycle carries out the owner's duties, in the order that package state gives.
func (e *Engine) cycle(batch []request, observers []func(Commit)) (more bool, err error) {
	for i := range batch {
		r := &batch[i]
		r.answer.result, r.answer.err = e.machine.Apply(e.now(), r.command)
	}
	began := time.Now()
	more = e.machine.Schedule(e.now())
	commit := Commit{Batch: e.machine.Drain(), Scheduling: time.Since(began)}
	if err := e.store.Commit(commit.Batch); err != nil {
		return false, fmt.Errorf("writing the store: %w", err)
	}
	commit.Writing = time.Since(began) - commit.Scheduling

	e.view.Store(commit.View)
	for _, observe := range observers {
		observe(commit)
	}
	for _, r := range batch {
		if r.reply != nil {
			r.reply <- r.answer
		}
	}
	e.watches.wake(commit.Batch)
	return more, nil
}

func (e *Engine) purge() (next time.Duration, err error) {
	retention := e.View().Site.Settings.Retention
	more := false
	if retention != proto.Unlimited {
		more, err = e.store.Purge(proto.Now().Add(-retention))
	}
	if more {
		return 10 * time.Millisecond, err
	}
	return min(retention, proto.Minute).Std(), err
}

// View returns the live state as of the last commit.
func (e *Engine) View() *state.View { return e.view.Load() }

// Do applies a command, and returns once its effects are on disk.
func (e *Engine) Do(c state.Command) (state.Result, error) {
	r := request{command: c, reply: make(chan reply, 1)}
	if !e.send(r) {
		return state.Result{}, proto.Errorf(proto.Unavailable, "the controller is stopping, or no longer leads; try again")
	}
	select {
	case answer := <-r.reply:
		return answer.result, answer.err
	case <-e.stopped:
		return state.Result{}, proto.Errorf(proto.Interrupted, "the controller stopped before it answered; try again once it is back")
	}
}

// Post applies a command without waiting. Commands from one goroutine keep
// their order.
func (e *Engine) Post(c state.Command) { e.send(request{command: c}) }

func (e *Engine) send(r request) bool {
	select {
	case e.requests <- r:
		return true
	case <-e.stopped:
		return false
	}
}
