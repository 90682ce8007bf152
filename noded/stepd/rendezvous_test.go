package stepd

import (
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gangway/noded/internal/control"
	"gangway/proto"
)

func meetOnLoopback(t *testing.T, peers ...proto.NodeName) (m *meeting, port int, address string) {
	m, err := meet(0, "ours ", peers)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	port = m.listener.Addr().(*net.TCPAddr).Port
	return m, port, "127.0.0.1:" + strconv.Itoa(port)
}

func TestTheLastAnswerComesAfterTheListenerHasClosed(t *testing.T) {
	m, port, address := meetOnLoopback(t, "n2", "n3")
	idler, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer idler.Close()
	for _, peer := range []proto.NodeName{"n2", "n2", "n9", "n3"} {
		if err := call(address, "ours ", peer); err != nil {
			t.Fatalf("%s: %v", peer, err)
		}
	}
	if err := call(address, "ours ", "n2"); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("a rank would get %v", err)
	}
	if m.Close(); !bindable(port) {
		t.Error("the port is not free for a program without SO_REUSEADDR")
	}
}

func TestOnlyThisLeaseAnswers(t *testing.T) {
	_, _, address := meetOnLoopback(t, "n2")
	if err := call(address, "theirs ", "n2"); !errors.Is(err, errStranger) {
		t.Errorf("another job's node got %v", err)
	}
	if err := call(address, "ours ", "n2"); err != nil {
		t.Errorf("after that, ours got %v", err)
	}

	echo, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(conn, conn)
			conn.Close()
		}
	}()
	if err := call(echo.Addr().String(), "ours ", "n2"); !errors.Is(err, errStranger) {
		t.Errorf("an echo gave %v", err)
	}
}

func TestAFailureNamesThePairAndTheFix(t *testing.T) {
	j := &job{host: &control.Host{Name: "n2"}}
	for err, want := range map[error]string{
		syscall.ETIMEDOUT:    "no answer in 5s; let TCP through to n1's master_ports",
		syscall.ECONNREFUSED: "connection refused; let TCP through",
		syscall.ENETUNREACH:  "network is unreachable; set advertise on n1",
		errStranger:          "something else answered; set advertise on n1",
	} {
		f := j.unreachable("n1", "127.0.0.1:20000", &net.OpError{Op: "dial", Err: err})
		if !f.NodeFault || f.Peer != "n1" || !strings.Contains(f.Error(), "n1 at its MASTER_ADDR 127.0.0.1:20000: ") || !strings.Contains(f.Cause, want) {
			t.Errorf("%v: got %+v", err, f)
		}
	}
}
