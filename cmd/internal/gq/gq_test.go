package gq

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"gangway/cmd/internal/apitest"
	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/table/listing"
	"gangway/gres"
	"gangway/proto"
)

var began = apitest.At("2026-12-25T05:46:39")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newJob(id proto.JobID, name string, priority int64, reason proto.Reason) proto.Job {
	j := apitest.Job(id, name, began)
	j.Owner, j.Priority, j.Reason, j.Spec.SlurmNames = proto.User{Name: "root"}, priority, reason, true
	return j
}

// running has run for 14 minutes whatever the clock says.
func running(j proto.Job, gpuType string, shares ...proto.Share) proto.Job {
	j = apitest.Started(j, began, shares...)
	j.Attempts[0].SuspendedAt = began.Add(14 * proto.Minute)
	j.Attempts[0].Devices = []gres.Request{{Kind: gres.GPU, Type: gpuType, Count: j.Size.GPUs}}
	return j
}

func newStep(j proto.Job, id proto.StepID, name string, shares ...proto.Share) proto.Step {
	return proto.Step{
		StepRef: proto.StepRef{Attempt: proto.AttemptID{Job: j.ID, Number: 1}, Step: id},
		Spec:    proto.StepSpec{Name: name}, State: proto.Running, Shares: shares,
	}
}

// slurmQueue is the queue that testdata/slurm.txt was recorded from.
func slurmQueue(t testing.TB) *apitest.Controller {
	c := apitest.Start(t)
	c.Cluster.Caller = proto.User{Name: "root"}
	c.Partitions = append(c.Partitions, proto.Partition{Name: "debug"})
	for _, name := range []proto.NodeName{"n1", "n2", "n3", "n4"} {
		c.Nodes = append(c.Nodes, apitest.Node(name, "a100", 8))
	}
	n1, n2 := proto.Share{Node: "n1", Tasks: 1, CPUs: 4, Memory: 8192, Devices: 0xff}, proto.Share{Node: "n2", Tasks: 1, CPUs: 4, Memory: 8192, Devices: 0xff}
	n3 := proto.Share{Node: "n3", Tasks: 1, CPUs: 1, Memory: 100, Devices: 1}

	train := newJob(1, "train-llama-70b", 4294901759, "")
	train.Spec.TimeLimit = 2 * proto.Hour
	train.Spec.Resources = proto.Resources{
		CPUsPerTask: 4, Memory: proto.Memory{Size: 8192, Per: proto.PerNode}, PerNode: []gres.Request{{Kind: gres.GPU, Count: 8}},
	}
	sweep := newJob(2, "sweep", 4294901758, proto.ReasonArrayLimit)
	sweep.Spec.Array = proto.ArraySpec{Indices: must(proto.ParseIndexSet("0-19")), Limit: 2}
	sweep.Spec.Resources.PerNode, sweep.Size.GPUs = []gres.Request{{Kind: gres.GPU, Count: 1}}, 1
	sweep.Array = must(proto.ParseJobRef("2_[2-19]"))
	eval := newJob(3, "eval", 4294901757, proto.ReasonDependency)
	eval.Unmet, eval.Detail = must(proto.ParseDependency("afterok:1")), "it waits for job 1 to complete"
	held := newJob(4, "held", 0, proto.ReasonHeldByUser)
	held.Spec.Partitions, held.Spec.Comment, held.Size.GPUs = []proto.PartitionName{"batch", "debug"}, "a b", 2
	held.Spec.Resources = proto.Resources{Constraint: "ib", GPUs: gres.Request{Kind: gres.GPU, Type: "h100", Count: 2}}

	c.Jobs = []proto.Job{running(train, "a100", n1, n2), sweep, eval, held}
	c.Steps = []proto.Step{newStep(train, proto.BatchStep, "", n1), newStep(train, 0, "sleep", n1, n2)}
	for i := range 2 {
		task := sweep
		task.ID, task.Array.Tasks = proto.JobID(6+i), proto.SingleIndex(i)
		c.Jobs, c.Steps = append(c.Jobs, running(task, "h100", n3)), append(c.Steps, newStep(task, proto.BatchStep, "", n3))
	}
	return c
}

func TestSqueuePrintsWhatSlurmDoes(t *testing.T) { slurmQueue(t).Replay("testdata/slurm.txt", Command) }

