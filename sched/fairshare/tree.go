// Package fairshare ranks users by how little of their share they have used,
// with the Fair Tree algorithm: all users of an account that is owed more come
// before all users of one that is owed less, at every level.
//
// Usage is billed while jobs run, and fades with a half-life. Nothing here
// reads a clock or sums over a map, so equal calls give equal results.
package fairshare

import (
	"cmp"
	"slices"

	"gangway/proto"
)

// Association is a user under one account. The root's name is empty.
type Association struct {
	Account string
	User    proto.UserName
}

// Tree holds the shares and the usage. It has one owner and no locks.
type Tree struct {
	policy   proto.Policy
	root     *node
	accounts map[string]*node
	users    map[Association]*node
	running  map[proto.JobID]charge

	// contenders counts the users that have something waiting.
	contenders int
	// ranked is the time of the last ranking, which stale voids.
	ranked proto.Time
	stale  bool
}

// node is an account, or a user if it has a User.
type node struct {
	Association
	children []*node // users by name, then accounts by name
	shares   int

	meter
	waiting int

	// These are as of the last ranking. An account's factor is that of a user
	// new to it. byLevel holds the children, owed most first.
	usage, level, factor float64
	byLevel              []*node
}

func (n *node) isUser() bool { return n.User != "" }

// New returns a tree with no usage. The policy has passed its Check. An account
// that it does not list hangs under the root, and has one share as users do.
func New(policy proto.Policy) *Tree {
	t := &Tree{running: map[proto.JobID]charge{}}
	t.plant(policy)
	return t
}

// Configure replaces the policy from now on. Usage stays with its association.
func (t *Tree) Configure(now proto.Time, policy proto.Policy) {
	old, halfLife := t.users, t.policy.HalfLife
	t.plant(policy)
	for a, was := range old {
		if was.advance(now, halfLife); was.waiting > 0 || was.used > 0 {
			n := t.user(a)
			n.used, n.at, n.restored, n.waiting = was.used, was.at, was.restored, was.waiting
		}
	}
	for _, c := range t.running {
		n := t.user(c.Association)
		n.at, n.rate = old[c.Association].at, n.rate+t.rate(c.size)
	}
}

// plant builds the tree that the policy describes.
func (t *Tree) plant(policy proto.Policy) {
	t.policy, t.root, t.stale = policy, &node{shares: 1, factor: 1}, true
	t.accounts, t.users = map[string]*node{"": t.root}, map[Association]*node{}
	for _, a := range policy.Accounts {
		t.accounts[a.Name] = &node{Association: Association{Account: a.Name}, shares: *cmp.Or(a.Shares, new(1))}
	}
	for _, a := range policy.Accounts {
		t.account(a.Parent).adopt(t.accounts[a.Name])
		for user, shares := range a.Members {
			t.user(Association{a.Name, user}).shares = shares
		}
	}
}

func (t *Tree) account(name string) *node {
	if t.accounts[name] == nil {
		t.accounts[name] = t.root.adopt(&node{Association: Association{Account: name}, shares: 1, factor: t.root.factor})
	}
	return t.accounts[name]
}

func (t *Tree) user(a Association) *node {
	if t.users[a] == nil {
		account := t.account(a.Account)
		t.users[a], t.stale = account.adopt(&node{Association: a, shares: 1, factor: account.factor}), true
	}
	return t.users[a]
}

func (n *node) adopt(child *node) *node {
	at, _ := slices.BinarySearchFunc(n.children, child, func(x, y *node) int {
		if x.isUser() != y.isUser() {
			return cmp.Compare(y.User, x.User)
		}
		return cmp.Or(cmp.Compare(x.User, y.User), cmp.Compare(x.Account, y.Account))
	})
	n.children, n.byLevel = slices.Insert(n.children, at, child), append(n.byLevel, child)
	return child
}

// Join records that something of a's waits. Only users who wait count in the
// ranking, so that idle ones do not squeeze the others' factors together.
func (t *Tree) Join(a Association) {
	n := t.user(a)
	if n.waiting++; n.waiting == 1 {
		t.contenders, t.stale = t.contenders+1, true
	}
}

// Leave undoes one Join.
func (t *Tree) Leave(a Association) {
	if n := t.users[a]; n != nil && n.waiting > 0 {
		if n.waiting--; n.waiting == 0 {
			t.contenders, t.stale = t.contenders-1, true
		}
	}
}
