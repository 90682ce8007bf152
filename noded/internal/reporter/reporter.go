// Package reporter is the node's one voice to the controller. It keeps reports
// in the order in which they were made, and sums up the node's health.
package reporter

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"gangway/proto"
	"gangway/proto/link"
	"gangway/proto/outbox"
)

// Source names a part of the daemon that has a say in the node's health.
type Source string

// Reporter is safe for concurrent use, and never blocks. Its zero value is ready.
type Reporter struct {
	mu sync.Mutex
	// reports is nil while the controller is away.
	reports *outbox.Outbox[link.Report]
	health  map[Source]proto.Health
}

// Link is the start of a connection: the health for its Hello, and all that follows.
type Link struct {
	Health  proto.Health
	Reports *outbox.Outbox[link.Report]
}

// Connect begins to keep reports.
func (r *Reporter) Connect() Link {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reports = outbox.New[link.Report]()
	return Link{r.sum(), r.reports}
}

// Disconnect has reports dropped. After the next Connect, everything is said again.
func (r *Reporter) Disconnect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reports = nil
}

// Send passes a report on, if the controller is there.
func (r *Reporter) Send(report link.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reports != nil {
		r.reports.Put(report)
	}
}

// patience is shorter than the start of a command that could tell the difference.
const patience = 3 * time.Millisecond

// SendSoon is Send for a report that nobody waits for, and that may go with the
// next. Those that come together share a packet, and a commit.
func (r *Reporter) SendSoon(report link.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reports != nil {
		r.reports.PutLater(patience, report)
	}
}

// SetHealth replaces what one source says, and reports the sum if that changes it.
func (r *Reporter) SetHealth(source Source, h proto.Health) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.sum()
	if r.health == nil {
		r.health = map[Source]proto.Health{}
	}
	r.health[source] = h
	if after := r.sum(); r.reports != nil && !reflect.DeepEqual(before, after) {
		r.reports.Put(link.Report{Health: &after})
	}
}

// Health returns the sum of what the sources say.
func (r *Reporter) Health() proto.Health {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sum()
}

func (r *Reporter) sum() (sum proto.Health) {
	var unfit []string
	for _, source := range slices.Sorted(maps.Keys(r.health)) {
		h := r.health[source]
		if h.Unfit != "" {
			unfit = append(unfit, h.Unfit)
		}
		sum.Withheld, sum.Faults = append(sum.Withheld, h.Withheld...), append(sum.Faults, h.Faults...)
	}
	sum.Unfit = strings.Join(unfit, "; ")
	return sum
}
