package noded

import (
	"encoding/hex"
	"net"
	"os"
	"strings"

	"gangway/proto/link"
	"gangway/proto/outbox"
)

// Connect, with Disconnect and Obey, makes the daemon an uplink.Node.
func (d *daemon) Connect(controller *net.UDPAddr) (link.Hello, *outbox.Outbox[link.Report], error) {
	current := d.current.Load()
	address, err := current.config.address(controller)
	if err != nil {
		return link.Hello{}, nil, err
	}
	held, reports := d.attempts.Connect(address)
	d.announceLeaving()
	hello := link.Hello{Inventory: current.inventory, Incarnation: d.incarnation(), Held: held, Health: reports.Health}
	hello.Inventory.Addr = address.Addr
	return hello, reports.Reports, nil
}

func (d *daemon) Disconnect() { d.reporter.Disconnect() }

func (d *daemon) Obey(order link.Order) { d.attempts.Obey(order) }

func (d *daemon) incarnation() string {
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, journals still tell
	spool := d.member.Derive("incarnation")
	return hex.EncodeToString(spool[:8]) + "/" + strings.TrimSpace(string(bootID))
}
