// Package disk keeps the controller from running out of room.
//
// Badger writes through mapped files, so a full disk would kill it with a
// signal. A Guard has three lines of defence. Below a minimum it refuses new
// work. When there is hardly room for Badger's next step, it empties a ballast
// file, so that jobs can still end. If that room goes too, writes wait.
package disk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"gangway/proto"
	"gangway/proto/statedir"
)

const (
	usualMinimum proto.MiB = 1024
	// Badger rewrites files in the background, at most this much at a time, and
	// deletes the old ones only afterwards.
	maxRewrite = 128 << 20
	// slack is for what others write between our look and our write.
	slack = 4 << 20
	// breather is how much can be written once the ballast has gone.
	breather = 16 << 20

	ballastFile = "ballast"
	interval    = 500 * time.Millisecond
)

// Guard watches the disk of one state folder. A nil Guard allows everything.
type Guard struct {
	dir string
	log *slog.Logger
	// space and stored measure the disk, and the store on it.
	space  func() (statedir.Space, error)
	stored func() int64
	done   <-chan struct{}

	mu      sync.Mutex
	setting proto.MiB
	status  proto.DiskStatus
	// pending is the size of the write that waits for room, if one does.
	pending int64
}

// Watch guards the state folder dir until ctx ends. stored measures the store.
// A minimum of zero stands for the default.
func Watch(ctx context.Context, dir string, minimum proto.MiB, stored func() int64, log *slog.Logger) *Guard {
	g := &Guard{
		dir: dir, log: log, setting: minimum, stored: stored, done: ctx.Done(),
		space: func() (statedir.Space, error) { return statedir.SpaceOf(dir) },
	}
	g.survey()
	go func() {
		for g.rest(interval) {
			g.survey()
		}
	}()
	return g
}

func (g *Guard) rest(d time.Duration) (goOn bool) {
	select {
	case <-g.done:
		return false
	case <-time.After(d):
		return true
	}
}

// SetMinimum changes how much must be free for new work to be taken.
func (g *Guard) SetMinimum(minimum proto.MiB) {
	g.mu.Lock()
	g.setting = minimum
	g.mu.Unlock()
	g.survey()
}

// Status is as of the last write, or half a second ago.
func (g *Guard) Status() proto.DiskStatus {
	if g == nil {
		return proto.DiskStatus{State: proto.DiskOK}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.status
}

// Admit refuses new work that would write that many bytes, if too little would be left.
func (g *Guard) Admit(bytes int64) error {
	if s := g.Status(); g != nil && (s.State != proto.DiskOK || s.Free-bytes < s.Minimum) {
		return proto.Errorf(proto.NoSpace, "the controller's disk is nearly full (%s free, and it keeps %s), so it takes no new work; ask an administrator to free space in %s",
			mib(s.Free), mib(s.Minimum), s.Dir)
	}
	return nil
}

// Paused returns an error while writes have to wait.
func (g *Guard) Paused() error {
	if s := g.Status(); s.State == proto.DiskFull {
		return proto.Errorf(proto.NoSpace, "the controller's disk is full, so nothing can be changed, though jobs keep running; ask an administrator to free space in %s", s.Dir)
	}
	return nil
}

// Await returns once Badger can safely write that many bytes, or with an error
// if the guard's context ends first.
func (g *Guard) Await(bytes int64) error {
	for g != nil && !g.fits(bytes) {
		if !g.rest(interval / 5) {
			return errors.New("the disk is still full")
		}
	}
	return nil
}

func (g *Guard) fits(bytes int64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pending = bytes
	if g.review(); g.status.State == proto.DiskFull {
		return false
	}
	g.pending = 0
	return true
}

// survey is a review that also measures the files, and renews the ballast.
func (g *Guard) survey() {
	stored := g.stored()
	g.mu.Lock()
	defer g.mu.Unlock()
	s := &g.status
	s.Store, s.Ballast = stored, Taken(g.ballast())
	// It takes a little more, so as not to grow at each look. Without one, as on
	// a file system that cannot allocate ahead, the minimum is higher by as much.
	if g.review(); s.State == proto.DiskOK && s.Ballast < g.wanted() && allocate(g.ballast(), os.O_CREATE, 0, g.wanted()+slack/2) == nil {
		s.Ballast = Taken(g.ballast())
		g.review()
	}
}

func (g *Guard) ballast() string { return filepath.Join(g.dir, ballastFile) }

// floor is the least room in which Badger is safe, and wanted is the size of
// a ballast that gives it more than that. They need the lock.
func (g *Guard) floor() int64  { return slack + min(g.status.Store, maxRewrite) }
func (g *Guard) wanted() int64 { return g.floor() + breather }

// review judges the disk as it would be after the pending write. It needs the lock.
func (g *Guard) review() {
	s := &g.status
	space, err := g.space()
	if err == nil && s.Ballast > 0 && space.Free-g.pending < g.floor() {
		if os.Truncate(g.ballast(), 0) == nil { // unlike a removal, this takes effect at once
			g.log.Warn("the disk is full; giving up the ballast, so that jobs can still end", "dir", g.dir, "freed", mib(s.Ballast))
		}
		s.Ballast = 0
		space, err = g.space()
	}
	if err != nil { // the write will say what is wrong
		space = statedir.Space{Free: 1 << 60}
	}
	was := s.State
	s.Dir, s.Free = g.dir, space.Free
	// Room that the ballast has left is not for new work.
	s.Minimum = max(space.Minimum(g.setting, usualMinimum), g.floor()+2*slack) + max(0, g.wanted()-s.Ballast)
	switch {
	case s.Free-g.pending < g.floor():
		s.State = proto.DiskFull
	case s.Free < s.Minimum:
		s.State = proto.DiskLow
	default:
		s.State = proto.DiskOK
	}
	if s.State != was && (was != "" || s.State != proto.DiskOK) {
		g.announce()
	}
}

func (g *Guard) announce() {
	s := g.status
	switch log := g.log.With("dir", s.Dir, "free", mib(s.Free)); s.State {
	case proto.DiskFull:
		log.Error("the disk is full; nothing is written until there is room", "needed", mib(g.floor()+g.pending))
	case proto.DiskLow:
		log.Error("the disk is nearly full; refusing new work", "needed", mib(s.Minimum))
	case proto.DiskOK:
		log.Info("the disk has room again; taking new work")
	}
}

func mib(bytes int64) string { return fmt.Sprintf("%d MiB", bytes>>20) }
