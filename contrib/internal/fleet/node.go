package fleet

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"time"

	"gangway/noded/uplink"
	"gangway/proto"
	"gangway/proto/link"
	"gangway/proto/outbox"
)

// Node is one played node. Start, Stop and Reboot are for one goroutine.
type Node struct {
	fleet     *Fleet
	inventory proto.Inventory
	uplink    uplink.Uplink
	cancel    context.CancelFunc
	running   sync.WaitGroup

	mu    sync.Mutex
	boots int
	units map[proto.StepRef]*unit
	// reports is nil without a link, and greeted is when the last hello was made.
	reports *outbox.Outbox[link.Report]
	greeted time.Time
}

// Name returns the node's name.
func (n *Node) Name() proto.NodeName { return n.uplink.Member.Name }

// Start plays the start of the node's daemon.
func (n *Node) Start() {
	ctx, cancel := context.WithCancel(context.Background())
	n.cancel = cancel
	n.running.Go(func() { n.sample(ctx) })
	n.running.Go(func() {
		err := n.uplink.Run(ctx)
		n.fleet.mu.Lock()
		defer n.fleet.mu.Unlock()
		n.fleet.failure = cmp.Or(n.fleet.failure, err)
	})
}

// Stop plays the end of the daemon. The node's jobs go on.
func (n *Node) Stop() {
	n.cancel()
	n.running.Wait()
}

// Reboot stops the node, and has it lose its jobs.
func (n *Node) Reboot() {
	n.Stop()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, u := range n.units {
		u.stopClock()
	}
	clear(n.units)
	n.boots++
}

// Linked returns when the node said hello on its present link, or zero until that is welcomed.
func (n *Node) Linked() time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.uplink.Conn() == nil {
		return time.Time{}
	}
	return n.greeted
}

// Traffic is what has crossed a link.
type Traffic struct{ PacketsUp, PacketsDown, BytesUp, BytesDown uint64 }

// Traffic sums the nodes' present links. Up is towards the controller.
func (f *Fleet) Traffic() (t Traffic) {
	for _, n := range f.Nodes() {
		if conn := n.uplink.Conn(); conn != nil {
			s := conn.ConnectionStats()
			t = Traffic{t.PacketsUp + s.PacketsSent, t.PacketsDown + s.PacketsReceived, t.BytesUp + s.BytesSent, t.BytesDown + s.BytesReceived}
		}
	}
	return t
}

// Connect is for the uplink.
func (n *Node) Connect(*net.UDPAddr) (link.Hello, *outbox.Outbox[link.Report], error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.reports, n.greeted = outbox.New[link.Report](), time.Now()
	hello := link.Hello{Inventory: n.inventory, Incarnation: strconv.Itoa(n.boots)}
	for ref, u := range n.units {
		if n.tell(u); ref.Step == proto.BatchStep {
			hello.Held = append(hello.Held, ref.Attempt)
		}
	}
	return hello, n.reports, nil
}

// Disconnect is for the uplink.
func (n *Node) Disconnect() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.reports = nil
}

func (n *Node) send(report link.Report) {
	if n.reports != nil {
		n.reports.Put(report)
	}
}

// sample sends readings, out of step with the other nodes.
func (n *Node) sample(ctx context.Context) {
	for next := time.NewTimer(rand.N(n.fleet.Interval)); ; next.Reset(n.fleet.Interval) {
		select {
		case <-ctx.Done():
			return
		case <-next.C:
			n.Read()
		}
	}
}

// Read sends made-up readings now.
func (n *Node) Read() {
	n.mu.Lock()
	defer n.mu.Unlock()
	var readings link.Readings
	busy := make([]float64, len(n.inventory.Devices))
	for ref, u := range n.units {
		if u.job == nil || u.status.Phase != link.Running {
			continue
		}
		readings.Attempts = append(readings.Attempts, link.AttemptReading{Attempt: ref.Attempt, Consumed: u.consumed()})
		for i := range u.share.Devices.All() {
			if busy[i] = 0.8 + 0.2*rand.Float64(); n.fleet.Utilization != nil {
				busy[i] = n.fleet.Utilization(u.job, i)
			}
		}
	}
	for i, d := range n.inventory.Devices {
		readings.GPUs = append(readings.GPUs, proto.Reading{
			GPU: d.UUID, Utilization: &busy[i], MemoryUsed: new(proto.MiB(70_000 * math.Sqrt(busy[i]))),
			Watts: new(70 + 600*busy[i]), Celsius: new(30 + int(45*busy[i])),
		})
	}
	n.send(link.Report{Readings: &readings})
}
