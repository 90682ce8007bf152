package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gangway/proto/rest"
	"gangway/proto/unixsock"
)

// daemon is a real gctld or gnoded, with a folder of its own.
type daemon struct {
	program, dir string
	args, env    []string
	// monitor is the address of its metrics.
	monitor string
	process *os.Process
	// gone is closed once the process has ended.
	gone chan struct{}
}

func (d *daemon) socket() string { return filepath.Join(d.dir, "socket") }
func (d *daemon) log() string    { return d.dir + ".log" }

func (d *daemon) start() error {
	log, err := os.OpenFile(d.log(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(d.program, append([]string{"--state-dir", d.dir, "--listen-socket", d.socket(), "--metrics-listen", d.monitor}, d.args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = d.env, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w; run make, or name the programs' folder with -bin", err)
	}
	gone := make(chan struct{})
	d.process, d.gone = cmd.Process, gone
	go func() { _ = cmd.Wait(); close(gone) }()
	return nil
}

func (d *daemon) stop(signal os.Signal) {
	_ = d.process.Signal(signal) // it may have ended
	<-d.gone
}

// died returns the end of the log of a daemon that is not running.
func (d *daemon) died() error {
	select {
	case <-d.gone:
		log, _ := os.ReadFile(d.log())
		return fmt.Errorf("%s has ended:\n%s", filepath.Base(d.program), log[max(0, len(log)-3000):])
	default:
		return nil
	}
}

var hosts atomic.Uint32

// freeAddress returns a port that is free for TCP and UDP. Each is on a loopback
// address of its own, so that it stays free until its daemon starts, or restarts.
func freeAddress() (string, error) {
	tcp, err := net.Listen("tcp", fmt.Sprintf("127.77.%d.%d:0", os.Getpid()%256, 1+hosts.Add(1)%254))
	if err != nil {
		return "", err
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", tcp.Addr().String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return freeAddress()
	} else if err != nil {
		return "", err
	}
	return tcp.Addr().String(), udp.Close()
}

// usage is what the kernel says of a process.
type usage struct {
	cpu time.Duration
	// own is the part of rss that is not files, which the kernel could drop.
	rss, own, peak size
}

func (d *daemon) usage() (u usage) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.process.Pid)) // of a daemon that has died, its cluster says so
	for line := range strings.Lines(string(status)) {
		key, value, _ := strings.Cut(line, ":")
		if into := map[string]*size{"VmRSS": &u.rss, "RssAnon": &u.own, "VmHWM": &u.peak}[key]; into != nil {
			kib, _ := strconv.Atoi(strings.Fields(value)[0])
			*into = size(kib) << 10
		}
	}
	u.cpu = cpuOf(d.process.Pid)
	return u
}

// resetPeak has the kernel count the peak RSS from now on.
func (d *daemon) resetPeak() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", d.process.Pid), []byte("5"), 0)
}

// cpuOf reads the clock that clock_getcpuclockid names, which is finer than the ticks in /proc.
func cpuOf(pid int) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &used) // fails only for a process that has gone
	return time.Duration(used.Nano())
}

// metrics maps each series, with its labels as they are written, to its value.
type metrics map[string]float64

func (d *daemon) metrics(ctx context.Context) (metrics, error) {
	m := metrics{}
	return m, fetch(ctx, "tcp", d.monitor, "/metrics", func(body io.Reader) error {
		lines := bufio.NewScanner(body)
		for lines.Scan() {
			if series, value, ok := cutLast(lines.Text()); ok {
				m[series] = value
			}
		}
		return lines.Err()
	})
}

func cutLast(line string) (series string, value float64, ok bool) {
	i := strings.LastIndexByte(line, ' ')
	value, err := strconv.ParseFloat(line[i+1:], 64)
	return line[:max(i, 0)], value, err == nil && !strings.HasPrefix(line, "#")
}

// save writes one of a controller's profiles to a file.
func (d *daemon) save(ctx context.Context, profile, path string) error {
	return fetch(ctx, "unix", d.socket(), "/v1/profiles/"+profile, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		if err != nil {
			return err
		}
		return os.WriteFile(path, data, 0o644)
	})
}

func fetch(ctx context.Context, network, address, path string, read func(io.Reader) error) error {
	way := &http.Transport{DisableKeepAlives: true, DisableCompression: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		if network == "unix" {
			return unixsock.Dial(ctx, address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://gangway"+path, nil)
	if err != nil {
		return err
	}
	response, err := way.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := rest.ErrorOf(response); err != nil {
		return err
	}
	return read(response.Body)
}
