package isolation

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/contrib/internal/harness"
)

// oneAtATime starts a node whose jobs follow each other through the same supervisors and folders.
func (c cluster) oneAtATime() {
	c.configure("isolation = 'off'\ntmp_dir = 'WORK'")
	c.Up("--sim-nodes", "1", "--sim-cpus", "1")
}

func TestNothingPassesFromJobToJob(t *testing.T) {
	c := newCluster(t)
	c.oneAtATime()
	c.Write("look", `#!/bin/sh
echo $PPID >> supervisors
echo "mark=$MARK slack=$(cat /proc/self/timerslack_ns) $(umask)" $(ls /proc/self/fd) $(ls -A $TMPDIR)$(ls -A $GANGWAY_ARTIFACTS) \
	$(stat -c %a $TMPDIR $GANGWAY_ARTIFACTS $GANGWAY_JOB_SPOOL) $(ls $GANGWAY_JOB_SPOOL)
`)
	look := func() string {
		c.Run("sh", "-c", "umask 022; gsub --wait -o seen look")
		return strings.TrimSpace(c.Read("seen"))
	}
	const fresh = "mark= slack=50000 0022 0 1 2 3 700 700 711 journal own record script"
	messes := []string{
		"true",
		"touch $TMPDIR/left $GANGWAY_HEARTBEAT_FILE",
		"chmod 777 $TMPDIR $GANGWAY_ARTIFACTS",
		"touch $GANGWAY_ARTIFACTS/result; grun echo step; sleep 1000 &",
	}
	for _, mess := range messes {
		c.Run("sh", "-c", `umask 077; MARK=mine gsub --wait -o /dev/null --wrap "$0"`, mess)
		equal(t, "what a job finds after "+mess, look(), fresh)
	}
	supervisors := slices.Compact(slices.Sorted(strings.FieldsSeq(c.Read("supervisors"))))
	equal(t, "whether a supervisor was reused", len(supervisors) < len(messes), true)
}

func TestJobsLeaveNothingOpenOrOnDisk(t *testing.T) {
	const jobs = 40
	c := newCluster(t)
	c.oneAtATime()
	c.Run("gsub", "--wait", fmt.Sprint("--array=1-", jobs), "--wrap", "echo $PPID >> supervisors; echo output")
	count := func(pattern string) int {
		found, err := filepath.Glob(pattern)
		must(t, err)
		return len(found)
	}
	spool := filepath.Join(c.Dir, "nodes", c.daemon(), "spool")
	harness.Eventually(t, "the spool is empty", func() bool { return count(spool+"/attempts/*") == 0 })
	equal(t, "the temporary folders", count(c.Work+"/job*"), 0)
	equal(t, "whether the spare folders are few", count(spool+"/spare/*") < jobs/2, true)
	for pid := range strings.FieldsSeq(c.Read("supervisors") + c.Read(filepath.Join(c.Dir, "run", c.daemon()+".pid"))) {
		if open, _ := os.ReadDir("/proc/" + pid + "/fd"); len(open) >= jobs*3/4 { // a surplus supervisor may have gone
			t.Fatalf("process %s has %d files open after %d jobs", pid, len(open), jobs)
		}
	}
}
