// Package notify passes the cluster's events on, by mail and to webhooks.
//
// Each receiver has a goroutine that follows the stored stream at its own pace,
// and records how far it has come only after a delivery. So nothing queues in
// memory, the engine never waits, and a crash repeats a delivery at worst.
package notify

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gangway/ctld/config"
	"gangway/ctld/internal/engine"
	"gangway/ctld/internal/feed"
	"gangway/ctld/internal/state"
	"gangway/ctld/internal/store"
	"gangway/proto"
)

// receiver is a mail program or a webhook.
type receiver interface {
	// deliver passes on what it wants of the first of news, and returns how many
	// events it has dealt with: at least one, unless ctx has ended.
	deliver(ctx context.Context, news []state.News, report reporter) (done int, sent bool)
}

// reporter is told how each try at a delivery went.
type reporter func(error)

// Receivers are those of one configuration.
type Receivers map[state.Subscriber]receiver

// Notifier serves every receiver.
type Notifier struct {
	engine    *engine.Engine
	store     *store.Store
	log       *slog.Logger
	metrics   *metrics
	receivers atomic.Pointer[Receivers]
	adopted   chan struct{}
}

// New returns a notifier with no receivers.
func New(e *engine.Engine, s *store.Store, log *slog.Logger) *Notifier {
	n := &Notifier{engine: e, store: s, log: log, metrics: newMetrics(), adopted: make(chan struct{}, 1)}
	n.receivers.Store(&Receivers{})
	return n
}

// Prepare reads the files that a checked configuration names. It changes nothing.
func (n *Notifier) Prepare(c *config.Config) (Receivers, error) {
	all := Receivers{}
	if c.MailProgram != "" {
		all[config.MailSubscriber] = mailer{Notifier: n, program: c.MailProgram, domain: c.MailDomain}
	}
	for _, w := range c.Webhooks {
		hook, err := newWebhook(w, c.ClusterName)
		if err != nil {
			return nil, fmt.Errorf("webhook %q: %w", w.Name, err)
		}
		all[w.Subscriber()] = hook
	}
	return all, nil
}

// Adopt has the notifier serve these, once their configuration is committed.
func (n *Notifier) Adopt(all Receivers) {
	n.receivers.Store(&all)
	select {
	case n.adopted <- struct{}{}:
	default:
	}
}

// SendsMail reports whether there is a mail program.
func (n *Notifier) SendsMail() bool { return (*n.receivers.Load())[config.MailSubscriber] != nil }

// Run serves the receivers until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-n.adopted: // what is loaded next is at least as new
		default:
		}
		round, stop := context.WithCancel(ctx)
		all := *n.receivers.Load()
		var followers sync.WaitGroup
		for name, r := range all {
			followers.Go(func() { n.follow(round, name, r) })
		}
		select {
		case <-ctx.Done():
		case <-n.adopted:
		}
		stop()
		followers.Wait()
		for name := range all {
			if (*n.receivers.Load())[name] == nil {
				n.metrics.forget(name)
			}
		}
	}
}

func (n *Notifier) follow(ctx context.Context, name state.Subscriber, r receiver) {
	recorded, known := n.engine.View().Feed.Delivered[name]
	if !known {
		return // a reload has just dropped it
	}
	reader := feed.Reader{Engine: n.engine, Store: n.store, At: recorded}
	meter := n.metrics.of(name, recorded)
	report := func(err error) {
		if meter.count(err); err != nil {
			n.log.Warn("cannot notify", "receiver", name, "cause", err)
		}
	}
	// reach spares the store a commit for each few events that nobody wanted.
	reach := func(at proto.Cursor, sent bool) {
		meter.at.Store(int64(at))
		if unrecorded := int(at - recorded); sent || unrecorded > min(1000, n.engine.View().Site.Settings.KeptEvents/2) {
			_, _ = n.engine.Do(state.Deliver{Subscriber: name, Cursor: at}) // fails only when stopping
			recorded = at
		}
	}
	for ; ctx.Err() == nil; reader.Wait(ctx) {
		from := reader.At
		news, err := reader.Read()
		if proto.CodeOf(err) == proto.CursorExpired {
			meter.lost.Add(float64(max(0, reader.At-from)))
			n.log.Error("a receiver has missed events that are no longer kept", "receiver", name, "after", from, "until", reader.At)
			reach(reader.At, true)
		} else if err != nil {
			n.log.Error("cannot read events", "receiver", name, "cause", err)
			pause(ctx, time.Minute)
		}
		for len(news) > 0 && ctx.Err() == nil {
			if done, sent := r.deliver(ctx, news, report); done > 0 {
				reach(news[done-1].Cursor, sent)
				news = news[done:]
			}
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// lingering returns a context that outlasts ctx by a moment, so that a reload
// seldom cuts short a delivery which would then be repeated.
func lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(500*time.Millisecond, cancel) })
	return lasting, func() { stop(); cancel() }
}
