package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gangway/proto"
	"gangway/proto/codec"
	"gangway/sched"
)

// Store is the real one.
type Store interface {
	Archive
	Commit(*Batch) error
	Load() (Saved, error)
	Close() error
}

// OpenStore returns an empty one.
var OpenStore func() (Store, error)

// disk is a quick stand-in for it, and what the checks read. It keeps records in
// their stored form, so that a restart finds only what was committed.
type disk struct {
	feed   Feed
	news   []News
	site   []byte
	lastID proto.JobID
	jobs   map[proto.JobID][]byte
	steps  map[proto.StepRef][]byte
	nodes  map[proto.NodeName][]byte
	keys   map[KeyHash][]byte
	events map[proto.JobID][]proto.Event
	usage  map[string][]byte
	// ended has the Array of each job that has ended.
	ended map[proto.JobID]proto.JobRef
}

func newDisk() *disk {
	return &disk{
		site: codec.Marshal(Site{}), jobs: map[proto.JobID][]byte{}, steps: map[proto.StepRef][]byte{},
		nodes: map[proto.NodeName][]byte{}, keys: map[KeyHash][]byte{}, events: map[proto.JobID][]proto.Event{},
		usage: map[string][]byte{}, ended: map[proto.JobID]proto.JobRef{},
	}
}

func decoded[T any](data []byte) (v T) {
	if err := codec.Unmarshal(data, &v); err != nil {
		panic(err)
	}
	return v
}

func (d *disk) commit(b *Batch) {
	if d.lastID = max(d.lastID, b.LastID); b.Site != nil {
		d.site = codec.Marshal(b.Site)
	}
	if b.Feed != nil {
		d.feed, d.news = b.Feed.Feed, append(d.news, b.Feed.News...)
	}
	for id, j := range b.Jobs {
		if d.jobs[id], d.ended[id] = codec.Marshal(j), j.Array; !j.State.Ended() {
			delete(d.ended, id)
		}
	}
	for ref, s := range b.Steps {
		d.steps[ref] = codec.Marshal(s)
	}
	for name, n := range b.Nodes {
		if d.nodes[name] = codec.Marshal(n); n == nil {
			delete(d.nodes, name)
		}
	}
	for _, k := range b.Keys {
		if d.keys[k.Hash] = codec.Marshal(k); k.Expired() {
			delete(d.keys, k.Hash)
		}
	}
	for _, r := range b.Usage {
		d.usage[r.Key] = codec.Marshal(r)
	}
	for _, e := range b.Events {
		d.events[e.Job] = append(d.events[e.Job][:e.Sequence], e.Event) // panics at a gap
	}
}

func (d *disk) allJobs() (all []*Job) {
	for _, id := range slices.Sorted(maps.Keys(d.jobs)) {
		all = append(all, decoded[*Job](d.jobs[id]))
	}
	return all
}

func (d *disk) allSteps() (all []*Step) {
	for _, data := range d.steps {
		all = append(all, decoded[*Step](data))
	}
	slices.SortFunc(all, func(a, b *Step) int {
		return cmp.Or(cmp.Compare(a.Attempt.Job, b.Attempt.Job), a.Attempt.Number-b.Attempt.Number, cmp.Compare(a.Step.Step, b.Step.Step))
	})
	return all
}

func (d *disk) load() Saved {
	saved := Saved{
		Site: decoded[Site](d.site), LastID: d.lastID, Feed: d.feed,
		Steps: slices.DeleteFunc(d.allSteps(), func(s *Step) bool { return s.State.Ended() }),
	}
	for _, id := range slices.Sorted(maps.Keys(d.jobs)) {
		if _, ended := d.ended[id]; !ended {
			saved.Jobs.Add(decoded[*Job](d.jobs[id]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.nodes)) {
		saved.Nodes = append(saved.Nodes, decoded[*Node](d.nodes[name]))
	}
	for _, key := range slices.Sorted(maps.Keys(d.usage)) {
		saved.Usage = append(saved.Usage, decoded[sched.Record](d.usage[key]))
	}
	for _, data := range d.keys {
		saved.Keys = append(saved.Keys, decoded[Key](data))
	}
	return saved
}

// spent returns each user's GPU-seconds.
func (d *disk) spent() map[proto.UserName]int64 {
	sums := map[proto.UserName]int64{}
	for key, data := range d.usage {
		if strings.HasPrefix(key, "spent") {
			spent := decoded[sched.Record](data).Spent
			sums[spent.User] += spent.GPUSeconds
		}
	}
	return sums
}

func (d *disk) digest() [sha256.Size]byte {
	return sha256.Sum256(fmt.Append(nil, d.jobs, d.steps, d.nodes, d.events, d.usage))
}

func (d *disk) EndedJob(ref proto.JobRef) *Job {
	for id, array := range d.ended {
		if ref.Tasks.IsZero() && id == ref.ID || !ref.Tasks.IsZero() && array.ID == ref.ID && array.Tasks.Has(ref.Tasks.Min()) {
			return decoded[*Job](d.jobs[id])
		}
	}
	return nil
}
