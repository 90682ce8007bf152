package jobenv

import (
	"slices"
	"strings"
)

// A user may set these variables, and otherwise each node does. What one node
// set must not pass for the user's choice on another, or in another job.

const (
	tempVariable = "GANGWAY_TMPDIR"
	// defaultsVariable lists, as NAME=VALUE, the interfaces that a node chose.
	defaultsVariable = "GANGWAY_DEFAULTS"
)

func (n Node) addInterface(v *variables, inherited []string) {
	before := strings.Fields(Lookup(inherited, defaultsVariable))
	var now []string
	// NCCL takes a name as a prefix, unless it follows an equals sign.
	for _, d := range [][2]string{{"NCCL_SOCKET_IFNAME", "=" + n.Interface}, {"GLOO_SOCKET_IFNAME", n.Interface}} {
		name, value := d[0], d[1]
		if given := Lookup(inherited, name); given != "" && !slices.Contains(before, name+"="+given) {
			continue
		}
		if v.setIf(name, value, n.Interface != ""); n.Interface != "" {
			now = append(now, name+"="+value)
		}
	}
	v.setIf(defaultsVariable, strings.Join(now, " "), len(now) > 0)
}

// ChosenTempDir returns the TMPDIR in an inherited environment, unless that is
// this job's own, or lies in the one that another job or node had.
func (n Node) ChosenTempDir(inherited []string) string {
	given, theirs := Lookup(inherited, "TMPDIR"), Lookup(inherited, tempVariable)
	if given == n.TempDir || theirs != "" && theirs != n.TempDir && strings.HasPrefix(given+"/", theirs+"/") {
		return ""
	}
	return given
}
