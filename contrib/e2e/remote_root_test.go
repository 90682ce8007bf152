//go:build root

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/contrib/internal/harness"
	"gangway/proto/jobenv"
)

// The laptop's account is bob's, by name and by number, but the token is alice's.
func TestRootATokensUserIsNotTheLaptops(t *testing.T) {
	s := newSite(t)
	self, err := os.Executable()
	must(t, err)
	serve := filepath.Join(s.Work, "serve")
	s.Run("install", "-m", "755", self, serve)
	theirs := s.bob.run("gsub", "--parsable", "-w", "n1", "--", serve)

	laptop := cluster{new(*s.Cluster), t}
	laptop.Env = append(harness.Environ(""), "PATH="+jobenv.Lookup(s.Env, "PATH"), "XDG_CONFIG_HOME="+filepath.Join(s.Work, "config"))
	visitor := user{s.bob.Account, laptop}
	visitor.run("env", "GANGWAY_TOKEN="+s.alice.run("gctl", "token"), "gangway", "login", harness.ForwardTCP(t, s.address()))

	equal(t, "who and where a task is", visitor.run("grun", "sh", "-c", "echo $(id -un) $USER $PWD"), strings.Join([]string{string(s.alice.Name), string(s.alice.Name), s.alice.Home}, " "))
	job := visitor.run("gsub", "--parsable", "-w", "n1", "--chdir", s.Work, "--", serve)
	port := func(job string) string { return strings.TrimSpace(s.await("port."+job+".n1", "\n")) }
	own, foreign := port(job), port(theirs)
	equal(t, "gq --me", visitor.run("gq", "--me", "-h", "-t", "running", "-n", "serve", "-o", "%i"), job)
	equal(t, "gacct's jobs", visitor.run("gacct", "-nPX", "--name", "serve", "-o", "JobID"), job)

	laptop.forward("own", job, own).check(s.cluster, "n1")
	f := laptop.forward("foreign", job, foreign)
	f.expectRefusal()
	s.await("foreign", "none of its processes listens there")

	visitor.run("gcancel", "--me")
	s.job(job, "ends", over)
	s.job(theirs, "goes on", running)
}
