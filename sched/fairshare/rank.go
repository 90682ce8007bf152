package fairshare

import (
	"cmp"
	"slices"

	"gangway/proto"
)

// rankInterval is how long a ranking lasts while only usage changes.
const rankInterval = proto.Second / 10

// Rank brings the factors up to date.
func (t *Tree) Rank(now proto.Time) {
	// Fading alone changes no order.
	if !t.stale && (len(t.running) == 0 || t.ranked <= now && now < t.ranked.Add(rankInterval)) {
		return
	}
	t.ranked, t.stale = now, false
	t.measure(t.root, now)
	r := ranking{contenders: max(t.contenders, 1)}
	r.walk([]*node{t.root})
}

// Factor is 1 less the part of the waiting users who ranked ahead of a at the
// last Rank. Someone unknown ranks first in their account.
func (t *Tree) Factor(a Association) float64 {
	if n := cmp.Or(t.users[a], t.accounts[a.Account]); n != nil {
		return n.factor
	}
	return 1
}

// measure sets the usage of n, and the usage and level of all below it.
func (t *Tree) measure(n *node, now proto.Time) {
	n.usage = n.read(now, t.policy.HalfLife)
	for _, child := range n.children {
		t.measure(child, now)
		n.usage += child.usage
	}
	shares := n.childShares()
	for _, child := range n.children {
		child.level = level(part(float64(child.shares), shares), part(child.usage, n.usage))
	}
	slices.SortFunc(n.byLevel, owedMore)
}

func (n *node) childShares() (sum float64) {
	for _, child := range n.children {
		sum += float64(child.shares)
	}
	return sum
}

func part(x, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return x / whole
}

// leastUsage stands in for none, so that of the unused the larger share is first.
const leastUsage = 1e-20

// level is above 1 for one who has used less than their share. It is rounded,
// so that equal histories tie however their sums were formed.
func level(share, usage float64) float64 { return float64(float32(share / max(usage, leastUsage))) }

func owedMore(a, b *node) int { return cmp.Compare(b.level, a.level) }

// ranking is one walk over the tree, from the user owed most.
type ranking struct {
	contenders int
	// ahead counts the waiting users before the present tie; seen, all so far.
	ahead, seen int
}

// walk ranks siblings, given in order. Users who tie share a rank, with each
// other and with the first user of an account that they tie with. Accounts
// that tie have their children ranked together.
func (r *ranking) walk(siblings []*node) {
	for len(siblings) > 0 {
		var below []*node
		for tie := siblings[0].level; len(siblings) > 0 && siblings[0].level == tie; siblings = siblings[1:] {
			r.place(siblings[0])
			below = append(below, siblings[0].byLevel...)
		}
		slices.SortFunc(below, owedMore)
		r.walk(below)
		r.ahead = r.seen
	}
}

func (r *ranking) place(n *node) {
	n.factor = 1 - float64(r.ahead)/float64(r.contenders)
	r.seen += min(n.waiting, 1)
}

// disown takes the shares from what a policy with accounts has no place for:
// accounts that it does not list, their users, and users under the root.
func (t *Tree) disown() {
	for _, n := range t.root.children {
		if len(t.policy.Accounts) > 0 && !slices.ContainsFunc(t.policy.Accounts, func(a proto.Account) bool { return a.Name == n.Account }) {
			n.shares = 0
			for _, user := range n.children {
				user.shares = 0
			}
		}
	}
}

// Rows lists the tree as of now, each account before what it holds. It fills in
// the shares, the usage and what runs. It ranks a copy, so that looking changes
// no decision.
func (t *Tree) Rows(now proto.Time) []proto.ShareRow {
	view := New(t.policy)
	for a, n := range t.users {
		copied := view.user(a)
		copied.meter, copied.waiting = n.meter, n.waiting
	}
	view.contenders = t.contenders
	view.Rank(now)
	view.disown()
	running := map[Association]proto.ShareRow{}
	for _, c := range t.running {
		row := running[c.Association]
		running[c.Association] = proto.ShareRow{Jobs: row.Jobs + 1, GPUs: row.GPUs + c.size.GPUs}
	}

	var rows []proto.ShareRow
	var list func(n *node, depth int, shares, usage float64) proto.ShareRow
	list = func(n *node, depth int, shares, usage float64) proto.ShareRow {
		row, at := running[n.Association], len(rows)
		row.Account, row.User, row.Depth = cmp.Or(n.Account, proto.RootAccount), n.User, depth
		row.Shares, row.NormShares = n.shares, part(float64(n.shares), shares)
		row.Usage, row.NormUsage = n.usage, part(n.usage, usage)
		if n.isUser() {
			row.FairShare = n.factor
		}
		rows, shares = append(rows, row), n.childShares()
		for _, child := range n.children {
			below := list(child, depth+1, shares, n.usage)
			rows[at].Jobs += below.Jobs
			rows[at].GPUs += below.GPUs
		}
		return rows[at]
	}
	list(view.root, 0, 1, view.root.usage)
	return rows
}
