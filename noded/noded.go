// Package noded is the node daemon. It finds the host's resources, holds the
// link to the controller, hands attempts to supervisors (package stepd), and
// serves the API to the host's users and jobs.
//
// It owns no job's processes, so it can be killed or upgraded under them.
package noded

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"golang.org/x/sync/errgroup"

	"gangway/noded/internal/attempts"
	"gangway/noded/internal/control"
	"gangway/noded/internal/gpus"
	"gangway/noded/internal/reporter"
	"gangway/noded/internal/timerslack"
	"gangway/noded/internal/users"
	"gangway/noded/spooldir"
	"gangway/noded/uplink"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/link"
	"gangway/proto/service"
	"gangway/proto/statedir"
	"gangway/proto/throttle"
	"gangway/proto/transport"
	"gangway/proto/unixsock"
)

type daemon struct {
	load     func() (Config, error)
	current  atomic.Pointer[current]
	log      *slog.Logger
	member   *uplink.Member
	users    *users.Directory
	attempts *attempts.Table
	gpus     *gpus.Monitor
	reporter *reporter.Reporter
	// endpoint is the one UDP socket, for the controller and for peers.
	endpoint *quic.Transport
	peers    peers
	uplink   *uplink.Uplink
	// leaving is nil until the node shuts down.
	leaving atomic.Pointer[link.Leaving]
}

// Run is the node daemon, until ctx ends or the controller refuses the node.
// Jobs run on after it returns, unless on_stop says otherwise.
func Run(ctx context.Context, process service.Process[Config]) error {
	config := &process.Settings
	if err := config.Check(); err != nil {
		return err
	}
	lock, err := statedir.Lock(config.StateDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	leaveCPUsToJobs()
	d := &daemon{load: process.Load, log: process.Log, users: users.OfHost(), reporter: new(reporter.Reporter)}
	token, err := config.token()
	if err != nil {
		return err
	}
	if d.member, err = uplink.LoadMember(config.StateDir, config.Name, token); err != nil {
		return err
	}
	if config.Guests {
		if d.users, err = users.WithGuests(filepath.Join(config.StateDir, "guests")); err != nil {
			return err
		}
	}
	host, inventory, err := d.survey(ctx, config)
	if err != nil {
		return err
	}
	if inventory.PeerPort, err = d.bind(config); err != nil {
		return err
	}
	defer d.endpoint.Close()
	d.uplink = &uplink.Uplink{Node: d, Member: d.member, Controllers: config.Controller, Endpoint: d.endpoint, Handler: d.forController(), Log: d.log}
	node := attempts.Node{Host: host, Offered: inventory, Reporter: d.reporter, GPUs: d.gpus, Courier: d.newCourier(config), Account: d.users.Account}
	if d.attempts, err = attempts.Open(ctx, node, config.JobConfig, d.log); err != nil {
		return err
	}
	inventory.Isolation = d.attempts.Isolation()
	d.current.Store(&current{*config, inventory})
	return d.serve(ctx, process.Ready)
}

// leaveCPUsToJobs has the daemon run on one CPU in eight. With more, the runtime
// wakes an idle thread for each message, only to find it taken.
func leaveCPUsToJobs() {
	timerslack.Allow(time.Millisecond) // the grain of QUIC's timers
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min((runtime.GOMAXPROCS(0)+7)/8, 8))
	}
}

// serve goes on after told has ended, for as long as the node needs to wind down.
func (d *daemon) serve(told context.Context, ready func(service.Daemon)) (err error) {
	var monitors net.Listener
	if address := d.settings().MetricsListen; address != "" {
		if monitors, err = net.Listen("tcp", address); err != nil {
			return fmt.Errorf("%w; choose another address with --metrics-listen", err)
		}
		defer monitors.Close()
	}
	local, err := listenLocal(d.settings().Socket)
	if err != nil {
		return fmt.Errorf("%w; choose another path with --listen-socket", err)
	}

	running, stop := context.WithCancel(context.WithoutCancel(told))
	defer stop()
	group, ctx := errgroup.WithContext(running)
	defer context.AfterFunc(told, func() { d.windDown(ctx); stop() })()
	start := func(listener net.Listener, h *http.Server) {
		h.ReadHeaderTimeout, h.BaseContext = 30*time.Second, func(net.Listener) context.Context { return ctx }
		throttle.NewDoor(throttle.DefaultConnections).Guard(h)
		group.Go(func() error { return transport.ServeUntil(ctx, h, listener) })
	}
	if start(local, &http.Server{Handler: d.forUsers(), ConnContext: account.WithPeer}); monitors != nil {
		start(monitors, &http.Server{Handler: d.forMonitors()})
	}
	group.Go(func() error { d.gpus.Run(ctx); return nil })
	group.Go(func() error { return d.awaitNewGPUs(ctx) })
	group.Go(func() error { return d.servePeers(ctx) })
	group.Go(func() error { return d.uplink.Run(ctx) })
	ready(d)
	return group.Wait()
}

