package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"gangway/contrib/internal/harness"
)

// Every command pays for every linked package's variables, mostly in fresh pages of memory.
func TestPackagesDoLittleAtStart(t *testing.T) {
	t.Parallel()
	const most = 30 << 10
	for program, packages := range map[string]string{"gsub": `\S+`, "gangway": `gangway/\S+`} {
		cmd := exec.Command(filepath.Join(harness.Bin(t), program), "--version")
		cmd.Env = []string{"GODEBUG=inittrace=1"}
		trace, err := cmd.CombinedOutput()
		inits := regexp.MustCompile(`init (`+packages+`) @.* (\d+) bytes`).FindAllStringSubmatch(string(trace), -1)
		if err != nil || inits == nil {
			t.Fatalf("%s: %v\n%s", program, err, trace)
		}
		for _, m := range inits {
			if size, _ := strconv.Atoi(m[2]); size > most {
				t.Errorf("in %s, %s allocates %d bytes at start; do that on first use, as package lazy does", program, m[1], size)
			}
		}
	}
}
