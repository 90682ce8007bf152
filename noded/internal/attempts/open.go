package attempts

import (
	"context"
	"log/slog"
	"os"

	"gangway/proto/statedir"
)

// Open takes up the attempts in the node's spool, and has a supervisor ready
// for the next. It checks the node's health until ctx ends.
func Open(ctx context.Context, node Node, config Config, log *slog.Logger) (*Table, error) {
	if err := statedir.MakePassable(node.Host.Spool.Attempts()); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(node.Host.Spool.Supervisors(), 0o700); err != nil {
		return nil, err
	}
	racks, err := openRacks(node.Host.Spool)
	if err != nil {
		return nil, err
	}
	t := New(node, System{Kernel: thisKernel(), Spool: diskSpool{node.Host.Spool, &racks.spool}}, log)
	t.config, t.racks, t.sys.Hooks = config, racks, hostHooks{t}
	if err := t.isolate(); err != nil {
		return nil, err
	}
	for _, warning := range t.warnings(config) {
		log.Warn(warning)
	}
	mendSpool(ctx, node.Host.Spool, log)
	if t.sys.Supervisors, err = newPool(node.Host); err != nil {
		return nil, err
	}
	t.fitness = openFitness(t)
	live, err := t.Restore(ctx)
	if err != nil {
		return nil, err
	}
	if t.tree != nil {
		for _, group := range t.tree.Stale(live) {
			dispose(group)
		}
	}
	t.Host.Spool.SupervisorPIDs(ctx) // for its sweep of dead sockets
	t.watchSpace(ctx)
	go t.fitness.watch(ctx)
	return t, nil
}

// Configure applies a checked configuration to the attempts that are yet to
// come, checks the node's health again, and warns of what has no effect.
func (t *Table) Configure(config Config) (warnings []string) {
	defer t.racks.temp.Clear() // they were made in what may no longer be tmp_dir
	t.mu.Lock()
	defer t.mu.Unlock()
	t.config = config
	select {
	case t.fitness.reloaded <- struct{}{}:
	default:
	}
	return t.warnings(config)
}

func (t *Table) settings() Config {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.config
}