func TestOurViewsAndErrors(t *testing.T) {
	c := slurmQueue(t)
	big := newJob(10, "日本語\x1b[2J\n", 4294901800, proto.ReasonResources)
	big.Owner, big.ExpectedStart, big.Detail = apitest.Alice, began.Add(2*proto.Hour), "it needs 8 GPUs on one node; 6 are free"
	now, share := proto.Now(), proto.Share{Node: "n1", CPUs: 1}
	failed := apitest.Ended(apitest.Started(newJob(11, "failed", 0, ""), now, share), now, proto.Failed, proto.Exit{Code: 3})
	failed.Reason = proto.ReasonExitCode
	old := apitest.Ended(apitest.Started(newJob(12, "old", 0, ""), 1, share), 2, proto.Completed, proto.Exit{})
	c.Jobs = append(c.Jobs, big, failed, old)
	c.Replay("testdata/ours.txt", Command)
}

func TestVariablesYieldToOptions(t *testing.T) {
	c := slurmQueue(t)
	t.Setenv("SQUEUE_FORMAT", "%i=%T")
	t.Setenv("SQUEUE_STATES", "R")
	t.Setenv("SQUEUE_SORT", "-A")
	for args, want := range map[string]string{
		"-h":                     "2_1=RUNNING\n2_0=RUNNING\n1=RUNNING\n",
		"-h -t PD -O jobid: -Si": "2\n3\n4\n",
		"-h -j1 -s -o %i":        "1.0\n1.batch\n",
		"-h -s1.0":               "            1.0    sleep     batch     root      0:00 n[1-2]\n",
	} {
		if got := c.Run(Command, "squeue", strings.Fields(args)...); got != (apitest.Result{Stdout: want}) {
			t.Errorf("squeue %s: got %+v, want %q", args, got, want)
		}
	}
}

func TestJSONHoldsTheAPIsJobs(t *testing.T) {
	c := slurmQueue(t)
	c.Jobs[0].Spec.Name = "a\u009b2J\u202e日"
	got := c.Run(Command, "gq", "--json", "-t", "R")
	if strings.ContainsAny(got.Stdout, "\u009b\u202e") {
		t.Errorf("a terminal would obey %q", got.Stdout)
	}
	var document listing.Jobs
	if err := json.Unmarshal([]byte(got.Stdout), &document); err != nil {
		t.Fatal(err)
	}
	if jobs := document.Jobs; len(jobs) != 3 || jobs[0].Spec.Name != c.Jobs[0].Spec.Name || jobs[0].Size.GPUs != 16 {
		t.Errorf("got %s", got.Stdout)
	}
}

// stopAfter is an output that ends the command once it has had enough listings.
type stopAfter struct {
	strings.Builder
	listings int
	stop     func()
}

func (w *stopAfter) Write(p []byte) (int, error) {
	if string(p) == "\n" {
		if w.listings--; w.listings == 0 {
			w.stop()
		}
	}
	return w.Builder.Write(p)
}

func TestIterateRepeats(t *testing.T) {
	slurmQueue(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out := &stopAfter{listings: 2, stop: stop}
	status := Command.Run(&cli.Context{Context: ctx, Name: "gq", Args: strings.Fields("-h -i1 -j1 -o %i"), Stdout: out, Stderr: out})
	if got := out.String(); status != 0 || got != "1\n\n1\n\n" {
		t.Errorf("got %q, status %d", got, status)
	}
}

// A sheet would otherwise keep the record, which the client uses again.
func TestJobsSortWithoutBeingKept(t *testing.T) {
	for _, f := range (&queue{options: new(options)}).jobFields() {
		if f.Compare != nil {
			t.Errorf("%s needs a Quantity in place of its Compare", f.Name)
		}
	}
}

// BenchmarkListing sorts and formats 50,000 jobs, a fifth of them running.
func BenchmarkListing(b *testing.B) {
	jobs := make([]*proto.Listed, 50_000)
	for i := range jobs {
		j := newJob(proto.JobID(i+1), fmt.Sprint("train-", i), int64(i*7919%1000), proto.ReasonPriority)
		if i%5 == 0 {
			j = running(j, "h100", proto.Share{Node: proto.NodeName(fmt.Sprint("n", i)), CPUs: 8, Devices: 0xf})
		}
		jobs[i] = &proto.Listed{Job: j}
	}
	for _, name := range []string{"gq", "squeue"} {
		b.Run(name, func(b *testing.B) {
			q := &queue{options: new(options), now: proto.Now()}
			layout, order, err := arrange(&cli.Context{Slurm: name == "squeue"}, q.options, q.jobFields(), shortView)
			for err == nil && b.Loop() {
				sheet := layout.Sheet(order)
				for _, j := range jobs {
					sheet.Add(j)
				}
				err = sheet.Write(io.Discard)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
