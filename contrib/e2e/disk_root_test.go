//go:build root

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gangway/contrib/internal/harness"
	"gangway/proto"
	"gangway/proto/statedir"
)

// withOwnMounts runs the test again in a mount namespace of its own, and
// reports whether this is that run.
func withOwnMounts(t *testing.T) bool {
	const variable = "OWN_MOUNTS"
	if os.Getenv(variable) == t.Name() {
		return true
	}
	t.Parallel()
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), variable+"="+t.Name(), "GANGWAY_TEST_BIN="+harness.Bin(t))
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if out, err := again.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// smallDisk is a tmpfs that someone else fills.
type smallDisk struct {
	t   *testing.T
	dir string
}

// upOnSmallDisk starts a cluster with one daemon's state folder on such a disk.
func upOnSmallDisk(t *testing.T, state, size string) (cluster, smallDisk) {
	d := smallDisk{t, t.TempDir()}
	must(t, syscall.Mount("tmpfs", d.dir, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { must(t, syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	c := cluster{harness.New(t), t}
	link := filepath.Join(c.Dir, state)
	must(t, errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(d.dir, link)))
	c.Up("--sim-nodes", "1")
	return c, d
}

// leave takes all but so many MiB of what is free.
func (d smallDisk) leave(mib int64) {
	f, err := os.OpenFile(filepath.Join(d.dir, "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(d.t, err)
	defer f.Close()
	for block := make([]byte, 256<<10); err == nil; _, err = f.Write(block) {
		if space, _ := statedir.SpaceOf(d.dir); space.Free <= mib<<20 {
			return
		}
	}
}

func (d smallDisk) clear() { must(d.t, os.Remove(filepath.Join(d.dir, "filler"))) }

func (c cluster) awaitDisk(what string, wanted func(proto.DiskStatus) bool) {
	c.t.Helper()
	harness.Eventually(c.t, what, func() bool {
		status, err := c.Client().Store(c.t.Context())
		return err == nil && wanted(status.Disk)
	})
}

func (c cluster) awaitRoom() {
	c.t.Helper()
	c.awaitDisk("the disk has room, and its ballast", func(d proto.DiskStatus) bool { return d.State == proto.DiskOK && d.Ballast > 0 })
}

func TestRootControllerOutlastsAFullDisk(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	c, disk := upOnSmallDisk(t, "controller", "256m")
	pid := func() int { return statedir.Holder(disk.dir) }
	first := pid()
	var jobs []string
	for _, name := range []string{"low", "ballast", "full", "restart"} {
		jobs = append(jobs, c.submit("--wrap", "echo $$ > "+name+"; waitfor "+name+".stop"))
		c.await(name, "\n")
	}
	held := c.submit("--hold", "--wrap", "true")

	c.awaitRoom()
	roomy, err := c.Client().Store(t.Context())
	must(t, err)
	disk.leave(roomy.Disk.Minimum>>20 - 2)
	c.awaitDisk("the disk is low", func(d proto.DiskStatus) bool { return d.State == proto.DiskLow && d.Ballast > 0 })
	refused(t, c.Try("gsub", "--wrap", "true"), "the controller's disk is nearly full")
	contains(t, "gctl", c.Run("gctl", "show", "store"), "new work is refused")
	c.Write("low.stop", "")
	c.ended(jobs[0], proto.Completed, 0, 1)

	disk.leave(0)
	c.awaitDisk("the ballast has gone", func(d proto.DiskStatus) bool { return d.Ballast == 0 })
	c.Write("ballast.stop", "")
	if status, _ := c.Client().Store(t.Context()); status.Disk.State == proto.DiskLow { // or the filler has had that too
		c.ended(jobs[1], proto.Completed, 0, 1)
		c.Run("gcancel", held)
	}

	disk.leave(0)
	c.awaitDisk("the disk is full", func(d proto.DiskStatus) bool { return d.State == proto.DiskFull })
	c.Write("full.stop", "")
	c.awaitExit(c.Read("full"))
	refused(t, c.Try("gcancel", jobs[3]), "the controller's disk is full")
	contains(t, "the queue", c.Run("gq", "-h", "-o", "%i"), jobs[3])
	c.Run("gctl", "backup", "backup")
	disk.clear()
	c.ended(jobs[2], proto.Completed, 0, 1)
	c.awaitRoom()
	c.Run("grun", "true")
	equal(t, "the controller's pid", pid(), first)

	c.Kill("gctld")
	disk.leave(0)
	c.Up()
	c.Write("restart.stop", "")
	c.ended(jobs[3], proto.Completed, 0, 1)

	// With no ballast left either, it waits to start.
	c.awaitDisk("the disk is full", func(d proto.DiskStatus) bool { disk.leave(0); return d.State == proto.DiskFull })
	c.Kill("gctld")
	disk.leave(0)
	log := filepath.Join(c.Dir, "log", "gctld.log")
	pauses := func() int { return strings.Count(c.Read(log), "nothing is written until there is room") }
	before, start := pauses(), c.Command("gangway", "up", "--dir", c.Dir)
	must(t, start.Start())
	harness.Eventually(t, "the controller waits", func() bool { return pauses() > before })
	disk.clear()
	must(t, start.Wait())
	c.awaitRoom()
	c.Run("grun", "true")
}

func TestRootSuddenFillsUnderLoadCrashNothing(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	c, disk := upOnSmallDisk(t, "controller", "256m")
	first, array := statedir.Holder(disk.dir), c.submit("--array=1-100000", "-o", os.DevNull, "--wrap", "echo $GANGWAY_JOB_ID >> ran")
	for range 5 {
		ran := len(c.runs())
		harness.Eventually(t, "jobs run", func() bool { return len(c.runs()) > ran+20 })
		c.awaitDisk("the disk is full", func(d proto.DiskStatus) bool { disk.leave(0); return d.State == proto.DiskFull })
		disk.clear()
		c.awaitRoom()
	}
	c.Run("gcancel", array)
	equal(t, "the controller's pid", statedir.Holder(disk.dir), first)
}

func TestRootFullSpoolDrainsItsNode(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	c, disk := upOnSmallDisk(t, "nodes/n1", "20m")
	started := c.submit("-o", "out", "--wrap", "echo up; waitfor stop; exit 3")
	c.await("out", "up")
	disk.leave(0)
	drained := func(n proto.Node) bool { return n.Connected && strings.Contains(n.Health.Unfit, "is nearly full") }
	c.node("n1", "is drained", drained)
	contains(t, "ginfo", c.Run("ginfo", "-R", "-o", "%E"), "the disk of its spool")
	next := c.submit("--wrap", "true")
	c.Kill("n1")
	c.Up()
	c.node("n1", "is drained", drained)
	c.Write("stop", "")
	c.ended(started, proto.Failed, 3, 1)
	disk.leave(0)
	c.job(next, "waits", func(j *proto.Job) bool { return j.State == proto.Pending && j.Attempts == nil })
	disk.clear()
	c.ended(next, proto.Completed, 0, 1)
}
