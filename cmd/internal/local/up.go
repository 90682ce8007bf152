package local

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/words"
	"gangway/gres/sim"
	"gangway/proto"
	"gangway/proto/statedir"
	"gangway/proto/transport"
)

// Up is 'gangway up'.
var Up = &cli.Command{
	Name: "up", Unlinked: true,
	Summary: "Start a cluster on this machine.",
	Description: `It needs no root and no configuration, and returns once the nodes are ready.
By default the one node has this machine's real CPUs, memory and GPUs.

Run it again to start only what is not running; it remembers its options.
Settings go in DIR/gctld.toml for the controller, DIR/gnoded.toml for every node, and DIR/nodes/NAME.toml for one.`,
	Examples: []cli.Example{
		{Line: `gangway up && eval "$(gangway env)"`, Does: "Queue jobs on this machine's own GPUs."},
		{Line: "gangway up --dir /tmp/try --sim-nodes 2 --sim-gpus h100:4", Does: "Try multi-node jobs on simulated GPUs."},
	},
	New: func() cli.Runner { return new(up) },
}

type up struct {
	location   `embed:""`
	simulation `embed:""`
	Listen     string `placeholder:"ADDR" help:"Address for the controller, so that other hosts can join (a free port on loopback)."`
}

// simulation is the shape of a cluster of simulated nodes.
type simulation struct {
	SimNodes uint      `json:"nodes" placeholder:"N" help:"Start the node daemons n1..nN, with simulated resources."`
	SimGPUs  string    `json:"gpus,omitzero" name:"sim-gpus" placeholder:"[TYPE:]N" help:"Simulated GPUs of each node (none)."`
	SimCPUs  uint      `json:"cpus,omitzero" name:"sim-cpus" placeholder:"N" help:"Simulated CPUs of each node (16)."`
	SimMem   proto.MiB `json:"memory_mib,omitzero" placeholder:"SIZE" help:"Simulated memory of each node (4G for each CPU)."`
}

const maxSimNodes = 256

func (s simulation) args() (args []string) {
	if s.SimNodes > 0 {
		args = append(args, "--simulate")
	}
	if s.SimGPUs != "" {
		args = append(args, "--sim-gpus", s.SimGPUs)
	}
	if s.SimCPUs > 0 {
		args = append(args, "--sim-cpus", strconv.Itoa(int(s.SimCPUs)))
	}
	if s.SimMem > 0 {
		args = append(args, "--sim-mem", s.SimMem.String())
	}
	return args
}

