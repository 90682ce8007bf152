package sched

import (
	"fmt"
	"slices"
	"strings"
)

// absence says what a route waits for, which the nodes as they are cannot
// serve however idle they become.
func (s *Scheduler) absence(r *route) string {
	var impaired []*node
	away := make([]*node, 0, len(s.absent.nodes))
	for _, n := range s.known {
		switch _, suits := r.bidEmpty(n); {
		case !suits:
		case !n.available:
			away = append(away, n)
		case r.impaired(n):
			impaired = append(impaired, n)
		}
	}
	var causes []string
	if len(away) > 0 {
		causes = append(causes, s.nameAway(away))
	}
	if impaired != nil {
		causes = append(causes, "GPUs that are withheld on "+nameNodes(impaired)+": "+r.firstWithheld(impaired))
	}
	return "it needs " + strings.Join(causes, "; or ")
}

// absent is a list of nodes with its words, as of a version. Many routes wait for the same ones.
type absent struct {
	version uint64
	nodes   []*node
	words   string
}

func (s *Scheduler) nameAway(nodes []*node) string {
	if s.absent.version != s.version || !slices.Equal(s.absent.nodes, nodes) {
		s.absent = absent{s.version, nodes, "nodes that are down, drained or out of reach: " + nameNodes(nodes) + ownWord(nodes)}
	}
	return s.absent.words
}

// impaired reports whether n would take more of the shape if it withheld no GPU.
func (sh *shape) impaired(n *node) bool {
	all, suits := sh.offer(n, n.total)
	left, still := sh.offer(n, n.usable)
	return suits != still || left.load != all.load
}

// subjectOf names one of the nodes that have just been listed.
func subjectOf(n *node, listed []*node) string {
	if len(listed) == 1 {
		return "it"
	}
	return string(n.name)
}

// ownWord gives the reason of the first of the nodes that has closed itself.
func ownWord(nodes []*node) string {
	i := slices.IndexFunc(nodes, func(n *node) bool { return n.info.Leaving || n.info.Health.Unfit != "" })
	switch {
	case i < 0:
		return ""
	case nodes[i].info.Leaving:
		return fmt.Sprintf(" (%s is shutting down)", subjectOf(nodes[i], nodes))
	}
	return fmt.Sprintf(" (%s is unfit: %s)", subjectOf(nodes[i], nodes), nodes[i].info.Health.Unfit)
}

// firstWithheld says what is wrong with a GPU of the first node, if it can with one that the shape could use.
func (sh *shape) firstWithheld(nodes []*node) string {
	n := nodes[0]
	gpus := n.withheld()
	if wanted := gpus & sh.matching(n, sh.gpuKind()); wanted != 0 {
		gpus = wanted
	}
	health, detail := n.info.GPUHealth(gpus.First())
	text := fmt.Sprint("GPU ", gpus.First())
	if len(nodes) > 1 {
		text += " of " + string(n.name)
	}
	text += " is " + string(health)
	if detail != "" {
		text += " (" + detail + ")"
	}
	return text
}
