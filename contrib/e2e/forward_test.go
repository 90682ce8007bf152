package e2e

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gangway/contrib/internal/harness"
	"gangway/proto"
	"gangway/proto/jobenv"
)

// serve writes the port that it listens on to the file port.JOB.NODE. A
// connection's first line says what to do.
func serve([]string) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	node := os.Getenv("GANGWAY_NODE_NAME")
	err = os.WriteFile("port."+os.Getenv("GANGWAY_JOB_ID")+"."+node, fmt.Appendln(nil, listener.Addr().(*net.TCPAddr).Port), 0o644)
	for err == nil {
		var conn *net.TCPConn
		if conn, err = listener.AcceptTCP(); err == nil {
			go answer(conn, node)
		}
	}
	return err
}

func answer(conn *net.TCPConn, node string) {
	defer conn.Close()
	in := bufio.NewReader(conn)
	line, _ := in.ReadString('\n')
	switch verb, file, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
	case "echo":
		_, _ = io.Copy(struct{ io.Writer }{conn}, in)
		fmt.Fprint(conn, node)
	case "listen":
		_ = conn.CloseWrite()
		heard, err := io.ReadAll(in)
		_ = os.WriteFile(file, fmt.Appendln(heard, " whole:", err == nil), 0o644)
	case "reset":
		_ = conn.SetLinger(0)
	}
}

// tunnel is a running 'gangway forward'.
type tunnel struct {
	t    *testing.T
	addr string
}

func (c cluster) forward(output string, args ...string) tunnel {
	c.background(c.Command("gangway", append([]string{"forward"}, args...)...), output)
	return tunnel{c.t, regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(c.await(output, " to port "))}
}

func (f tunnel) dial(line string) *net.TCPConn {
	conn, err := net.Dial("tcp", f.addr)
	must(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	must(f.t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	fmt.Fprintln(conn, line)
	return conn.(*net.TCPConn)
}

// converse takes turns, as a WebSocket does.
func (f tunnel) converse() *net.TCPConn {
	conn := f.dial("echo")
	for _, word := range []string{"ping", "pong"} {
		fmt.Fprint(conn, word)
		got := make([]byte, len(word))
		_, err := io.ReadFull(conn, got)
		must(f.t, err)
		equal(f.t, "the answer", string(got), word)
	}
	return conn
}

// check tries each way in which a connection can go, against serve on node.
func (f tunnel) check(c cluster, node string) {
	t := f.t
	var all sync.WaitGroup
	for _, size := range []int{0, 1, 100, 10_000, 100_000, 2 << 20} {
		conn, data := f.converse(), make([]byte, size)
		_, _ = rand.Read(data)
		all.Go(func() { _, _ = conn.Write(data); _ = conn.CloseWrite() })
		all.Go(func() {
			if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, append(data, node...)) {
				t.Errorf("of %d bytes and the node's name, %d came back: %v", size, len(got), err)
			}
		})
	}
	all.Wait()

	for _, whole := range []bool{true, false} {
		file := rand.Text()
		conn := f.dial("listen " + file)
		_, err := io.ReadAll(conn)
		must(t, err)
		if whole {
			fmt.Fprint(conn, "after the job's half-close")
			must(t, conn.CloseWrite())
			equal(t, "what the job heard", c.await(file, "\n"), "after the job's half-close whole: true\n")
		} else {
			must(t, errors.Join(conn.SetLinger(0), conn.Close()))
			equal(t, "what the job heard of a reset", c.await(file, "\n"), " whole: false\n")
		}
	}
	f.expectReset(f.dial("reset"))
}

func (f tunnel) expectReset(conn net.Conn) {
	f.t.Helper()
	// The write before may have been the one to learn of it.
	if got, err := io.ReadAll(conn); len(got) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		f.t.Errorf("want a reset, got %q, %v", got, err)
	}
}

// expectRefusal allows for a reset that comes before the dial has returned.
func (f tunnel) expectRefusal() {
	f.t.Helper()
	conn, err := net.Dial("tcp", f.addr)
	if errors.Is(err, syscall.ECONNRESET) {
		return
	}
	must(f.t, err)
	defer conn.Close()
	must(f.t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	fmt.Fprintln(conn, "echo")
	f.expectReset(conn)
}

func TestForward(t *testing.T) {
	c := up(t, "2", "")
	job, other := c.submit("-N2", "--", "serve"), c.submit("-w", "n1", "--", "serve")
	port := func(job, node string) string { return strings.TrimSpace(c.await("port."+job+"."+node, "\n")) }
	first, second := port(job, "n1"), port(job, "n2")

	c.forward("socket", job, first).check(c, "n1")
	onNode := cluster{new(*c.Cluster), t}
	onNode.Env = jobenv.With(slices.Clone(c.Env), "GANGWAY_SOCKET", c.Run("grun", "-w", "n1", "printenv", "GANGWAY_SOCKET"))
	onNode.forward("node", job, second, "--node=n2").check(c, "n2")
	for _, url := range []string{harness.ForwardTCP(t, c.address()), "quic://" + c.address()} {
		l := c.laptop(t, url)
		f := l.forward("log", job, second, "--node=n2", "--local-port=0")
		f.check(c, "n2")

		open := f.converse()
		l.Run("gangway", "logout", "--revoke")
		f.expectReset(open)
		l.await("log", "may have been revoked")
	}

	// The same user's other job, and the controller, listen on the same host.
	_, controllers, _ := net.SplitHostPort(c.address())
	for _, foreign := range []string{port(other, "n1"), controllers, second} {
		f := c.forward("foreign", job, foreign)
		f.expectRefusal()
		c.await("foreign", "none of its processes listens there")
	}
	refused(t, c.Try("gangway", "forward", other, first, "--node=n2"), "does not run on n2")
	refused(t, c.Try("gangway", "forward", job, first, "--local-port", first), "address already in use")
	refused(t, c.laptop(t, c.address(), "--user=carol", "--role=admin").Try("gangway", "forward", job, first), "only they may reach its ports")

	c.Run("gcancel", job)
	c.await("socket", "ended as "+string(proto.Cancelled))
	refused(t, c.Try("gangway", "forward", job, first), "has ended")
}
