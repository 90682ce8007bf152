// Command bench gives Gangway and real Slurm the same work on this machine, in
// turns, and prints the medians and their ratios. Run it with 'make bench'.
//
// Each turn has a new cluster of four simulated nodes, and no other is up.
// Slurm tries the profiles of slurm-up.sh, and each row has its best. Gangway
// runs as 'gangway up' starts it, but like Slurm without cgroups. Where it can,
// it also runs with them, which counts in no ratio. The clusters lie under
// TMPDIR, which should be on a real disk, or Gangway's synced commits cost nothing.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

type options struct {
	bin, slurmScripts  string
	noSlurm, noCgroups bool
	rows, profiles     []string
	repeats            int
	sizes
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	o, err := parse(os.Args[1:])
	if err == nil {
		err = run(ctx, o, os.Stdout, os.Stderr)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse(args []string) (o options, err error) {
	var names []string
	for _, t := range o.trials() {
		names = append(names, t.name)
	}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	rows := flags.String("rows", strings.Join(names, ","), "`list` of what to measure")
	profiles := flags.String("profiles", "", "`list` of the profiles that Slurm tries, in place of each row's own")
	flags.StringVar(&o.bin, "bin", "bin", "`folder` of Gangway's programs")
	flags.StringVar(&o.slurmScripts, "slurm-scripts", "contrib/slurm", "`folder` of slurm-up.sh and slurm-down.sh")
	flags.BoolVar(&o.noSlurm, "no-slurm", false, "measure Gangway alone, and check no ratio")
	flags.BoolVar(&o.noCgroups, "no-cgroups", false, "leave out Gangway with cgroups")
	flags.IntVar(&o.repeats, "repeats", 3, "turns of each system at each row")
	flags.IntVar(&o.samples, "samples", 9, "samples of each latency in a turn")
	flags.IntVar(&o.tasks, "array", 5000, "tasks of the array")
	flags.IntVar(&o.jobs, "jobs", 2000, "separate jobs")
	flags.IntVar(&o.pending, "pending", 50000, "jobs in the queue")
	flags.IntVar(&o.clients, "clients", 8, "clients that submit at once")
	_ = flags.Parse(args) // it exits on an error
	if flags.NArg() > 0 {
		return o, fmt.Errorf("%q is not a flag; -help lists them", flags.Arg(0))
	}
	if o.rows, err = choose("rows", *rows, names); err != nil {
		return o, err
	}
	if *profiles != "" {
		o.profiles, err = choose("profiles", *profiles, slurmProfiles)
	}
	flags.Visit(func(f *flag.Flag) {
		if n, ok := f.Value.(flag.Getter).Get().(int); ok && n < 1 {
			err = fmt.Errorf("-%s is %d; it must be at least 1", f.Name, n)
		} else if (f.Name == "slurm-scripts" || f.Name == "profiles") && o.noSlurm {
			err = fmt.Errorf("-%s has no effect with -no-slurm; remove one", f.Name)
		}
	})
	return o, err
}

func choose(flag, list string, known []string) ([]string, error) {
	chosen := strings.Split(list, ",")
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("-%s has %q; choose from %s", flag, name, strings.Join(known, ","))
		}
	}
	return chosen, nil
}

func run(ctx context.Context, o options, stdout, progress io.Writer) (err error) {
	c := &contest{progress: progress}
	for _, t := range o.trials() {
		if o.profiles != nil {
			t.profiles = o.profiles
		}
		if slices.Contains(o.rows, t.name) {
			c.trials = append(c.trials, t)
		}
	}
	if !o.noSlurm {
		if c.slurm, err = slurmSystems(o.slurmScripts); err != nil {
			return fmt.Errorf("cannot start Slurm: %w; or measure Gangway alone with -no-slurm", err)
		}
	}
	bin, err := os.MkdirTemp("", "gangway-bench-bin.")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	if err := install(bin, o.bin); err != nil {
		return err
	}
	c.gangway = gangwaySystem(bin, "Gangway", "off")
	if !o.noCgroups {
		if c.confined, err = confinedSystem(ctx, bin, progress); err != nil {
			return err
		}
	}
	for repeat := range o.repeats {
		fmt.Fprintf(progress, "Repeat %d of %d\n", repeat+1, o.repeats)
		if err := c.round(ctx, repeat); err != nil {
			return err
		}
	}
	return errors.Join(c.print(stdout), c.check())
}
