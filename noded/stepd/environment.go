package stepd

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/proto/jobenv"
)

const standardPath = "/usr/local/bin:/usr/bin:/bin"

func (j *job) variables() jobenv.Job {
	return jobenv.Job{Job: &j.Job, Settings: j.Settings, Master: j.master}
}

func (j *job) node() jobenv.Node {
	h, s := j.host, &j.setup
	return jobenv.Node{
		Name: h.Name, Devices: h.Devices, Stocks: h.Stocks, GPUNames: s.GPUNames,
		Socket: h.Socket, Spool: string(j.dir), TempDir: cmp.Or(s.TempDir, "/tmp"), Interface: s.Interface,
	}
}

// complete adds to a submitted environment what depends on this host. It needs
// the owner's rights.
func (j *job) complete(env []string, login bool, dir string) []string {
	owner := j.setup.Owner
	defaults := []string{"USER=" + string(owner.Name), "LOGNAME=" + string(owner.Name)}
	if login {
		defaults = append(defaults, "HOME="+owner.Home, "SHELL="+owner.Shell)
	}
	env = jobenv.With(env, "TMPDIR", j.tempDir(env))
	env = jobenv.With(env, "PATH", j.searchPath(jobenv.Lookup(env, "PATH")))
	const libraries = "LD_LIBRARY_PATH"
	if hosts := jobenv.Lookup(j.host.Env, libraries); hosts != "" {
		env = jobenv.With(env, libraries, joinPaths(jobenv.Lookup(env, libraries), hosts))
	}
	for _, entry := range slices.Concat(defaults, j.host.Env) {
		if name, value, _ := strings.Cut(entry, "="); jobenv.Lookup(env, name) == "" {
			env = jobenv.With(env, name, value)
		}
	}
	return jobenv.With(jobenv.With(env, "PWD", dir), "HOSTNAME", string(j.host.Name))
}

// tempDir keeps the user's choice if it can be used here, and like Slurm creates
// it if need be. One that cannot was meant for another host.
func (j *job) tempDir(env []string) string {
	node := j.node()
	if chosen := node.ChosenTempDir(env); filepath.IsAbs(chosen) {
		_ = os.Mkdir(chosen, 0o700) // access says whether it is there
		if access(chosen+"/.", writable) == nil {
			return chosen
		}
	}
	return node.TempDir
}

// searchPath makes sure that the job finds grun, and srun if it came from
// sbatch. They go last in a user's own PATH, and first in the standard one.
func (j *job) searchPath(given string) string {
	ours, hosts := j.host.Programs, jobenv.Lookup(j.host.Env, "PATH")
	if j.Job.Spec.SlurmNames {
		ours += ":" + filepath.Join(ours, "slurm")
	}
	if given == "" {
		return joinPaths(ours, cmp.Or(hosts, standardPath))
	}
	return joinPaths(joinPaths(given, hosts), ours)
}

// joinPaths adds to a list of folders those of another that it lacks.
func joinPaths(first, then string) string {
	folders := filepath.SplitList(first)
	for _, folder := range filepath.SplitList(then) {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return strings.Join(folders, ":")
}