func (u *up) Run(ctx *cli.Context) error {
	if err := u.check(ctx); err != nil {
		return err
	}
	c, err := u.open(ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(statedir.MakePassable(c.path("nodes")), os.MkdirAll(c.path("log"), 0o700)); err != nil {
		return fmt.Errorf("cannot use %s: %w; choose another folder with --dir", c.dir, cmp.Or(errors.Unwrap(err), err))
	}
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := u.reshape(ctx, c); err != nil {
		return err
	}
	var started atomic.Int32
	if err := c.startController(ctx, &started); err != nil {
		return err
	}
	if err := c.startNodes(ctx, &started); err != nil {
		return err
	}
	return u.announce(ctx, c, int(started.Load()))
}

func (u *up) check(ctx *cli.Context) error {
	for name, n := range map[string]uint{"sim-nodes": u.SimNodes, "sim-cpus": u.SimCPUs, "sim-mem": uint(u.SimMem)} {
		if _, given := ctx.Given(name); given && n == 0 {
			return fmt.Errorf("--%s must be above zero", name)
		}
	}
	if _, given := ctx.Given("listen"); given && !transport.IsAddress(u.Listen) {
		return fmt.Errorf("--listen=%q is not an address; write HOST:PORT, or :PORT for every interface", u.Listen)
	}
	if u.SimNodes > maxSimNodes {
		return fmt.Errorf("--sim-nodes=%d would start as many daemons; the most is %d", u.SimNodes, maxSimNodes)
	}
	if _, err := sim.GPUs("", cmp.Or(u.SimGPUs, "0")); err != nil {
		return fmt.Errorf("--sim-gpus: %w", err)
	}
	return nil
}

// reshape lays the options over what the cluster remembers.
func (u *up) reshape(ctx *cli.Context, c *cluster) error {
	was := c.Sim
	c.Sim = simulation{
		SimNodes: cmp.Or(u.SimNodes, was.SimNodes), SimGPUs: cmp.Or(u.SimGPUs, was.SimGPUs),
		SimCPUs: cmp.Or(u.SimCPUs, was.SimCPUs), SimMem: cmp.Or(u.SimMem, was.SimMem),
	}
	if c.Sim != (simulation{}) {
		c.Sim.SimNodes = max(c.Sim.SimNodes, 1)
	}
	switch {
	case c.Nodes != nil && was.SimNodes == 0 && c.Sim.SimNodes > 0:
		return fmt.Errorf("the cluster in %s has this machine's real resources; put a simulated one in another folder with --dir", c.dir)
	case c.Sim.SimNodes < was.SimNodes:
		return fmt.Errorf("the cluster in %s has %d nodes, and cannot shrink; start a smaller one in another folder with --dir", c.dir, was.SimNodes)
	case c.Nodes == nil && c.Sim.SimNodes == 0:
		host, _ := os.Hostname()
		short, _, _ := strings.Cut(host, ".")
		c.Nodes = []proto.NodeName{proto.NodeName(cmp.Or(short, "localhost"))}
	}
	running := slices.ContainsFunc(c.Nodes, func(name proto.NodeName) bool { return c.node(name).pid() != 0 })
	if running && !slices.Equal(was.args(), c.Sim.args()) {
		ctx.Warnf("the new --sim-* has no effect on running nodes until 'gangway down%s'", u.option())
	}
	for i := len(c.Nodes); i < int(c.Sim.SimNodes); i++ {
		c.Nodes = append(c.Nodes, proto.NodeName("n"+strconv.Itoa(i+1)))
	}
	configured := c.configuredAddresses()
	u.Listen = cmp.Or(u.Listen, configured.Listen)
	if listen := transport.WithDefaultPort(u.Listen); u.Listen != "" && listen != c.Listen {
		if running || c.controller().pid() != 0 {
			return fmt.Errorf("the cluster is listening on %s; to move it, first run 'gangway down%s'", c.Listen, u.option())
		}
		if err := tryListen(listen); err != nil { // before it is remembered
			return fmt.Errorf("--listen: %w; choose a free port on an address of this host", err)
		}
		c.Listen, c.Chosen = listen, true
	}
	// Nodes that are running know the old port, so it must stay.
	if !running && c.controller().pid() == 0 && !c.Chosen && !free(c.Listen) {
		c.Listen = freeAddress(c.Metrics)
	}
	switch {
	case c.controller().pid() != 0:
	case configured.Metrics != "":
		c.Metrics = configured.Metrics
	case !free(c.Metrics):
		c.Metrics = freeAddress(c.Listen)
	}
	return c.save()
}

func (c *cluster) startController(ctx *cli.Context, started *atomic.Int32) error {
	args := []string{"--listen", c.Listen, "--metrics-listen", c.Metrics}
	if os.Geteuid() == 0 {
		args = append(args, "--allow-root-jobs")
	}
	fresh, err := c.controller().ensure(ctx, args)
	if fresh {
		started.Add(1)
	}
	if err == nil {
		// It answers a ping before it leads, and only a leader writes the join token.
		_, err = c.client().WithPatience(proto.Duration(startTimeout)).Cluster(ctx)
	}
	return err
}

func (c *cluster) startNodes(ctx *cli.Context, started *atomic.Int32) error {
	args := append([]string{"--controller", reachable(c.Listen), "--join-file", c.joinFile()}, c.Sim.args()...)
	var group errgroup.Group
	group.SetLimit(16)
	for _, name := range c.Nodes {
		group.Go(func() error {
			fresh, err := c.node(name).ensure(ctx, slices.Concat(args, []string{"--name", string(name)}))
			if fresh {
				started.Add(1)
			}
			return err
		})
	}
	return group.Wait()
}

func (c *cluster) joinFile() string { return c.path("controller", "join-token") }

func (u *up) announce(ctx *cli.Context, c *cluster, started int) error {
	nodes, err := c.client().Nodes(ctx)
	if err != nil {
		return err
	}
	cpus, gpus, note := 0, 0, ""
	for _, n := range nodes {
		cpus, gpus, note = cpus+n.CPUs, gpus+len(n.Devices), cmp.Or(note, n.DeviceNote)
	}
	state, kind := "is up", "real"
	if started == 0 {
		state = "was already up"
	}
	if c.Sim.SimNodes > 0 {
		kind = "simulated"
	}
	fmt.Fprintf(ctx.Stdout, "The cluster in %s %s: %s, with %s and %s.\n", cli.Text(c.dir), state,
		words.Count(len(nodes), "node"), words.Count(cpus, kind+" CPU"), words.Count(gpus, kind+" GPU"))
	if note != "" {
		fmt.Fprintf(ctx.Stdout, "GPUs:     %s\n", cli.Text(note))
	}
	gangway := "gangway"
	if _, err := exec.LookPath(gangway); err != nil { // 'env' is what puts it on PATH
		gangway = quote(filepath.Join(c.programs, gangway))
	}
	fmt.Fprintf(ctx.Stdout, "Use it:   eval \"$(%s)\"\nWatch it: gangway ui\nMetrics:  http://%s/metrics\n", cli.Text(gangway+" env"+u.option()), reachable(c.Metrics))
	if c.Chosen {
		fmt.Fprintf(ctx.Stdout, "Join it:  gnoded --controller %s --join TOKEN   (the token is in %s)\n", reachable(c.Listen), cli.Text(c.joinFile()))
	}
	return nil
}