// awaitNewGPUs has the daemon restart when its inventory is out of date.
func (d *daemon) awaitNewGPUs(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-d.gpus.Changed():
		if d.leaving.Load() == nil {
			d.log.Info("the GPUs have changed; restarting to offer them, while jobs run on")
			return service.ErrRestart
		}
	}
	return nil
}

func listenLocal(path string) (net.Listener, error) {
	if err := statedir.MakePassable(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return unixsock.Listen(path, 0o666)
}

// survey takes the inventory, and gathers what supervisors must know.
func (d *daemon) survey(ctx context.Context, c *Config) (host control.Host, inv proto.Inventory, err error) {
	self, err := os.Executable()
	if err != nil {
		return host, inv, err
	}
	host = control.Host{Name: d.member.Name, Spool: spooldir.In(c.StateDir), Socket: c.Socket, Programs: filepath.Dir(self)}
	if c.InheritEnv {
		host.Env = bequeath(os.Environ())
	}
	var warning string
	if host.Ports, warning, err = c.ports(); err != nil {
		return host, inv, err
	} else if warning != "" {
		d.log.Warn(warning)
	}
	if inv, err = takeInventory(c); err != nil {
		return host, inv, err
	}
	node := gpus.Node{
		Name: host.Name, Programs: host.Programs, StateDir: c.StateDir,
		NoJobs: c.NoJobs, Simulated: c.simulated(), SimGPUs: c.SimGPUs, Reporter: d.reporter,
	}
	if d.gpus, err = gpus.Open(ctx, node, c.GPUConfig, d.log); err != nil {
		return host, inv, err
	}
	c.describe(&inv)
	inv.Devices, inv.Stocks, inv.DeviceNote = d.gpus.Inventory()
	host.Devices, host.Stocks = inv.Devices, inv.Stocks
	d.log.Info("node starting", "version", proto.Version, "name", host.Name, "cpus", inv.CPUs, "memory", inv.Memory, "gpus", len(inv.Devices), "simulated", inv.Simulated)
	if inv.DeviceNote != "" && len(inv.Devices) == 0 {
		d.log.Info("this is a CPU node: " + inv.DeviceNote)
	} else if inv.DeviceNote != "" {
		d.log.Warn(inv.DeviceNote)
	}
	return host, inv, nil
}

// bind opens the UDP socket: on loopback alone if the whole cluster is there.
func (d *daemon) bind(c *Config) (port int, err error) {
	var ip net.IP
	controller, _, _ := net.SplitHostPort(transport.Addresses(c.Controller)[0])
	own, _ := chooseAddress(cmp.Or(c.Advertise, controller), attachments()) // checked already
	if link.IsLoopback(controller) && link.IsLoopback(own.Addr) {
		addr, err := net.ResolveIPAddr("ip", own.Addr)
		if err != nil {
			return 0, err
		}
		ip = addr.IP
	}
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: ip, Port: cmp.Or(c.PeerPort, d.member.PeerPort())})
	if err != nil && c.PeerPort == 0 {
		socket, err = net.ListenUDP("udp", &net.UDPAddr{IP: ip})
	}
	if err != nil {
		return 0, fmt.Errorf("%w; choose another port with --peer-port", err)
	}
	d.endpoint = &quic.Transport{Conn: socket, StatelessResetKey: new(quic.StatelessResetKey(d.member.Derive("stateless reset")))}
	port = socket.LocalAddr().(*net.UDPAddr).Port
	return port, d.member.KeepPeerPort(port)
}
