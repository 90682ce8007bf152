//go:build ui

package dashboard

import (
	"math"
	"path/filepath"
	"testing"
	"time"

	"gangway/contrib/internal/fleet"
	"gangway/contrib/internal/harness"
	"gangway/gres"
	"gangway/proto"
	"gangway/proto/client"
	"gangway/proto/identity"
)

// lab is a real controller with played nodes and several users.
type lab struct {
	*harness.Cluster
	t     *testing.T
	fleet *fleet.Fleet
	// jobs has the latest of each name.
	jobs map[string]proto.JobID
}

const labPolicy = `
cluster_name = "lab"
[[partition]]
name = "batch"
default = true
[[partition]]
name = "debug"
[policy.backfill]
reservations = 3
[[policy.account]]
name = "language"
shares = 3
members = { alice = 1, bob = 1 }
[[policy.account]]
name = "vision"
shares = 2
members = { carol = 1, dave = 1, erin = 1 }
`

func newLab(t *testing.T) *lab {
	l := &lab{Cluster: harness.New(t).Configure(labPolicy).Up("--sim-nodes", "1"), t: t, jobs: map[string]proto.JobID{}}
	l.fleet = &fleet.Fleet{
		Controllers: must(l.Client().Cluster(t.Context())).Listen,
		Token:       must(identity.ParseToken(l.Read(filepath.Join(l.Dir, "controller", "join-token")))),
		Interval:    time.Hour, Utilization: utilization,
	}
	t.Cleanup(func() {
		// Or 'gangway down' would wait for jobs that nothing runs.
		l.Kill("gctld")
		l.fleet.Close()
	})
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(time.Second) {
			nodes := l.fleet.Nodes()
			for _, n := range nodes[:min(len(nodes), 20)] {
				n.Read()
			}
		}
	}()
	return l
}

// utilization has a notebook leave its GPUs idle, and gives each other job a level of its own.
func utilization(j *proto.Job, gpu int) float64 {
	if j.Spec.Name == "notebook" {
		return 0
	}
	return 0.92 - 0.11*float64(j.ID*7%5) + 0.07*math.Sin(float64(proto.Now()/1e6)+float64(gpu)/2)
}

func (l *lab) addNodes(pattern string, count int, gpus string) {
	must(0, l.fleet.Grow(l.t.Context(), pattern, count, gpus))
}

func (l *lab) token(user proto.UserName, role proto.Role) proto.IssuedToken {
	return must(l.Client().NewToken(l.t.Context(), proto.TokenRequest{Kind: proto.UserToken, User: user, Role: role}))
}

func (l *lab) as(user proto.UserName) *client.Client {
	return must(client.Remote("tcp://"+l.fleet.Controllers, l.token(user, proto.UserRole).Secret))
}

// work is a job with so many GPUs on each of its nodes.
type work struct {
	user        proto.UserName
	name        string
	nodes, gpus int
	minutes     proto.Duration
}

func (w work) submission() proto.Submission {
	return proto.Submission{Spec: proto.JobSpec{
		Kind: proto.CommandJob, Name: w.name, Args: []string{"python", "train.py"}, WorkDir: "/home/" + string(w.user), TimeLimit: w.minutes * proto.Minute,
		Resources: proto.Resources{MinNodes: w.nodes, MaxNodes: w.nodes, CPUsPerGPU: 8, PerNode: []gres.Request{{Kind: gres.GPU, Count: w.gpus}}},
	}}
}

func (l *lab) submit(nice int, jobs ...work) {
	for _, w := range jobs {
		s := w.submission()
		s.Spec.Nice = nice
		l.jobs[w.name] = must(l.as(w.user).Submit(l.t.Context(), s)).Job
	}
}

// fill gives the lab eight nodes and a day's work. The large job has to wait,
// and the two short ones after it fit into the room that is kept for it.
func (l *lab) fill() {
	l.addNodes("gpu%02d", 8, "h100:8")
	must(0, l.Client().ChangeNodes(l.t.Context(), proto.NodeChange{Nodes: []proto.NodeName{"gpu08"}, Verb: proto.QuarantineGPUs, GPUs: gres.SetOf(7), Reason: "ECC errors"}))
	l.submit(0,
		work{"alice", "pretrain-7b", 2, 8, 150}, work{"carol", "diffusion-xl", 1, 8, 75}, work{"bob", "reward-model", 1, 4, 70},
		work{"dave", "segment", 1, 4, 45}, work{"erin", "video-encoder", 1, 8, 190}, work{"bob", "distil", 1, 4, 80},
		work{"dave", "notebook", 1, 2, 60}, work{"erin", "depth", 1, 6, 170},
		work{"alice", "pretrain-30b", 5, 8, 100})
	l.submit(3000,
		work{"carol", "eval-fid", 1, 4, 50}, work{"bob", "eval-mmlu", 1, 2, 30},
		work{"dave", "detector", 1, 8, 80}, work{"bob", "finetune", 2, 8, 90})
}
