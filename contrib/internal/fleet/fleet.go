// Package fleet plays many nodes in one process. Each has its own key and UDP
// socket, and runs gnoded's own code to join, connect and reconnect. Only its
// hardware and the execution of jobs are simulated: it starts no process.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"gangway/gres/sim"
	"gangway/noded/uplink"
	"gangway/proto"
	"gangway/proto/identity"
	"gangway/proto/rest"
	"gangway/proto/transport"
)

// Fleet is some played nodes of one cluster, on loopback. Set its fields before
// adding any.
type Fleet struct {
	// Controllers are addresses, between commas.
	Controllers string
	Token       identity.Token
	// Interval is the time between a node's readings.
	Interval time.Duration
	// Utilization, if set, makes up how busy a job keeps a GPU, from 0 to 1.
	Utilization func(j *proto.Job, gpu int) float64
	// OnRun, if set, is called on each node of a job when it begins to run there.
	OnRun func(*proto.Job)

	// Runs and Ends count the attempts that began and ended, once for each of their nodes.
	Runs, Ends atomic.Int64

	mu      sync.Mutex
	nodes   []*Node
	failure error
}

// Each node has these CPUs and this memory.
const (
	CPUs             = 96
	Memory proto.MiB = 1 << 20
)

// Add starts a node with simulated GPUs, such as "h100:8". It does not wait for its link.
func (f *Fleet) Add(name proto.NodeName, gpus string) (*Node, error) {
	transport.Quiet()
	devices, err := sim.GPUs(string(name), gpus)
	if err != nil {
		return nil, err
	}
	member, err := uplink.NewMember(name, f.Token)
	if err != nil {
		return nil, err
	}
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("%w; each played node needs a descriptor, so see ulimit -n", err)
	}
	n := &Node{fleet: f, units: map[proto.StepRef]*unit{}, inventory: proto.Inventory{
		Addr: "127.0.0.1", PeerPort: socket.LocalAddr().(*net.UDPAddr).Port, Hostname: string(name), Version: proto.Version,
		CPUs: CPUs, Memory: Memory, Devices: devices, Weight: 1, Simulated: true,
	}}
	n.uplink = uplink.Uplink{
		Node: n, Member: member, Controllers: f.Controllers, Endpoint: &quic.Transport{Conn: socket},
		Handler: noFiles, Log: slog.New(slog.DiscardHandler),
	}
	n.Start()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nodes = append(f.nodes, n)
	return n, nil
}

var noFiles = rest.Handler(func(http.ResponseWriter, *http.Request) error {
	return proto.Errorf(proto.NotFound, "a played node has no files")
})

// Grow adds count nodes, whose names are pattern with the numbers from 1, and
// waits for their links. They come a few hundred at a time, as racks do.
func (f *Fleet) Grow(ctx context.Context, pattern string, count int, gpus string) error {
	const atOnce = 200
	for i := 1; i <= count; i++ {
		if _, err := f.Add(proto.NodeName(fmt.Sprintf(pattern, i)), gpus); err != nil {
			return err
		}
		if i%atOnce == 0 || i == count {
			if err := f.AwaitLinks(ctx, time.Time{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Nodes returns the nodes, in the order in which they were added.
func (f *Fleet) Nodes() []*Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nodes
}

// AwaitLinks returns once every node has a link that was made after a time.
func (f *Fleet) AwaitLinks(ctx context.Context, after time.Time) error {
	for _, n := range f.Nodes() {
		for !n.Linked().After(after) {
			f.mu.Lock()
			err := errors.Join(f.failure, context.Cause(ctx))
			f.mu.Unlock()
			if err != nil {
				return fmt.Errorf("waiting for the link of %s: %w", n.Name(), err)
			}
			time.Sleep(2 * time.Millisecond)
		}
	}
	return nil
}

// Close cuts off every node, without a word to the controller.
func (f *Fleet) Close() {
	for _, n := range f.Nodes() {
		n.cancel()
	}
	for _, n := range f.Nodes() {
		_, _ = n.uplink.Endpoint.Close(), n.uplink.Endpoint.Conn.Close()
		n.Reboot()
	}
}
