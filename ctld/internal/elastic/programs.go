package elastic

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/program"
)

// programs scales a pool through the operator's own, which get the names of
// the nodes to start or to stop.
type programs struct {
	pool            proto.PoolName
	resume, suspend string
	timeout         time.Duration
	engine          Engine
}

func (p programs) rented() []proto.NodeName { return p.engine.View().Site.Rented[p.pool] }

// awaited returns the machines that have yet to join.
func (p programs) awaited(r roster) []proto.NodeName {
	return without(p.rented(), r.members, r.leaving, r.retired, r.gone)
}

func (p programs) starting(_ context.Context, r roster) (int, error) { return len(p.awaited(r)), nil }

// resize records a machine before it is started, and until it has been stopped.
func (p programs) resize(ctx context.Context, r roster, starting int) error {
	rented, others := p.rented(), p.awaited(r)
	if unasked := without(r.members, rented); len(unasked) > 0 { // started by hand, and given back like the rest
		rented = slices.Concat(rented, unasked)
		if err := p.record(rented); err != nil {
			return err
		}
	}
	if surplus := without(rented, r.members, r.leaving, others[:min(starting, len(others))]); len(surplus) > 0 {
		if err := p.run(ctx, p.suspend, surplus); err != nil {
			return err
		}
		if rented = without(rented, surplus); p.record(rented) != nil {
			return nil // the controller is stopping, and will stop them again
		}
	}
	names := p.freeNames(starting-len(others), rented)
	if len(names) == 0 {
		return nil
	}
	if err := p.record(slices.Concat(rented, names)); err != nil {
		return err
	}
	err := p.run(ctx, p.resume, names)
	// It may have started some. Those that have not joined are stopped, to be asked for afresh.
	if failed := slices.DeleteFunc(names, p.known); err != nil && len(failed) > 0 && p.run(ctx, p.suspend, failed) == nil {
		_ = p.record(without(p.rented(), failed)) // or they time out
	}
	return err
}

func (p programs) known(name proto.NodeName) bool { return p.engine.View().Node(name) != nil }

func (p programs) freeNames(count int, rented []proto.NodeName) (names []proto.NodeName) {
	for i := 1; len(names) < count; i++ {
		if name := proto.NodeName(fmt.Sprintf("%s-%d", p.pool, i)); !slices.Contains(rented, name) && !p.known(name) {
			names = append(names, name)
		}
	}
	return names
}

func (p programs) record(machines []proto.NodeName) error {
	_, err := p.engine.Do(state.Rent{Pool: p.pool, Machines: machines})
	return err
}

func (p programs) run(ctx context.Context, path string, names []proto.NodeName) error {
	run := program.Program{Path: path, Env: append(program.Inherited(), "GANGWAY_POOL="+string(p.pool)), Timeout: proto.Duration(p.timeout), Lasting: true}
	for _, name := range names {
		run.Args = append(run.Args, string(name))
	}
	if err := run.Run(ctx); err != nil {
		return fmt.Errorf("%s %w", path, err)
	}
	return nil
}

func without(names []proto.NodeName, lists ...[]proto.NodeName) []proto.NodeName {
	listed := map[proto.NodeName]bool{}
	for _, name := range slices.Concat(lists...) {
		listed[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name proto.NodeName) bool { return listed[name] })
}
