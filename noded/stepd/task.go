package stepd

import (
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"gangway/gres"
	"gangway/noded/internal/control"
	"gangway/noded/internal/rawfile"
	"gangway/noded/stepd/internal/lastwords"
	"gangway/proto"
	"gangway/proto/spool"
)

// task is one process of a step.
type task struct {
	command
	step      *step
	rank, pid int
	gpus      gres.Set
	// input is nil unless the task takes the client's.
	input *input
	// streams are the supervisor's ends of the task's output, and theirEnds
	// the task's, which must be closed here for the streams to end.
	streams   []stream
	theirEnds []io.Closer
	copying   sync.WaitGroup
	// Its last words are in errors if it alone writes that file, or else in tail.
	errors *outputFile
	tail   lastwords.Tail
}

type openedStep struct {
	tasks  []*task
	output *output
}

// open prepares the step's tasks, outside the loop.
func (st *step) open(p *preparation) (opened openedStep, failure *proto.LaunchFailure) {
	j, program, shares := st.job, &st.Program, st.Step.Shares
	index := shares.Index(j.host.Name)
	if index == 0 {
		if failure := j.leasePort(p, st.Step.StepRef, shares); failure != nil {
			return opened, failure
		}
	}
	path := j.dir.Output(st.Step.Step)
	file, err := rawfile.Open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return opened, control.NodeFault("create", path, err)
	}
	p.hold(file)
	opened.output = newOutput(file, j.sup.nudge)

	shared := command{dir: j.setup.Owner.Expand(program.WorkDir), argv: program.Argv, umask: umaskOf(program.Umask)}
	syscall.Umask(shared.umask)
	failure = j.asOwner(func() (failure *proto.LaunchFailure) {
		shared.env = j.complete(program.Env, program.LoginEnv, shared.dir)
		if failure = checkDir(shared.dir); failure == nil {
			shared.path, failure = findProgram(shared.argv[0], shared.dir, shared.env)
		}
		files := fileSet{preparation: p, append: program.Append, makeDirs: true}
		for _, rank := range st.Step.Spec.Distribution.Ranks(shares, index) {
			t := &task{command: shared, step: st, rank: rank}
			values := proto.PatternValues{Job: &j.Job, Step: st.Step.Step, Node: j.host.Name, NodeIndex: index, Rank: rank}
			if opened.tasks = append(opened.tasks, t); failure == nil {
				failure = files.open(values.Resolve(program.Paths, shared.dir), &t.stdio)
			}
		}
		return failure
	})
	for _, t := range opened.tasks {
		if !program.Label && !slices.ContainsFunc(opened.tasks, func(u *task) bool { return u != t && u.stdio[2] == t.stdio[2] }) {
			t.errors = p.regular(t.stdio[2])
		}
	}
	for i := 0; i < len(opened.tasks) && failure == nil; i++ {
		// As the owner, so that the task can reopen them as /dev/stdout.
		failure = j.asOwner(func() *proto.LaunchFailure {
			if err := opened.tasks[i].connect(p, opened.output); err != nil {
				return control.NodeFault("connect a task's streams", "", err)
			}
			return nil
		})
	}
	return opened, failure
}

// connect gives the task a pipe or a terminal for each stream that has no file.
func (t *task) connect(p *preparation, out *output) error {
	program := &t.step.Program
	if program.Terminal != nil && t.rank == 0 {
		master, slave, err := openTerminal(p, *program.Terminal)
		if err != nil {
			return err
		}
		t.stdio, t.terminal, t.theirEnds = [3]*os.File{slave, slave, slave}, true, []io.Closer{slave}
		t.input, t.streams = &input{to: master, terminal: true}, []stream{{master, t.observe(spool.Stdout, out.writer(spool.Stdout, t.rank))}}
		return nil
	}
	for fd, kind := range []spool.Kind{1: spool.Stdout, 2: spool.Stderr} {
		file := t.stdio[fd]
		// In a file that tasks share, whose errors are whose could not be told.
		mixed := kind == spool.Stderr && t.errors == nil && p.regular(file) != nil
		if file != nil && (fd == 0 || !program.Label && !mixed) {
			continue
		}
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		p.held = append(p.held, r, w)
		switch {
		case fd == 0 && (program.InputRank == proto.AllRanks || program.InputRank == t.rank):
			t.stdio[fd], t.input = r, &input{to: w}
		case fd == 0:
			t.stdio[fd] = r
			w.Close()
		default:
			to := out.writer(kind, t.rank)
			if file != nil && program.Label {
				to = spool.Labelled(file, t.rank, t.step.Step.Shares.Totals().Tasks)
			} else if file != nil {
				to = spool.Whole(file)
			}
			t.stdio[fd], t.streams = w, append(t.streams, stream{r, t.observe(kind, to)})
		}
		t.theirEnds = append(t.theirEnds, t.stdio[fd])
	}
	return nil
}

// observed is a stream's writer that counts as progress, and keeps last words.
type observed struct {
	io.WriteCloser
	task *task
	kind spool.Kind
}

func (t *task) observe(kind spool.Kind, w io.WriteCloser) io.WriteCloser { return observed{w, t, kind} }

func (o observed) Write(p []byte) (int, error) {
	if o.task.step.job.stall.active.Store(true); o.kind == spool.Stderr {
		o.task.tail.Add(p)
	}
	return o.WriteCloser.Write(p)
}

func (t *task) start() (failure *proto.LaunchFailure) {
	t.pid, failure = t.command.start(&t.step.job.setup)
	closeAll(t.theirEnds)
	for _, s := range t.streams {
		t.copying.Add(1)
		t.step.copying.Go(func() {
			defer t.copying.Done()
			s.copy()
		})
	}
	return failure
}

// awaitStreams waits for the last output of a task that has exited, unless a
// process that it left behind keeps the streams open.
func (t *task) awaitStreams() {
	within(leftoverPause, func() bool { t.copying.Wait(); return true })
}

// lastWords runs outside the loop.
func (t *task) lastWords() lastwords.Words {
	if t.errors == nil {
		return t.tail.Words()
	}
	return within(proto.Second, func() (words lastwords.Words) {
		t.errors.reread(t.step.job.setup.Owner, func(f *os.File) { words = lastwords.InFile(f, t.errors.start) })
		return words
	})
}

// drain has the streams take what is in them now, and end.
func (t *task) drain() {
	for _, s := range t.streams {
		_ = s.from.SetReadDeadline(time.Now()) // fails only if it is closed
	}
}
