package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// list returns, for each package, the paths in one of go list's fields.
func list(t *testing.T, field string, patterns ...string) map[string][]string {
	t.Helper()
	args := append([]string{"list", "-f", `{{.ImportPath}} {{join .` + field + ` " "}}`}, patterns...)
	out, err := exec.Command("go", args...).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go %q: %v", args, err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	return packages
}

func folder(path string) string {
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "gangway/"), "/")
	return top
}

func TestFoldersImportOnlyWhatLiesBelowThem(t *testing.T) {
	allowed := map[string][]string{
		"gres":    {},
		"proto":   {"gres"},
		"sched":   {"gres", "proto"},
		"ctld":    {"gres", "proto", "sched"},
		"noded":   {"gres", "proto"},
		"cmd":     {"gres", "proto", "sched", "ctld", "noded"},
		"contrib": {"gres", "proto", "sched", "ctld", "noded", "cmd"},
		"deploy":  {"gres", "proto", "contrib"},
	}
	for path, imports := range list(t, "Imports", "gangway/...") {
		may, known := allowed[folder(path)]
		if !known {
			t.Errorf("%s is outside the top-level folders", path)
		}
		for _, imported := range imports {
			if strings.HasPrefix(imported, "gangway/") && folder(imported) != folder(path) && !slices.Contains(may, folder(imported)) {
				t.Errorf("%s imports %s; it may use only %v", path, imported, may)
			}
		}
	}
}

func TestTheCoresDoNoIO(t *testing.T) {
	const why = "equal input must give equal output, so that tests can replay it"
	outside := []string{"os", "os/exec", "syscall", "net/http", "math/rand", "math/rand/v2", "crypto/rand", "sync", "context", "log", "log/slog", "gangway/proto/client"}
	for path, imports := range list(t, "Imports", "gangway/sched", "gangway/ctld/internal/state", "gangway/proto", "gangway/gres") {
		for _, imported := range imports {
			if slices.Contains(outside, imported) {
				t.Errorf("%s imports %s: %s", path, imported, why)
			}
		}
	}
}

func TestProgramsLinkOnlyWhatTheyNeed(t *testing.T) {
	const badger, nvml, prometheus, quic = "github.com/dgraph-io/badger", "github.com/NVIDIA/go-nvml", "github.com/prometheus", "github.com/quic-go"
	const bpf, tablewriter, toml = "github.com/cilium/ebpf", "github.com/olekukonko", "github.com/pelletier"
	const slow = "it slows every command's start"
	for program, forbidden := range map[string]map[string]string{
		"gangway/cmd/gangway": {badger: slow, prometheus: slow, bpf: slow, nvml: "it needs cgo"},
		"gangway/cmd/gsub":    {badger: slow, prometheus: slow, bpf: slow, tablewriter: slow, toml: slow, "gangway/sched": slow, nvml: "it needs cgo"},
		"gangway/cmd/gctld":   {nvml: "it needs cgo"},
		"gangway/cmd/gnoded":  {nvml: "a driver that hangs or crashes must not take the daemon with it", badger: "nodes have no store"},
		"gangway/cmd/gstepd":  {nvml: "it needs cgo", badger: "there is one for each job", prometheus: "there is one for each job", quic: "there is one for each job", bpf: "there is one for each job"},
	} {
		for _, dependency := range list(t, "Deps", program)[program] {
			for prefix, why := range forbidden {
				if strings.HasPrefix(dependency, prefix) {
					t.Errorf("%s links %s: %s", program, dependency, why)
				}
			}
		}
	}
}
