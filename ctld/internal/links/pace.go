package links

import (
	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/link"
)

// Heartbeats are most of what an idle controller does, so the nodes of a large
// cluster send them more seldom. Any slower, and QUIC's keep-alives would fall due.
const (
	largeCluster = 500
	slowPace     = 5 * proto.Second / 2
)

func paceOrder(pace proto.Duration) order {
	return order{Order: state.Order{Order: link.Order{Pace: pace}}}
}

// adjustPace tells every node when the cluster has become large, or small again.
// The margin spares one that hovers at the limit. The lock must be held.
func (l *Links) adjustPace(nodes int) {
	switch {
	case l.pace == link.UsualPace && nodes > largeCluster:
		l.pace = slowPace
	case l.pace == slowPace && nodes < largeCluster*4/5:
		l.pace = link.UsualPace
	default:
		return
	}
	for _, n := range l.nodes {
		n.orders.Put(paceOrder(l.pace))
	}
}
