package links

import (
	"testing"

	"gangway/proto"
	"gangway/proto/link"
	"gangway/proto/outbox"
)

func TestEachNodeHearsOfEachChangeOfPaceOnce(t *testing.T) {
	l := &Links{nodes: map[proto.NodeName]*node{}, pace: link.UsualPace}
	join := func(name proto.NodeName) *node {
		n := &node{name: name, orders: outbox.New[order]()}
		l.register(n)
		return n
	}
	heard := func(n *node, want ...proto.Duration) {
		t.Helper()
		if got := n.orders.Take(); len(got) != len(want) || len(got) > 0 && got[0].Pace != want[0] {
			t.Errorf("%s got %+v, want %v", n.name, got, want)
		}
	}
	early := join("early")
	l.adjustPace(largeCluster)
	heard(early)
	for _, nodes := range []int{largeCluster + 1, largeCluster - 1, largeCluster + 1} {
		l.adjustPace(nodes)
	}
	heard(early, slowPace)
	late := join("late")
	heard(late, slowPace)
	l.adjustPace(largeCluster / 2)
	heard(early, link.UsualPace)
	heard(late, link.UsualPace)
}
