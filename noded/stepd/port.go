package stepd

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"

	"golang.org/x/sys/unix"

	"gangway/noded/internal/control"
	"gangway/proto"
	"gangway/proto/link"
)

// leasePort finds the endpoint at which the ranks on shares will meet, on this
// node, which is their first. It waits there for the other nodes to call.
func (j *job) leasePort(p *preparation, ref proto.StepRef, shares proto.Allocation) *proto.LaunchFailure {
	if link.IsLoopback(j.setup.Addr) {
		for _, share := range shares {
			host, _, _ := net.SplitHostPort(j.Peers[j.Job.Current().Shares.Index(share.Node)])
			if !link.IsLoopback(host) {
				return control.NodeFault("offer a MASTER_ADDR", "", fmt.Errorf(
					"%s at %s cannot reach the loopback address %s; start gnoded with --advertise ADDRESS", share.Node, host, j.setup.Addr))
			}
		}
	}
	ports := j.host.Ports
	count := ports.Last - ports.First + 1
	for i, start := 0, rand.N(count); i < count; i++ {
		port := ports.First + (start+i)%count
		held, err := claim(port)
		if err != nil {
			continue
		}
		free := bindable(port)
		if free && len(shares) > 1 {
			p.meeting, err = meet(port, j.password(ref), shares[1:].Nodes())
			if free = err == nil; free {
				p.hold(p.meeting)
			}
		}
		if free {
			p.hold(held)
			p.lease = proto.Endpoint{Addr: j.setup.Addr, Port: port}
			return nil
		}
		held.Close()
	}
	return control.NodeFault("lease a MASTER_PORT", "", fmt.Errorf("all of %d-%d are in use; widen master_ports", ports.First, ports.Last))
}

// socket is one that is only ever bound and closed.
type socket int

func (s socket) Close() error { return unix.Close(int(s)) }

// claim binds the name in the abstract namespace that is a port's lease. Every
// daemon that shares the ports sees it, and it goes when this process does.
func claim(port int) (socket, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		if err = unix.Bind(fd, &unix.SockaddrUnix{Name: "@gangway/port/" + strconv.Itoa(port)}); err != nil {
			unix.Close(fd)
		}
	}
	return socket(fd), err
}

// bindable tries the port on every address, without listening on it. It does
// not set SO_REUSEADDR, since the job's program may not either.
func bindable(port int) bool {
	var everywhere unix.Sockaddr = &unix.SockaddrInet6{Port: port}
	fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // so that it covers IPv4 too
	} else if fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err == nil {
		everywhere = &unix.SockaddrInet4{Port: port}
	} else {
		return true // for all that can be known
	}
	defer unix.Close(fd)
	return unix.Bind(fd, everywhere) != unix.EADDRINUSE
}
