package links

import (
	"context"
	"crypto/x509"
	"time"

	"gangway/ctld/internal/state"
	"gangway/proto/identity"
	"gangway/proto/link"
)

// renew sends the node a new certificate if its own is half spent, and looks
// again each day that the link lasts.
func (l *Links) renew(n *node, leaf *x509.Certificate) {
	if now := time.Now(); identity.RenewalDue(leaf, now) {
		chain, err := l.authority.IssueNode(n.name, leaf.PublicKey, now)
		if err == nil {
			leaf, err = x509.ParseCertificate(chain[0])
		}
		if err != nil {
			l.log.Error("cannot renew a node's certificate", "node", n.name, "cause", err)
			return
		}
		n.orders.Put(order{Order: state.Order{Order: link.Order{Certificate: chain}}})
	}
	day, cancel := context.WithTimeout(n.conn.Context(), 24*time.Hour)
	context.AfterFunc(day, func() {
		if cancel(); n.conn.Context().Err() == nil {
			l.renew(n, leaf)
		}
	})
}
