// Package ctld is the controller. It wires together its parts, which lie
// under internal:
//
//	state    the deterministic state machine
//	store    Badger: the live records, and the history
//	engine   the one goroutine that applies commands and commits them
//	group    Raft among several controllers, of which only the leader has an engine
//	links    the nodes' connections
//	api      the HTTP handlers
//	depot    the uploads, artifacts and logs of jobs
//	elastic  the pools that grow and shrink
//	feed     readers of the stream of events
//	notify   mail and webhooks
//	metrics  Prometheus
package ctld

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"gangway/ctld/config"
	"gangway/ctld/internal/group"
	"gangway/ctld/internal/heap"
	"gangway/ctld/internal/latest"
	"gangway/ctld/internal/state"
	"gangway/ctld/internal/store"
	"gangway/proto"
	"gangway/proto/service"
	"gangway/proto/statedir"
)

// daemon is what lasts as long as the process, whether or not it leads.
type daemon struct {
	service.Process[config.Config]
	store       *store.Store
	credentials *credentials
	sockets     *sockets
	group       *group.Group
	// term is nil unless the controller leads.
	term *latest.Value[*term]
	// standby serves the metrics while it does not.
	standby http.Handler
	// announce tells whatever runs the daemon, once, that it serves.
	announce func()

	// reloading keeps SIGHUP, the API and a new term from mixing two configurations.
	reloading sync.Mutex
	current   atomic.Pointer[config.Config]
}

// Run is the controller, until ctx ends or its store fails.
func Run(ctx context.Context, process service.Process[config.Config]) (err error) {
	heap.Pace()
	d := &daemon{Process: process, term: latest.Of[*term](nil)}
	d.current.Store(&d.Settings)
	if err := check(&d.Settings); err != nil {
		return err
	}
	if d.Settings.Restore != "" {
		return restore(ctx, &d.Settings, d.Log)
	} else if d.Settings.Salvage != "" {
		return salvage(ctx, &d.Settings, d.Log)
	}
	lock, err := statedir.Lock(d.Settings.StateDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if d.store, err = openStore(ctx, &d.Settings, storeFolder, d.Log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.store.Close()) }()
	if d.credentials, err = d.loadCredentials(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	if d.sockets, err = listen(&d.Settings, d.credentials); err != nil {
		return err
	}
	defer d.sockets.close()
	if d.group, err = group.Open(d.groupConfig()); err != nil {
		return err
	}
	return d.serve(ctx)
}

func (d *daemon) groupConfig() group.Config {
	s := &d.Settings
	return group.Config{
		Store: d.store, Dir: s.StateDir, Authority: d.credentials.keys, Log: d.Log, LogSize: 16 << 20,
		Address: d.sockets.address(s.Advertise), Peers: s.PeerAddresses(), MayFound: s.PeerToken+s.PeerTokenFile == "",
		Dial:     d.sockets.dialController,
		Settings: func() string { return digest(*d.current.Load()) },
		Reload:   func() ([]string, error) { return service.Reload(d, d.Log) },
	}
}

func (d *daemon) serve(told context.Context) error {
	d.standby = d.standbyMetrics()
	d.announce = sync.OnceFunc(func() {
		d.Log.Info("controller ready", "version", proto.Version, "listen", d.sockets.tcp.Addr(), "socket", d.Settings.Socket)
		d.Ready(signalled{d})
	})
	if !d.group.Alone() { // there may be no leader until the others have started
		d.announce()
	}
	// The sockets outlast the group, which needs them to hand over the lead.
	listening, stop := context.WithCancel(context.WithoutCancel(told))
	tasks, ctx := errgroup.WithContext(told)
	tasks.Go(func() error { defer stop(); return d.group.Run(ctx, d.lead) })
	tasks.Go(func() error { return d.sockets.serve(listening, d) })
	tasks.Go(func() error { d.maintain(ctx); return nil })
	return tasks.Wait()
}

func (d *daemon) maintain(ctx context.Context) {
	for reclaim := time.Tick(10 * time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-reclaim:
			if err := d.store.Reclaim(); err != nil {
				d.Log.Error("cannot reclaim disk space", "cause", err)
			}
		}
	}
}

// Probe waits for a turn of the engine, if there is one, and of the group.
func (d *daemon) Probe() {
	_ = d.group.Ready() // a follower without a leader is not stuck
	if t := d.term.Get(); t != nil {
		unlessPaused(d.store.Disk(), func() { _, _ = t.engine.Do(state.Tick{}) }) // fails only when the term ends
	}
}

// ready fails unless a request to this controller would be served.
func (d *daemon) ready() error {
	if d.term.Get() == nil && d.group.Alone() {
		return d.group.Leaderless(context.Background(), false)
	}
	return d.group.Ready()
}
