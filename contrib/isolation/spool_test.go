//go:build root || cgroup2

package isolation

import (
	"os"
	"strings"
	"testing"

	"gangway/contrib/internal/harness"
	"gangway/proto"
)

// A job may write in one folder of the node's spool.
const ownFolder = `cd "$(dirname $GANGWAY_HEARTBEAT_FILE)"; echo $GANGWAY_JOB_SPOOL; `

func TestRootSpoolIsClearedWhateverTheJobLeft(t *testing.T) {
	c := rootCluster(t, "")
	c.configure("")
	user, as := c.nobody()
	c.Run("chown", "-R", string(user.Name), c.Dir)
	equal(t, "the start's status", harness.Finish(as("gangway", "up", "--dir", c.Dir, "--sim-nodes", "1")).Status, 0)
	harness.Finish(as("gsub", "--wait", "-o", "out", "--wrap", ownFolder+"mkdir a; touch a/b; chmod 0 a ."))
	spool := c.await("out", 1)
	harness.Eventually(t, "the job's spool is gone", func() bool { return !exists(spool) })
}

func TestRootSpoolGainsTheJobNothingAndStopsNoDaemon(t *testing.T) {
	c := rootCluster(t, "")
	_, as := c.nobody()
	c.simulate()
	c.Run("sh", "-c", "mkdir -m 777 open; mkdir -m 755 open/roots; touch open/roots/precious")
	harness.Finish(as("gsub", "--wait", "-o", "out", "--wrap", ownFolder+"mv $GANGWAY_SUBMIT_DIR/open ."))
	spool := c.await("out", 1)
	harness.Eventually(t, "the job's record is gone", func() bool { return !exists(spool + "/record") })
	c.Kill("n1")
	c.Up()
	equal(t, "whether a file that the job could not remove is kept", exists(spool+"/own/open/roots/precious"), true)
	equal(t, "the next job's output", c.Run("grun", "echo", "well"), "well")
}

func TestRootFoldersDoNotPassBetweenUsers(t *testing.T) {
	c := rootCluster(t, "")
	_, as := c.nobody()
	c.oneAtATime()
	first := harness.Finish(as("gsub", "--parsable", "-o", "out", "--wrap", "echo $TMPDIR $GANGWAY_ARTIFACTS\n"+until("watched")))
	var watched []*os.File
	for path := range strings.FieldsSeq(c.await("out", 1)) {
		folder, err := os.Open(path)
		must(t, err)
		defer folder.Close()
		watched = append(watched, folder)
	}
	c.Write("watched", "")
	c.ended(strings.TrimSpace(first.Stdout), proto.Completed)
	c.submit("-o", "next", "--wrap", "touch $TMPDIR/secret $GANGWAY_ARTIFACTS/secret; echo done; sleep 1000")
	c.await("next", 1)
	for _, folder := range watched {
		names, _ := folder.Readdirnames(0) // one that was removed has none
		equal(t, "what the first user's folder shows", len(names), 0)
	}
}
