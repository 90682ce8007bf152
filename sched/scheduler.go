package sched

import (
	"slices"

	"github.com/google/btree"

	"gangway/proto"
	"gangway/sched/fairshare"
	"gangway/sched/priority"
)

// treeDegree suits trees of a few to a million small items.
const treeDegree = 16

// Scheduler holds the nodes, the queue and what runs where. It has one owner
// and no locks.
type Scheduler struct {
	config Config
	rules  *rules
	queue  queue
	// bays are those that have classes in them.
	bays        []*bay
	submissions table[submission]
	// promises are the last review's reservations, and pledges what it kept under limits.
	promises, pledges []*slot

	shares    *fairshare.Tree
	predictor *priority.Predictor
	ledger    ledger
	// clock is the latest time at which something is known to have happened.
	clock proto.Time

	// nodes also holds unknown nodes while something occupies them.
	nodes map[proto.NodeName]*node
	// known are the nodes by tier and name; vacancies, those with a CPU to
	// spare, in the order in which placement prefers them.
	known     []*node
	vacancies *btree.BTreeG[vacancy]
	// owners counts the nodes that run only one user's jobs.
	owners map[proto.UserName]int
	// labels counts the nodes that have each label, and capacity all that they have.
	labels   map[string]int
	capacity struct{ gpus, cpus int }

	// pools are cheapest first, and members counts the known nodes of each.
	pools   []*pool
	members map[proto.PoolName]int

	running map[proto.JobID]*tenure
	// ends are the bookings that have an end, soonest first.
	ends   *btree.BTreeG[*booking]
	serial uint64

	// version rises when a node or the configuration changes.
	version uint64
	routes  map[routeKey]*route
	cached  int // bytes of routes
	absent  absent
	// gains rises whenever a waiting job might now fit sooner than promised,
	// and releases whenever something that a pass held is let go.
	gains    uint64
	releases int

	// last is the last pass's plan, and changed is true if anything has happened since.
	last    *Plan
	changed bool
	changes
	bounds bounds
	pace   pace
	// work is what the pass under way, or the last, has done.
	work int
}

// New returns a scheduler with no nodes and no jobs.
func New(config Config) *Scheduler {
	s := &Scheduler{
		queue:       newQueue(),
		nodes:       map[proto.NodeName]*node{},
		vacancies:   btree.NewG(treeDegree, vacancy.before),
		owners:      map[proto.UserName]int{},
		labels:      map[string]int{},
		members:     map[proto.PoolName]int{},
		running:     map[proto.JobID]*tenure{},
		submissions: table[submission]{},
		bounds:      defaultBounds,
		shares:      fairshare.New(config.Policy),
		predictor:   priority.NewPredictor(),
		ledger:      ledger{spent: map[termsKey]Spent{}},
		ends:        btree.NewG(treeDegree, (*booking).endsBefore),
	}
	s.Configure(config)
	return s
}

// Configure replaces the policy.
func (s *Scheduler) Configure(config Config) {
	config.Partitions = slices.Clone(config.Partitions)
	s.standDown()
	s.reshaped()
	for _, c := range s.queue.classes {
		s.grant(c, nil)
		s.unseat(c)
		s.queue.refresh(c)
	}
	s.pace.eager = true
	if config.DefaultMemPerCPU != s.config.DefaultMemPerCPU {
		for _, n := range s.known {
			n.changed = s.version
		}
	}
	s.config = config
	s.rules, s.ledger.end = newRules(&config), 0
	s.pools = s.newPools()
	s.shares.Configure(s.clock, config.Policy)
	for _, n := range s.known {
		n.windows = s.rules.windowsOn(n)
	}
	for _, t := range s.running {
		s.meter(t)
	}
	for _, c := range s.queue.charters {
		s.tally(c, c.submitted)
	}
}

// reshaped follows a change to the configuration, or to what a node has.
func (s *Scheduler) reshaped() {
	s.forgetRoutes()
	s.restated()
}

// restated follows a change to whether a node can be used, or why not.
func (s *Scheduler) restated() {
	s.version++
	s.gains++
	s.changed, s.pace.unswept = true, len(s.queue.classes)
}
