package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"gangway/gres"
	"gangway/proto"
	"gangway/proto/client"
)

// workload makes up jobs, the same ones in every run.
type workload struct {
	nodes int

	mu     sync.Mutex
	random *rand.Rand
	made   int
}

func newWorkload(nodes int) *workload {
	return &workload{nodes: nodes, random: rand.New(rand.NewPCG(1, 2))}
}

func userName(user int) proto.UserName { return proto.UserName(fmt.Sprintf("user%04d", user)) }

// job returns one with so many GPUs on each of its nodes. No two have the same name or arguments.
func (w *workload) job(user, nodes, gpus int) proto.Submission {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.made++
	pick := func(from ...string) string { return from[w.random.IntN(len(from))] }
	project := pick("pretrain", "finetune", "eval", "sweep", "distil", "tokenize", "rlhf", "diffusion")
	dir := fmt.Sprintf("/home/%s/%s", userName(user), project)
	resources := proto.Resources{MinNodes: nodes, MaxNodes: nodes}
	if gpus > 0 {
		resources.PerNode, resources.CPUsPerGPU = []gres.Request{{Kind: gres.GPU, Count: gpus}}, 2<<w.random.IntN(3)
		resources.Memory = proto.Memory{Size: 8 << 10 << w.random.IntN(4), Per: proto.PerGPU}
	}
	return proto.Submission{Spec: proto.JobSpec{
		Kind: proto.ScriptJob, Name: fmt.Sprintf("%s-%d", project, w.made), Resources: resources,
		TimeLimit: proto.Duration(1+w.random.IntN(48)) * proto.Hour,
		Args:      []string{"--seed", fmt.Sprint(w.made), "--lr", pick("1e-3", "3e-4", "1e-4", "5e-5"), "--config", "configs/" + pick("small", "base", "large") + ".yaml"},
		WorkDir:   dir, SubmitDir: dir, ScriptPath: dir + "/train.sh", SubmitHost: pick("login1", "login2"),
	}}
}

// mixed returns a job of 1 to 8 GPUs or, one time in five, a gang of up to 16 whole nodes.
func (w *workload) mixed(user int) proto.Submission {
	w.mu.Lock()
	gang, doublings := w.random.IntN(5) == 0, w.random.IntN(4)
	w.mu.Unlock()
	if gang {
		return w.job(user, min(w.nodes/2, 2<<doublings), 8) // it must fit while some are away
	}
	return w.job(user, 1, 1<<doublings)
}

// batchOf has the user's own script, and an environment of the usual size.
func batchOf(user int, jobs ...proto.Submission) proto.BatchSubmission {
	name := string(userName(user))
	b := proto.BatchSubmission{Jobs: jobs, Env: []string{"USER=" + name, "HOME=/home/" + name}}
	b.Script = "#!/bin/bash\nsource /home/" + name + "/venv/bin/activate\nexec grun python train.py \"$@\"\n"
	for i := range 40 {
		b.Env = append(b.Env, fmt.Sprintf("SITE_MODULE_%d=/opt/site/modules/%d/current/lib", i, i))
	}
	return b
}

// single returns a job that brings its own script and environment.
func single(user int, job proto.Submission) proto.Submission {
	b := batchOf(user)
	job.Script, job.Env = b.Script, b.Env
	return job
}

// enrol gives so many users a token and a client, if they have none yet.
func (c *cluster) enrol(ctx context.Context, users int) error {
	for user := len(c.clients); user < users; user++ {
		token, err := c.admin.NewToken(ctx, proto.TokenRequest{Kind: proto.UserToken, User: userName(user)})
		if err != nil {
			return err
		}
		api, err := client.Remote("tcp://"+c.fleet.Controllers, token.Secret)
		if err != nil {
			return err
		}
		c.clients = append(c.clients, api.WithPatience(proto.Duration(patience)))
	}
	return nil
}

// submit shares out so many jobs among the first so many users, who take turns to send batches.
func (c *cluster) submit(ctx context.Context, jobs, users int, job func(user int) proto.Submission) error {
	users = min(users, max(1, jobs))
	if err := c.enrol(ctx, users); err != nil {
		return err
	}
	const mostInBatch = 250
	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(4)
	each := min(mostInBatch, max(1, jobs/users))
	for turn := 0; jobs > 0 && ctx.Err() == nil; turn, jobs = turn+1, jobs-each {
		user := turn % users
		batch := make([]proto.Submission, min(each, jobs))
		for i := range batch {
			batch[i] = job(user)
		}
		senders.Go(func() error { return c.send(ctx, user, batch...) })
	}
	return senders.Wait()
}

func (c *cluster) send(ctx context.Context, user int, jobs ...proto.Submission) error {
	results, err := c.clients[user].SubmitBatch(ctx, batchOf(user, jobs...))
	if i := slices.IndexFunc(results, func(r proto.BatchResult) bool { return r.Error != nil }); i >= 0 {
		return results[i].Error
	}
	return err
}

// fill takes every GPU of an idle cluster: a quarter with gangs of four, a
// quarter with whole nodes, and the rest with halves. CPUs stay free on each node.
func (c *cluster) fill(ctx context.Context) error {
	nodes := c.work.nodes
	gangs, whole := nodes/16, nodes/4
	due := c.fleet.Runs.Load()
	for _, kind := range []struct{ jobs, nodes, gpus int }{{gangs, 4, 8}, {whole, 1, 8}, {2 * (nodes - 4*gangs - whole), 1, 4}} {
		if err := c.submit(ctx, kind.jobs, min(c.users, 50), func(user int) proto.Submission { return c.work.job(user, kind.nodes, kind.gpus) }); err != nil {
			return err
		}
		due += int64(kind.jobs * kind.nodes)
		if err := c.await(ctx, "every GPU is in use", func() bool { return c.fleet.Runs.Load() >= due }); err != nil {
			return err
		}
	}
	return nil
}

// enqueue adds so many mixed jobs.
func (c *cluster) enqueue(ctx context.Context, jobs int) error {
	return c.submit(ctx, jobs, c.users, c.work.mixed)
}

// list returns the jobs that have not ended, of those that f selects.
func (c *cluster) list(ctx context.Context, f proto.JobFilter) (jobs []*proto.Job, err error) {
	for j, err := range c.admin.Jobs(ctx, f) {
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, &j.Job)
	}
	return jobs, nil
}

// awaitEmpty waits until the played nodes have ended so many attempts in all, and the controller knows.
func (c *cluster) awaitEmpty(ctx context.Context, ends int) error {
	return c.await(ctx, "the jobs have ended", func() bool {
		if c.fleet.Ends.Load() < int64(ends) {
			return false
		}
		jobs, err := c.list(ctx, proto.JobFilter{})
		return len(jobs) == 0 && err == nil
	})
}
