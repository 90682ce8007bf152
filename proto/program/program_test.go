package program

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"gangway/proto"
)

func shell(script string, args ...string) Program {
	return Program{Path: "/bin/sh", Args: append([]string{"-c", script}, args...), Timeout: proto.Minute}
}

func TestAFailureIsToldWithTheLastLine(t *testing.T) {
	t.Setenv("SECRET", "the daemon's")
	for script, want := range map[string]string{
		`echo fine`: "<nil>",
		`printf 'one\n\033[31mtwo\n\n' >&2; exit 3`: "exited with code 3: two",
		`read word; echo $word $PWD$SECRET; exit 1`: "exited with code 1: input /",
		`seq 100000; exit 2`:                        "exited with code 2: 100000",
	} {
		for _, lasting := range []bool{false, true} {
			p := shell(script)
			if p.Input, p.Lasting = "input\n", lasting; fmt.Sprint(p.Run(t.Context())) != want {
				t.Errorf("%s, lasting %t: got %q, want %q", script, lasting, p.Run(t.Context()), want)
			}
		}
	}
	const missing = "could not start: it or its interpreter does not exist"
	if err := (Program{Path: "/no/such"}).Run(t.Context()); fmt.Sprint(err) != missing {
		t.Errorf("got %q, want %q", err, missing)
	}
}

// fifo's reader sees its end once every process that has it open is gone.
func fifo(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAProgramIsKilledWithItsChildren(t *testing.T) {
	path, swept := fifo(t), false
	ctx, stop := context.WithCancel(t.Context())
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		f, _ := os.Open(path)
		defer f.Close()
		stop()
		_, _ = f.Read(make([]byte, 1))
	}()
	p := shell(`echo waiting; sleep 1000 > $0 & wait`, path)
	p.Sweep = func() { swept = true }
	if err := p.Run(ctx); fmt.Sprint(err) != "was stopped: waiting" || !swept {
		t.Errorf("got %q, and swept is %t", err, swept)
	}
	<-gone

	p = shell("sleep 1000")
	if p.Timeout = 0; fmt.Sprint(p.Run(t.Context())) != "did not finish within "+p.Timeout.String() {
		t.Errorf("a late program gave %q", p.Run(t.Context()))
	}
}

func TestWhatAProgramLeavesRunningCanStillWrite(t *testing.T) {
	for _, lasting := range []bool{false, true} {
		goOn, done := fifo(t), fifo(t)
		p := shell(`(read _ < $0; exec 3> $1; seq 50000 && echo well >&3) &`, goOn, done)
		p.Lasting = lasting
		if err := p.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(goOn, []byte("\n"), 0); err != nil {
			t.Fatal(err)
		}
		if said, _ := os.ReadFile(done); string(said) != "well\n" {
			t.Errorf("lasting %t: its child said %q", lasting, said)
		}
	}
}
