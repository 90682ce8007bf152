package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"gangway/contrib/internal/harness"
	"gangway/proto"
	"gangway/proto/client"
	"gangway/proto/rest"
	"gangway/proto/unixsock"
)

// send starts a request on a connection of its own, which stays open.
func (c cluster) send(t *testing.T, request string) net.Conn {
	conn, err := unixsock.Dial(t.Context(), client.PersonalSocket(c.Dir))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	_, err = io.WriteString(conn, request)
	must(t, err)
	return conn
}

func refusalOn(t *testing.T, conn net.Conn) error {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // closing would read the rest; the connection is closed
	must(t, err)
	return rest.ErrorOf(response)
}

func TestEachLimitIsNamed(t *testing.T) {
	c := up(t, "1", "max_jobs_per_user = 2\nmax_connections = 20")
	c.Write("large.sh", "#!/bin/sh\n"+strings.Repeat("#", 4<<20))
	c.Write("wordy.sh", "#!/bin/sh\n#GSUB -C "+strings.Repeat("(", 17)+"a"+strings.Repeat(")", 17)+"\n")
	for why, args := range map[string][]string{
		"4 MiB":           {"large.sh"},
		"16":              {"wordy.sh"},
		"max_array_index": {"-a", "0-2000000", "--wrap", "true"},
		"100000":          {"-x", "n[1-99999][1-99999]", "--wrap", "true"},
		"most is 10000":   {"-d", "afterok" + strings.Repeat(":1", 10_001), "--wrap", "true"},
	} {
		refused(t, c.Try("gsub", args...), why)
	}
	_, err := c.Client().Submit(t.Context(), proto.Submission{
		Spec: proto.JobSpec{Kind: proto.ScriptJob, WorkDir: "/"}, Script: "#!/bin/sh", Env: []string{"A=" + strings.Repeat("x", 4<<20)},
	})
	if err == nil || !strings.Contains(err.Error(), "--export") {
		t.Errorf("a large environment: %v", err)
	}
	huge := c.send(t, "POST /v1/jobs HTTP/1.1\r\nHost: h\r\nContent-Type: application/cbor\r\nContent-Length: 1000000000000\r\n\r\n")
	equal(t, "a terabyte, before it is sent", proto.CodeOf(refusalOn(t, huge)), proto.TooLarge)

	c.submit("--hold", "--wrap", "true")
	c.submit("--hold", "-a", "1-1000", "--wrap", "true")
	refused(t, c.Try("gsub", "--wrap", "true"), "max_jobs_per_user")

	var open []net.Conn
	for range 20 {
		open = append(open, c.send(t, ""))
	}
	harness.Eventually(t, "a connection is refused", func() bool {
		open = append(open, c.send(t, "")) // one may have been refused, while the last command's still counted
		return strings.Contains(c.Try("env", "GANGWAY_TIMEOUT=0s", "gq").Stderr, "has 20 connections open")
	})
	for _, conn := range open {
		must(t, conn.Close())
	}
}

// The readers share the node's link with its reports, and the job shares the node with the next.
func TestStuckClientsAndFloodsHarmNobody(t *testing.T) {
	c := up(t, "1", "")
	flood := c.submit("--mem=1", "--wrap", "head -c 20000000 /dev/zero; touch written; grun yes | sleep 1000")
	c.job(flood, "runs", running)
	harness.Eventually(t, "its output is written", func() bool { return c.Try("test", "-e", "written").Status == 0 })
	for range 40 {
		must(t, refusalOn(t, c.send(t, fmt.Sprintf("GET /v1/jobs/%s/attempts/1/logs/stdout HTTP/1.1\r\nHost: h\r\n\r\n", flood))))
		c.send(t, "POST /v1/jobs HTTP/1.1\r\nHost: h\r\nContent-Length: 100\r\n\r\n{")
	}
	equal(t, "another job", c.Run("grun", "--mem=1", "echo", "unharmed"), "unharmed")
	c.Run("gcancel", flood)
	c.job(flood, "ends", over)
}
