// Command scale loads a real controller with thousands of played nodes and up to
// a million jobs, prints what it measures, and fails if a goal is missed. The
// links are real QUIC; the nodes' hardware and the execution of jobs are simulated.
//
//	scale [flags] [scenario...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	bin, profiles                                              string
	nodes, jobs, users, pending, history, gang, burst, samples int
	// watch is how long an idle cluster, or one that is polled, is watched for.
	watch, soak time.Duration
}

type scenario struct {
	name, about string
	run         func(context.Context, *options, *report) error
}

var scenarios = []scenario{
	{"restart", "Every node reconnects after kill -9", restart},
	{"queue", "The memory of a deep queue", deepQueue},
	{"latency", "Starts beside a deep queue", latency},
	{"jobs", "Ten times the jobs", moreJobs},
	{"nodes", "Ten times the nodes", moreNodes},
	{"history", "Ten times the history", moreHistory},
	{"gang", "A large gang", gang},
	{"rate", "Jobs a second, with one controller and with three", rate},
	{"soak", "Steady churn (only if named)", soak},
}

func main() {
	// The played nodes share the processors with the controller, and should leave it most.
	debug.SetGCPercent(200)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	o, chosen, err := parse(args)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "The controller, the commands and the QUIC links are real. The nodes are played by one process on the same machine: their GPUs and the execution of jobs are simulated.")
	var failures []error
	for _, s := range chosen {
		r, began := new(report), time.Now()
		err := s.run(ctx, o, r)
		fmt.Fprintf(out, "\n## %s: %s (%s)\n\n%s", s.name, s.about, time.Since(began).Round(time.Second), r)
		if err = errors.Join(err, r.missed()); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		if ctx.Err() != nil {
			break
		}
		debug.FreeOSMemory()
	}
	return errors.Join(failures...)
}

func parse(args []string) (o *options, chosen []scenario, err error) {
	o = new(options)
	flags := flag.NewFlagSet("scale", flag.ContinueOnError)
	flags.StringVar(&o.bin, "bin", "bin", "the folder with Gangway's programs")
	flags.StringVar(&o.profiles, "profiles", "", "save the controller's CPU and heap profiles in this folder")
	flags.DurationVar(&o.watch, "watch", 10*time.Second, "how long to watch an idle cluster (restart), or a polled one (latency)")
	flags.DurationVar(&o.soak, "soak", 30*time.Minute, "length of the soak")
	sizes := []struct {
		value        *int
		name         string
		usual, least int
		about        string
	}{
		{&o.nodes, "nodes", 5000, 20, "nodes (restart, nodes); a fifth of them (latency); a fiftieth (the others but gang)"},
		{&o.jobs, "jobs", 1_000_000, 10, "pending jobs (queue)"},
		{&o.users, "users", 1000, 2, "users"},
		{&o.pending, "pending", 100_000, 10, "pending jobs (latency, jobs); a tenth of them (nodes)"},
		{&o.history, "history", 200_000, 20, "ended jobs (history)"},
		{&o.gang, "gang", 1024, 2, "nodes of the gang (gang)"},
		{&o.burst, "burst", 20_000, 1, "jobs to run (rate)"},
		{&o.samples, "samples", 5, 1, "samples of a slow measure; quick ones get ten times as many"},
	}
	for _, s := range sizes {
		flags.IntVar(s.value, s.name, s.usual, s.about)
	}
	flags.Usage = func() {
		fmt.Fprint(flags.Output(), "Usage: scale [flags] [scenario...]\n\n")
		for _, s := range scenarios {
			fmt.Fprintf(flags.Output(), "  %-8s %s\n", s.name, s.about)
		}
		fmt.Fprintln(flags.Output())
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return nil, nil, err
	}
	for _, s := range sizes {
		if *s.value < s.least {
			return nil, nil, fmt.Errorf("-%s is %d; use %d or more", s.name, *s.value, s.least)
		}
	}
	if o.watch <= 0 || o.soak <= 0 {
		return nil, nil, errors.New("-watch and -soak must be above zero; write a time such as 10s")
	}
	if o.bin, err = filepath.Abs(o.bin); err != nil {
		return nil, nil, err
	}
	chosen, err = choose(flags.Args())
	return o, chosen, err
}

func choose(names []string) (chosen []scenario, err error) {
	if len(names) == 0 {
		return scenarios[:len(scenarios)-1], nil
	}
	for _, name := range names {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if strings.HasPrefix(name, "-") {
			return nil, fmt.Errorf("%s comes after a scenario; put the flags first", name)
		} else if i < 0 {
			return nil, fmt.Errorf("there is no scenario %q; -help lists them", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

// fewNodes is the size of the clusters in which the nodes are not what is measured.
func (o *options) fewNodes() int { return max(4, o.nodes/50) }
