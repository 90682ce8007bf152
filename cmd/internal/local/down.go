package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/words"
	"gangway/noded/spooldir"
	"gangway/proto"
	"gangway/proto/client"
	"gangway/proto/hostlist"
)

// Down is 'gangway down'.
var Down = &cli.Command{
	Name: "down", Unlinked: true,
	Summary: "Stop a cluster of 'gangway up', and its jobs.",
	Description: `Running jobs are cancelled, and have three seconds to heed TERM.
The folder keeps the history and the waiting jobs for the next 'gangway up'; delete it to be rid of them.`,
	Examples: []cli.Example{{Line: "gangway down --dir /tmp/try", Does: "Stop the cluster in that folder."}},
	New:      func() cli.Runner { return new(down) },
}

type down struct {
	location `embed:""`
}

const jobGrace = 3 * time.Second

func (d *down) Run(ctx *cli.Context) error {
	if other := shellCluster(); d.Dir == "" && other != "" && other != client.PersonalDir() {
		return cli.Usagef("this shell uses the cluster in %s, which is not the default; say which to stop, as in 'gangway down --dir %s'", other, quote(other))
	}
	c, err := d.existing(ctx)
	if err != nil {
		return err
	}
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	api := c.client().WithPatience(0)
	cancelled, err := c.stopNodes(ctx, api)
	waiting := 0
	for job, err := range api.Jobs(ctx, proto.JobFilter{States: []proto.JobState{proto.Pending}}) {
		if err == nil {
			waiting += max(1, job.Array.Tasks.Len())
		}
	}
	rented := c.rented(ctx, api)
	if err := errors.Join(err, c.controller().stop()); err != nil {
		return err
	}
	fmt.Fprintf(ctx.Stdout, "The cluster in %s is down.\n", cli.Text(c.dir))
	if cancelled > 0 {
		fmt.Fprintf(ctx.Stdout, "Cancelled: %s.\n", words.Count(cancelled, "running job"))
	}
	if waiting > 0 {
		fmt.Fprintf(ctx.Stdout, "Kept for the next 'gangway up': %s.\n", words.Count(waiting, "waiting job"))
	}
	if rented != nil {
		ctx.Warnf("the pools' machines for %s run on; stop them, or the next 'gangway up' gives back the idle ones", hostlist.Compress(rented))
	}
	return nil
}

// shellCluster returns the folder of the cluster that 'gangway env' pointed this shell at, if any.
func shellCluster() string {
	socket := os.Getenv(client.SocketVariable)
	if dir := filepath.Dir(filepath.Dir(socket)); socket == client.PersonalSocket(dir) {
		return dir
	}
	return ""
}

// rented returns the nodes of elastic pools that 'up' did not start.
func (c *cluster) rented(ctx *cli.Context, api *client.Client) (names []proto.NodeName) {
	nodes, _ := api.Nodes(ctx)
	for _, n := range nodes {
		if n.Pool != "" && n.Connected && !slices.Contains(c.Nodes, n.Name) {
			names = append(names, n.Name)
		}
	}
	return names
}

// stopNodes ends the jobs before the node daemons, which clean up after them.
// With no controller the calls fail, and the jobs are requeued at the next start.
func (c *cluster) stopNodes(ctx *cli.Context, api *client.Client) (cancelled int, err error) {
	// The nodes are drained meanwhile, so that no waiting job takes a cancelled one's place.
	drain := proto.NodeChange{Verb: proto.DrainNode, Reason: "gangway down"}
	nodes, _ := api.Nodes(ctx)
	for _, n := range nodes {
		if slices.Contains(c.Nodes, n.Name) && !n.Down && (!n.Drained || n.Note.Text == drain.Reason) {
			drain.Nodes = append(drain.Nodes, n.Name)
		}
	}
	if slices.ContainsFunc(nodes, busy) && api.ChangeNodes(ctx, drain) == nil {
		defer func() {
			err = errors.Join(err, api.ChangeNodes(ctx, proto.NodeChange{Verb: proto.ResumeNode, Nodes: drain.Nodes}))
		}()
	} else if err := c.eachNode(daemon.stop); err != nil {
		return 0, err
	}
	active := proto.JobFilter{States: []proto.JobState{proto.Running, proto.Suspended, proto.Completing}}
	result, _ := api.Act(ctx, proto.Action{Verb: proto.Cancel, Jobs: active})
	settle := func() {
		for deadline := time.Now().Add(jobGrace); time.Now().Before(deadline); time.Sleep(poll) {
			if nodes, _ := api.Nodes(ctx); !slices.ContainsFunc(nodes, busy) {
				return
			}
		}
	}
	settle()
	err = c.eachNode(func(node daemon) error {
		signals := []syscall.Signal{syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGQUIT}
		if node.pid() != 0 { // so its jobs have had their TERM
			signals = signals[1:]
		}
		return end(func() []int { return spooldir.In(node.stateDir).SupervisorPIDs(ctx) }, jobGrace, signals...)
	})
	settle()
	return result.Done, errors.Join(err, c.eachNode(daemon.stop))
}

func busy(n proto.Node) bool { return n.Connected && len(n.Jobs) > 0 }

func (c *cluster) eachNode(do func(daemon) error) error {
	var group errgroup.Group
	for _, name := range c.Nodes {
		group.Go(func() error { return do(c.node(name)) })
	}
	return group.Wait()
}
