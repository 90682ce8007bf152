package engine

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"strconv"
	"testing"

	"gangway/ctld/config"
	"gangway/ctld/internal/state"
	"gangway/ctld/internal/store"
	"gangway/proto"
	"gangway/proto/link"
)

// submission is the i'th of some jobs of 100 shapes from 1,000 users.
func submission(i int) state.Submit {
	user := proto.User{Name: proto.UserName(fmt.Sprint("user", i%1000)), UID: 10_000 + i%1000, GID: 100}
	home, name := "/home/"+string(user.Name)+"/project", "train-"+strconv.Itoa(i)
	return state.Submit{
		Caller: state.Caller{User: user}, Key: state.HashKey(user.Name, name),
		Script: state.NewBlob([]byte("#!/bin/sh\n")), Env: state.NewBlob([]byte(home)),
		Spec: proto.JobSpec{
			Kind: proto.ScriptJob, Name: name, Args: []string{"--seed", strconv.Itoa(i)}, ScriptPath: home + "/train.sh",
			WorkDir: home, SubmitDir: home, SubmitHost: "login1", Umask: new(0o22),
			TimeLimit: proto.Duration(1+i/1000%10) * proto.Hour, Resources: proto.Resources{CPUsPerTask: 5 + i/10_000%10},
		},
	}
}

// started returns an engine with one node, which has room for one submission.
func started(b *testing.B) (e *Engine, stop func()) {
	b.Helper()
	s, err := store.Open(b.TempDir(), slog.Default())
	must(b, err)
	b.Cleanup(func() { must(b, s.Close()) })
	e, err = New(s)
	must(b, err)
	settings := config.Default()
	configure, err := settings.Command()
	must(b, err)
	configure.Settings.MaxJobs, configure.Settings.MaxJobsPerUser = 0, 0
	_, err = e.Setup(configure, state.Join{Name: "n1"}, state.Connect{Name: "n1", Hello: link.Hello{Inventory: proto.Inventory{CPUs: 14, Memory: 1 << 20}}})
	must(b, err)
	ctx, cancel := context.WithCancel(b.Context())
	ended := make(chan error)
	go func() { ended <- e.Run(ctx) }()
	return e, func() { cancel(); must(b, <-ended) }
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// fill submits n jobs, so many to a commit.
func fill(b *testing.B, e *Engine, n, together int) {
	b.Helper()
	var chunk state.SubmitEach
	for i := range n {
		if chunk = append(chunk, submission(i)); len(chunk) < together && i < n-1 {
			continue
		}
		result, err := e.Do(chunk)
		if must(b, err); result.Each[0].Error != nil {
			b.Fatal(result.Each[0].Error)
		}
		chunk = nil
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkSubmit is for a job that has to wait, and is on disk.
func BenchmarkSubmit(b *testing.B) {
	for _, together := range []int{1, 250} {
		b.Run(fmt.Sprint(together, " to a commit"), func(b *testing.B) {
			e, stop := started(b)
			defer stop()
			b.ReportAllocs()
			b.ResetTimer()
			fill(b, e, b.N, together)
		})
	}
}

// BenchmarkRestore is for each of a long queue's jobs. Give it -benchtime=100000x.
func BenchmarkRestore(b *testing.B) {
	e, stop := started(b)
	fill(b, e, b.N, 250)
	stop()
	before := liveBytes()
	b.ReportAllocs()
	b.ResetTimer()
	restored, err := New(e.store)
	b.StopTimer()
	must(b, err)
	b.ReportMetric((liveBytes()-before)/float64(b.N), "B-kept/op")
	runtime.KeepAlive([]*Engine{e, restored})
}
