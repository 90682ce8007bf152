package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"gangway/contrib/internal/harness"
	"gangway/proto"
	"gangway/proto/client"
)

// install copies the programs, since Slurm's are installed copies too, and a
// file as the linker wrote it is slower to start.
func install(dir, bin string) error {
	if _, err := os.Stat(filepath.Join(bin, "gangway")); err != nil {
		return fmt.Errorf("%w; run 'make build', or name the programs' folder with -bin", err)
	}
	return os.CopyFS(dir, os.DirFS(bin))
}

func gangwaySystem(bin, name, isolation string) *system {
	gangway := filepath.Join(bin, "gangway")
	return &system{
		name: name, submit: filepath.Join(bin, "gsub"), launch: filepath.Join(bin, "grun"),
		queue: filepath.Join(bin, "gq"), cancel: filepath.Join(bin, "gcancel"), retry: []string{"--retries=1"},
		plan: func(dir string) (cluster, error) {
			socket := client.PersonalSocket(dir)
			c := cluster{
				up: []string{gangway, "up", "--dir", dir,
					"--sim-nodes", nodes, "--sim-cpus", cpusPerNode, "--sim-mem", mibPerNode, "--sim-gpus", gpusPerNode},
				down:    []string{gangway, "down", "--dir", dir},
				env:     append(harness.Environ(bin), client.SocketVariable+"="+socket),
				pidFile: filepath.Join(dir, "run", "gctld.pid"),
				api:     client.Local(socket),
			}
			return c, errors.Join(os.Mkdir(dir, 0o755),
				os.WriteFile(filepath.Join(dir, "gnoded.toml"), fmt.Appendf(nil, "isolation = %q\n", isolation), 0o644))
		},
	}
}

// confinedSystem is Gangway with cgroups, or nil if it can make none.
func confinedSystem(ctx context.Context, bin string, progress io.Writer) (*system, error) {
	s := gangwaySystem(bin, "Gangway with cgroups", "auto")
	var all []proto.Node
	if err := s.with(ctx, nil, func(c *cluster) (err error) {
		all, err = c.api.Nodes(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	isolation := all[0].Isolation
	if isolation.Method == proto.Subreaper {
		fmt.Fprintf(progress, "%s is left out: %s\n", s.name, isolation.Note)
		return nil, nil
	}
	s.version += " on " + string(isolation.Method)
	return s, nil
}

// slurmProfiles are those of slurm-up.sh.
var slurmProfiles = []string{"default", "tuned", "deferred", "fast", "packed"}

// slurmSystems returns a system for each profile.
func slurmSystems(scripts string) (systems []*system, err error) {
	scripts, err = filepath.Abs(scripts)
	if err != nil {
		return nil, err
	}
	bin, err := realSlurm()
	if err != nil {
		return nil, err
	}
	for _, profile := range slurmProfiles {
		systems = append(systems, &system{
			name: "Slurm " + profile, profile: profile, submit: filepath.Join(bin, "sbatch"), launch: filepath.Join(bin, "srun"),
			queue: filepath.Join(bin, "squeue"), cancel: filepath.Join(bin, "scancel"),
			plan: func(dir string) (cluster, error) {
				return cluster{
					up:      []string{filepath.Join(scripts, "slurm-up.sh"), "--" + profile, dir, nodes},
					down:    []string{filepath.Join(scripts, "slurm-down.sh"), dir},
					env:     append(harness.Environ(bin), "SLURM_CONF="+filepath.Join(dir, "slurm.conf"), "CPUS="+cpusPerNode, "MEM="+mibPerNode),
					pidFile: filepath.Join(dir, "run", "slurmctld.pid"),
				}, nil
			},
		})
	}
	return systems, nil
}

// realSlurm returns the folder of Slurm's commands, passing over Gangway's of the same names.
func realSlurm() (string, error) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if target, err := filepath.EvalSymlinks(filepath.Join(dir, "sbatch")); err == nil && filepath.Base(target) == "sbatch" {
			return filepath.Abs(dir)
		}
	}
	return "", errors.New("its sbatch is not on PATH; install slurmctld, slurmd, slurm-client and munge")
}
