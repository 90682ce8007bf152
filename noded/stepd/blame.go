package stepd

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"gangway/gres"
	"gangway/noded/internal/asuser"
	"gangway/noded/stepd/internal/lastwords"
	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/spool"
)

const (
	// bereftPatience is how long the failure of a rank that lost a peer waits
	// for that peer's own, so that TERM does not take the place of its status.
	bereftPatience = 2 * proto.Second
	// xidLag is how far the driver's report can trail a task's exit.
	xidLag = proto.Second / 4
	// staleWords is the age at which a task's last words explain nothing.
	staleWords = proto.Minute
)

// exited takes in a task that has been reaped. One that failed counts as
// running until its last words have been read.
func (st *step) exited(t *task, exit proto.Exit, usage proto.Usage) {
	st.status.Usage = st.status.Usage.Plus(usage)
	end := spool.TaskExit{Exit: exit, At: proto.Now(), Stopped: st.stopping}
	killedByUs := st.kills+st.job.kills > 0
	if exit.OK() {
		st.running--
	}
	st.copying.Go(func() {
		t.awaitStreams()
		if !exit.OK() {
			words, judged := t.lastWords(), make(chan struct{})
			st.sup.post(func() {
				end.Failure = st.failureOf(t, end, words, killedByUs)
				st.running--
				st.judge(t, end)
				close(judged)
			})
			<-judged
		}
		st.output.append(spool.Frame{Kind: spool.Exited, Rank: t.rank, Data: codec.Marshal(end)})
	})
}

// failureOf returns nil for a task that only obeyed the order to stop.
func (st *step) failureOf(t *task, end spool.TaskExit, words lastwords.Words, killedByUs bool) *proto.RankFailure {
	sig := syscall.Signal(end.Exit.Signal)
	killed := end.Exit.Status() == 128+int(syscall.SIGKILL) && !killedByUs
	crashed := killed || slices.Contains([]syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGFPE}, sig)
	recent := end.At.Sub(words.At) < staleWords
	f := &proto.RankFailure{
		Step: st.Step.Step, Rank: t.rank, Node: st.job.host.Name, GPUs: t.gpus, Exit: end.Exit, At: end.At,
		LastLines: words.Lines, Bereft: words.Bereft && recent && !crashed,
	}
	// A crash, or an error from before the stop, can take longer to end a
	// process than to end its peers.
	if end.Stopped && !crashed && sig != syscall.SIGABRT {
		f.CutShort = sig == syscall.SIGTERM || sig == syscall.SIGKILL
		if !words.Fatal || !recent || !f.CutShort && words.At > st.stoppedAt {
			return nil
		}
	}
	// torchrun exits with 1, whatever befell its worker.
	if w := words.Worker; w != nil && recent && end.Exit == (proto.Exit{Code: 1}) {
		f.Exit, killed = w.Exit, w.Exit.Signal == proto.SIGKILL
		f.GPUs = cmp.Or(f.GPUs.Lowest(w.LocalRank+1)&^f.GPUs.Lowest(w.LocalRank), f.GPUs)
	}
	f.OutOfMemory = !f.Bereft && !f.CutShort && st.claimMemoryKill(killed)
	f.Xids = st.xidsOn(f.GPUs)
	return f
}

// judge acts on a task that did not succeed.
func (st *step) judge(t *task, end spool.TaskExit) {
	defer st.job.progress()
	if !st.failed() && end.Exit.Status() > st.status.Exit.Status() {
		if st.status.Exit = end.Exit; !st.stopping {
			st.status.Detail = fmt.Sprintf("task %d on %s %s", t.rank, st.job.host.Name, end.Exit)
		}
	}
	f := end.Failure
	if f == nil {
		return
	}
	if f.Precedes(st.status.Culprit) {
		st.status.Culprit = f
		if len(f.Xids) == 0 && st.job.reportsXids(f.GPUs) {
			st.awaitingXid.set(st.sup, xidLag, st.progress)
		}
	}
	switch {
	case st.stopping:
	case f.OutOfMemory:
		st.status.Exit = f.Exit
		st.decide(proto.OutOfMemory, fmt.Sprintf("task %d %s", f.Rank, st.job.memoryAdvice()))
		st.stop()
	case !st.Step.Spec.KillOnBadExit:
	case !f.Bereft || st.Step.Shares.Totals().Tasks == 1:
		st.stopForCulprit()
	case st.patience.pending == nil:
		st.patience.set(st.sup, bereftPatience, st.stopForCulprit)
	}
}

func (st *step) stopForCulprit() {
	st.status.Exit = st.status.Culprit.Exit
	st.decide(proto.Failed, st.status.Culprit.String())
	st.stop()
}

func (j *job) reportsXids(gpus gres.Set) bool {
	for i, d := range j.host.Devices {
		if gpus.Has(i) && d.Vendor == gres.NVIDIA {
			return true
		}
	}
	return false
}

// noteXid keeps each kind of Xid once for each GPU, since they come in storms.
func (st *step) noteXid(xid proto.Xid) {
	if slices.Contains(st.xids, xid) {
		return
	}
	st.xids = append(st.xids, xid)
	if c := st.status.Culprit; c != nil {
		revised := *c // the old one may be on its way out, in a status
		revised.Xids = st.xidsOn(c.GPUs)
		st.status.Culprit = &revised
	}
}

func (st *step) xidsOn(gpus gres.Set) []proto.Xid {
	return slices.DeleteFunc(slices.Clone(st.xids), func(xid proto.Xid) bool { return !gpus.Has(xid.GPU) })
}

// repeatBlame ends a failed job's output with what grun said of its last step,
// unless it does already.
func (j *job) repeatBlame() {
	if j.script == nil || j.script.errors == nil || !j.failed() {
		return
	}
	var blame spool.Blame
	err := asuser.Do(j.setup.Owner, func() error {
		f, err := os.OpenFile(j.dir.Blame(), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		data, err := io.ReadAll(io.NewSectionReader(f, 0, spool.MaxData)) // by offset, which no pipe has
		if err != nil {
			return err
		}
		return codec.Unmarshal(data, &blame)
	})
	if err != nil {
		return
	}
	buried := within(filePatience, func() bool {
		info, err := j.script.errors.Stat()
		return err == nil && info.Size() != blame.Shown
	})
	if buried {
		j.write(blame.Lines...)
	}
}
