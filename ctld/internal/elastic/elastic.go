// Package elastic grows and shrinks pools of nodes with the scheduler's demand,
// through a Kubernetes Deployment or the operator's programs.
//
// Each round compares what is with what is needed, so one that fails, or that
// a restart cuts short, is made good by the next. A node is closed to jobs in
// the state machine before its machine is taken away.
package elastic

import (
	"context"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"gangway/ctld/config"
	"gangway/ctld/internal/engine"
	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/hostlist"
)

const (
	interval = time.Second
	// recount is how often demand is asked for if nothing seems to have changed it.
	recount = 30 * time.Second
	// settle is how long a controller that has started waits for its nodes, whose
	// absence looks like demand.
	settle = time.Minute
)

// Engine is what a Manager needs of the controller's engine.
type Engine interface {
	View() *state.View
	Do(state.Command) (state.Result, error)
}

// Manager scales every pool.
type Manager struct {
	engine   Engine
	log      *slog.Logger
	metrics  *metrics
	pools    atomic.Pointer[Pools]
	activity activity
	// changed is set by a commit that may have changed the demand.
	changed atomic.Bool
}

// Pools are a configuration's pools, ready to be scaled.
type Pools struct{ byName map[proto.PoolName]*pool }

// New returns a manager of no pools.
func New(e Engine, log *slog.Logger) *Manager {
	m := &Manager{engine: e, log: log, metrics: newMetrics()}
	m.pools.Store(&Pools{})
	return m
}

// Register adds the pools' metrics to a registry.
func (m *Manager) Register(r prometheus.Registerer) {
	r.MustRegister(m.metrics.nodes, m.metrics.needed, m.metrics.failures)
}

// Prepare refuses pools that cannot be scaled from here. It changes nothing.
func (m *Manager) Prepare(configured []config.Pool) (next *Pools, err error) {
	next = &Pools{map[proto.PoolName]*pool{}}
	for _, c := range configured {
		p := m.pools.Load().byName[c.Name]
		if p == nil || !reflect.DeepEqual(p.config, c) {
			if p, err = m.newPool(c); err != nil {
				return nil, err
			}
		}
		next.byName[c.Name] = p
	}
	return next, nil
}

// Adopt has the manager scale these pools, and warns of machines that no pool will stop.
func (m *Manager) Adopt(next *Pools) (warnings []string) {
	for name := range m.pools.Swap(next).byName {
		if next.byName[name] == nil {
			m.metrics.forget(name)
		}
	}
	for name, machines := range m.engine.View().Site.Rented {
		if p := next.byName[name]; p == nil || p.config.Suspend == "" {
			warnings = append(warnings, "pool "+string(name)+" has no suspend program any more; stop "+hostlist.Compress(machines)+" yourself")
		}
	}
	return warnings
}

// Status returns how each pool is doing, by name.
func (m *Manager) Status() (all []proto.PoolStatus) {
	pools := m.pools.Load().byName
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		all = append(all, proto.PoolStatus{Name: name, Starting: int(pools[name].starting.Load()), Failing: pools[name].failing.Load()})
	}
	return all
}

// Observe is the engine's observer.
func (m *Manager) Observe(c engine.Commit) {
	if len(m.pools.Load().byName) == 0 {
		return
	}
	if len(c.Jobs)+len(c.Nodes) > 0 || c.Site != nil {
		m.changed.Store(true)
	}
	m.activity.note(c)
}

// Run scales the pools until ctx ends. A slow one holds up no other.
func (m *Manager) Run(ctx context.Context) {
	var (
		rounds  sync.WaitGroup
		turns   = map[proto.PoolName]*sync.Mutex{}
		demand  map[proto.PoolName]int
		counted time.Time
	)
	defer rounds.Wait()
	settled := time.Now().Add(settle)
	for tick := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		pools, before := m.pools.Load().byName, m.engine.View()
		if len(pools) == 0 || time.Now().Before(settled) && awaitsNodes(before) {
			continue
		}
		if settled = (time.Time{}); m.changed.Swap(false) || time.Since(counted) > recount {
			result, err := m.engine.Do(state.Demand{})
			if err != nil {
				return // the controller is stopping
			}
			demand, counted = result.Demand, time.Now()
		}
		view := m.engine.View()
		if view != before && members(view) != members(before) {
			m.changed.Store(true) // the demand may still count a node that is in the view
			continue
		}
		for name, p := range pools {
			if turns[name] == nil {
				turns[name] = new(sync.Mutex)
			}
			if turn, more := turns[name], demand[name]; turn.TryLock() {
				rounds.Go(func() {
					defer turn.Unlock()
					p.round(ctx, view, more)
				})
			}
		}
	}
}

func members(view *state.View) (count int) {
	for n := range view.Nodes() {
		if n.Pool != "" && n.Connected {
			count++
		}
	}
	return count
}

func awaitsNodes(view *state.View) bool {
	for n := range view.Nodes() {
		if n.Computes() && !n.Connected && !n.Down {
			return true
		}
	}
	return false
}

// activity has when each pool's node last had to do with a job, which may have
// come and gone between two rounds.
type activity struct {
	mu    sync.Mutex
	times map[proto.NodeName]proto.Time
}

func (a *activity) note(c engine.Commit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.times == nil {
		a.times = map[proto.NodeName]proto.Time{}
	}
	for _, o := range c.Orders {
		a.times[o.Node] = proto.Now()
	}
	for name, record := range c.Nodes {
		if record == nil {
			delete(a.times, name)
		}
	}
}

func (a *activity) last(name proto.NodeName) proto.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.times[name]
}
