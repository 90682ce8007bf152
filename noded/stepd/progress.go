package stepd

import (
	"maps"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"gangway/noded/internal/control"
	"gangway/noded/internal/procs"
	"gangway/proto"
	"gangway/proto/link"
	"gangway/proto/plain"
)

// The job's files are polled: inotify has few instances to give, and closing
// one takes longer than a whole short job.

// touched returns when a file in the job's own folder last changed, or zero. It
// follows no link, and unlike the modification time this one cannot be set.
func touched(path string) proto.Time {
	var stat syscall.Stat_t
	if syscall.Lstat(path, &stat) != nil {
		return 0
	}
	return proto.At(time.Unix(stat.Ctim.Unix()))
}

func (j *job) tellProgress() {
	if j.sup.news != nil {
		j.sup.news.Put(control.News{Progress: new(j.shown)})
	}
}

// saves watches the checkpoint file.
type saves struct {
	tick timer
	// seen is the file's time at the last look, and looked the time of that look.
	seen, looked proto.Time
	// latest is the last save. The controller stores each that it is told of,
	// so the next telling waits until due.
	latest, due proto.Time
}

// pace says how often to look for a save, and how often at most to report one.
func (j *job) pace() (look, report proto.Duration) {
	if j.notices.shown.Cause != "" {
		return proto.Second / 50, proto.Second
	}
	return proto.Second, 10 * proto.Second
}

func (j *job) watchSaves() {
	look, _ := j.pace()
	j.saves.tick.set(j.sup, look, func() {
		j.lookForSave()
		j.watchSaves()
	})
}

func (j *job) lookForSave() {
	s, now := &j.saves, proto.Now()
	if at := touched(j.dir.Checkpoint()); at != 0 && at != s.seen {
		s.seen, s.latest = at, min(now, max(at, s.looked)) // a file's clock is coarse
	}
	if s.looked = now; s.latest != j.shown.Saved && now >= s.due {
		_, report := j.pace()
		j.shown.Saved, s.due = s.latest, now.Add(report)
		j.tellProgress()
	}
}

// flushSave reports any save at once, and lets the next be reported so too.
func (j *job) flushSave() {
	j.saves.due = 0
	j.lookForSave()
	j.saves.due = 0
}

// stall watches for progress, for a job with a stall timeout.
type stall struct {
	tick      timer
	heartbeat proto.Time
	quietFor  proto.Duration
	// active is set, from any goroutine, at each sign of progress.
	active atomic.Bool
	// looking is set while files are looked at, which a file system can hang.
	looking atomic.Bool
}

func (j *job) watchStall() {
	timeout := j.Job.Spec.Recovery.StallTimeout
	if timeout == 0 {
		return
	}
	// Ticks are counted, not timed, so a node that was paused sees no stall.
	s, interval := &j.stall, min(timeout/10, proto.Second)
	s.tick.set(j.sup, interval, func() {
		beat := touched(j.dir.Heartbeat())
		if s.active.Swap(false) || beat != s.heartbeat {
			s.heartbeat, s.quietFor = beat, 0
		} else if !j.held {
			s.quietFor += interval
		}
		if quiet := s.quietFor >= timeout; quiet != j.shown.Quiet {
			j.shown.Quiet, j.shown.Inspected, j.shown.Ranks = quiet, false, nil
			j.tellProgress()
		}
		if files := j.outputFiles(); s.looking.CompareAndSwap(false, true) {
			go func() {
				s.lookAt(files)
				s.looking.Store(false)
			}()
		}
		j.watchStall()
	})
}

func (j *job) outputFiles() []*outputFile {
	files := slices.Clone(j.outputs)
	for _, st := range j.steps {
		files = append(files, st.outputs...)
	}
	return files
}

func (s *stall) lookAt(files []*outputFile) {
	for _, f := range files {
		if f.changed() {
			s.active.Store(true)
		}
	}
}

// inspect answers an order that asks what each rank is doing.
func (j *job) inspect(wanted bool) {
	if j.shown.Inspected, j.shown.Ranks = wanted, nil; !wanted {
		return
	}
	tree := descendants()
	add := func(step proto.StepID, rank, pid int) {
		state := proto.RankState{Step: step, Rank: rank, Node: j.host.Name, State: proto.ProcessExited}
		if p, ok := tree.InSessions(pid).Telling(); ok {
			state.PID, state.Command, state.State, state.WaitsIn, state.CPU = p.PID, plain.Line(p.Name), p.State, procs.WaitsIn(p.PID), p.CPU
		}
		j.shown.Ranks = append(j.shown.Ranks, state)
	}
	for _, id := range slices.Sorted(maps.Keys(j.steps)) {
		if st := j.steps[id]; st.status.Phase >= link.Running {
			for _, t := range st.tasks {
				add(id, t.rank, t.pid)
			}
		}
	}
	if j.script != nil && j.script.pid != 0 && j.Job.Spec.Kind == proto.ScriptJob {
		add(proto.BatchStep, 0, j.script.pid)
	}
	j.tellProgress()
}
