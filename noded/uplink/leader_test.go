package uplink

import (
	"strings"
	"testing"

	"gangway/proto/link"
)

func TestANodeNeverForgetsTheWayToItsLeader(t *testing.T) {
	for name, c := range map[string]struct {
		known, from string
		leads       bool
		said, want  string
	}{
		"a single controller":         {"", "a", true, "", ""},
		"a leader's list":             {"a b c", "b", true, "b c d", "b c d"},
		"a follower's list":           {"a b c", "b", false, "b d", "a b c d"},
		"one that has not joined yet": {"a b c", "a", false, "", "a b c"},
		"a group's survivor":          {"a b c", "b", true, "", "b"},
	} {
		got := revise(strings.Fields(c.known), c.from, link.Standing{Leads: c.leads, Controllers: strings.Fields(c.said)})
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
