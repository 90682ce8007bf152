package sched

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gangway/proto"
	"gangway/proto/hostlist"
	"gangway/proto/suggest"
)

func invalid(format string, args ...any) error { return proto.Errorf(proto.Invalid, format, args...) }

func forbidden(format string, args ...any) error {
	return proto.Errorf(proto.Forbidden, format, args...)
}

func unsatisfiable(format string, args ...any) error {
	return proto.Errorf(proto.Unsatisfiable, format, args...)
}

// showName quotes a name from outside, unless it is plain.
func showName[S ~string](name S) string {
	if quoted := fmt.Sprintf("%.64q", name); quoted != `"`+string(name)+`"` {
		return quoted
	}
	return string(name)
}

// alternatives says what to write in place of an unknown word.
func alternatives[S ~string](word S, known []S) string {
	const most = 12
	var names []string
	for _, name := range known {
		if name != "" {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) == 0 {
		return "the cluster has none, so leave it out"
	}
	if nearest, ok := suggest.Nearest(string(word), names); ok && len(names) > most {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return "choose from " + strings.Join(names, ", ")
}

// nameNodes returns a hostlist that is short enough for one line.
func nameNodes(nodes []*node) string {
	const longest = 200
	names := make([]proto.NodeName, len(nodes))
	for i, n := range nodes {
		names[i] = n.name
	}
	slices.SortFunc(names, hostlist.Compare)
	list := hostlist.Compress(names)
	if len(list) > longest {
		return list[:longest] + "..."
	}
	return list
}

// nameJobs gives "job 7" or "jobs 7, 8, 9 and 2 more".
func nameJobs(runs []*tenure) string {
	const most = 5
	var ids []string
	for _, t := range runs[:min(len(runs), most)] {
		ids = append(ids, t.id.String())
	}
	switch list := strings.Join(ids, ", "); {
	case len(runs) == 1:
		return "job " + list
	case len(runs) > most:
		return fmt.Sprintf("jobs %s and %d more", list, len(runs)-most)
	default:
		return "jobs " + list
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func showNumber(x float64) string {
	if x < 1 {
		return strconv.FormatFloat(x, 'g', 2, 64)
	}
	return strconv.FormatFloat(math.Round(x*100)/100, 'f', -1, 64)
}
