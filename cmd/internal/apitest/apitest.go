// Package apitest is a mock controller for the tests of commands. It serves
// what the test gives it, records what it is asked to change, and decides nothing.
package apitest

import (
	"bytes"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"gangway/cmd/internal/cli"
	"gangway/proto"
	"gangway/proto/client"
	"gangway/proto/rest"
	"gangway/proto/unixsock"
)

// Controller is the mock. Read and set its fields between commands, not during one.
type Controller struct {
	Cluster    proto.Cluster
	Jobs       []proto.Job
	Steps      []proto.Step
	Nodes      []proto.Node
	Partitions []proto.Partition
	Shares     []proto.ShareRow
	// Policy is replaced by any that passes its Check, with Warnings as the answer.
	Policy   proto.RevisedPolicy
	Warnings []string
	// Why has the explanations of waiting jobs.
	Why map[proto.JobID]proto.Explanation

	// What commands have asked for, in order.
	Actions          []proto.Action
	NodeChanges      []proto.NodeChange
	PartitionChanges []PartitionChange
	// Answer, if set, answers actions. Otherwise each is done to one job.
	Answer func(proto.Action) (proto.ActionResult, error)
	// Rival, if set, may change the policy just before a command does, and
	// reports whether it has.
	Rival func(*proto.Policy) bool

	// Mux takes any further routes that a test needs.
	Mux *http.ServeMux

	t  testing.TB
	mu sync.Mutex
}

// PartitionChange is a recorded change to a partition.
type PartitionChange struct {
	Name proto.PartitionName
	proto.PartitionChange
}

// Alice is the caller, unless the test changes Cluster.Caller.
var Alice = proto.User{Name: "alice", UID: 1000, GID: 1000}

// Start serves a cluster named "peer", with the default partition "batch",
// and points the environment at it until the test ends.
func Start(t testing.TB) *Controller {
	t.Helper()
	c := &Controller{
		Cluster:    proto.Cluster{Settings: proto.Settings{ClusterName: "peer"}, Caller: Alice},
		Partitions: []proto.Partition{{Name: "batch", Default: true, State: proto.PartitionUp, MaxTime: proto.Unlimited}},
		Policy:     proto.RevisedPolicy{Revision: 1, Policy: proto.DefaultPolicy()},
		Mux:        http.NewServeMux(),
		t:          t,
	}
	c.route()
	socket := filepath.Join(t.TempDir(), "gctld.sock")
	listener, err := unixsock.Listen(socket, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.Mux.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }() // it ends with ErrServerClosed
	t.Cleanup(func() { server.Close() })
	t.Setenv(client.URLVariable, "")
	t.Setenv(client.ContextVariable, "")
	t.Setenv(client.SocketVariable, socket)
	return c
}

// Result is what a command printed, and its exit status.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a command under the given name, ours or Slurm's.
func (c *Controller) Run(command *cli.Command, name string, args ...string) Result {
	var stdout, stderr bytes.Buffer
	// The socket orders the test and the handlers, but the race detector cannot see that.
	c.fence()
	defer c.fence()
	status := command.Run(&cli.Context{
		Context: c.t.Context(), Name: name, Slurm: name == command.SlurmName, Args: args,
		Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr,
	})
	return Result{stdout.String(), stderr.String(), status}
}

func (c *Controller) fence() {
	c.mu.Lock()
	defer c.mu.Unlock()
}

func (c *Controller) route() {
	c.Mux.Handle("GET /v1/cluster", serve(&c.Cluster))
	c.Mux.Handle("GET /v1/nodes", serve(&c.Nodes))
	c.Mux.Handle("GET /v1/partitions", serve(&c.Partitions))
	c.Mux.Handle("GET /v1/jobs", rest.Handler(c.list))
	c.Mux.Handle("GET /v1/jobs/{job}", rest.Handler(c.job))
	c.Mux.Handle("GET /v1/jobs/{job}/why", rest.Handler(c.why))
	c.Mux.Handle("GET /v1/shares", serve(&c.Shares))
	c.Mux.Handle("GET /v1/policy", serve(&c.Policy))
	c.Mux.Handle("POST /v1/policy", accept(c.setPolicy))
	c.Mux.Handle("POST /v1/actions", accept(func(_ *http.Request, a proto.Action) (proto.ActionResult, error) {
		if c.Actions = append(c.Actions, a); c.Answer != nil {
			return c.Answer(a)
		}
		return proto.ActionResult{Done: 1}, nil
	}))
	c.Mux.Handle("POST /v1/nodes", accept(func(_ *http.Request, change proto.NodeChange) (struct{}, error) {
		c.NodeChanges = append(c.NodeChanges, change)
		return struct{}{}, nil
	}))
	c.Mux.Handle("POST /v1/partitions/{name}", accept(func(r *http.Request, change proto.PartitionChange) (struct{}, error) {
		c.PartitionChanges = append(c.PartitionChanges, PartitionChange{proto.PartitionName(r.PathValue("name")), change})
		return struct{}{}, nil
	}))
}

func serve[T any](v *T) rest.Handler {
	return func(w http.ResponseWriter, r *http.Request) error { return rest.Reply(w, r, *v) }
}

func accept[In, Out any](do func(*http.Request, In) (Out, error)) rest.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		in, err := rest.Read[In](r)
		if err != nil {
			return err
		}
		out, err := do(r, in)
		if err != nil {
			return err
		}
		return rest.Reply(w, r, out)
	}
}

func (c *Controller) list(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	withSteps, _ := strconv.ParseBool(query.Get("steps"))
	query.Del("steps")
	filter, err := proto.ParseJobFilter(query)
	if err != nil {
		return err
	}
	return rest.StreamJobs(w, r, func(yield func(*proto.Listed, error) bool) {
		for _, ended := range []bool{false, true} {
			for _, j := range c.Jobs {
				if j.State.Ended() != ended || !selects(&filter, &j) {
					continue
				}
				listed := proto.Listed{Job: j}
				if withSteps {
					listed.Steps = slices.DeleteFunc(slices.Clone(c.Steps), func(s proto.Step) bool { return s.Attempt.Job != j.ID })
				}
				if !yield(&listed, nil) {
					return
				}
			}
		}
	})
}

func (c *Controller) job(w http.ResponseWriter, r *http.Request) error {
	j, err := c.find(r)
	if err != nil {
		return err
	}
	return rest.Reply(w, r, j)
}

func (c *Controller) why(w http.ResponseWriter, r *http.Request) error {
	j, err := c.find(r)
	if err != nil {
		return err
	}
	why, found := c.Why[j.ID]
	if !found {
		why = proto.Explanation{Reason: j.Reason, Detail: j.Detail, Needs: j.Size}
	}
	return rest.Reply(w, r, why)
}

func (c *Controller) find(r *http.Request) (proto.Job, error) {
	ref, err := proto.ParseJobRef(r.PathValue("job"))
	if err != nil {
		return proto.Job{}, proto.Errorf(proto.Invalid, "%v", err)
	}
	for _, j := range c.Jobs {
		if (j.ID == ref.ID || !ref.Tasks.IsZero()) && named([]proto.JobRef{ref}, &j) {
			return j, nil
		}
	}
	return proto.Job{}, proto.Errorf(proto.NotFound, "there is no job %s", ref)
}

func (c *Controller) setPolicy(_ *http.Request, p proto.RevisedPolicy) ([]string, error) {
	if c.Rival != nil && c.Rival(&c.Policy.Policy) {
		c.Policy.Revision++
	}
	if p.Revision != c.Policy.Revision {
		return nil, proto.Errorf(proto.WrongState, "the policy has changed")
	}
	if err := p.Policy.Check(); err != nil {
		return nil, err
	}
	c.Policy = proto.RevisedPolicy{Revision: p.Revision + 1, Policy: p.Policy}
	return c.Warnings, nil
}

// selects reports whether f lists j, which it narrows to the tasks asked for.
func selects(f *proto.JobFilter, j *proto.Job) bool {
	switch {
	case j.ID == j.Array.ID && j.Array.Tasks.IsZero():
		return false
	case len(f.Jobs) > 0:
		return named(f.Jobs, j) && f.Match(j)
	}
	return (!j.State.Ended() || f.EndedSince != 0) && f.Match(j)
}

func named(refs []proto.JobRef, j *proto.Job) bool {
	if slices.ContainsFunc(refs, func(r proto.JobRef) bool { return r.Tasks.IsZero() && (r.ID == j.ID || r.ID == j.Array.ID) }) {
		return true
	}
	j.Array.Tasks = j.Array.Tasks.Filter(func(i int) bool {
		return slices.ContainsFunc(refs, func(r proto.JobRef) bool { return r.ID == j.Array.ID && r.Tasks.Has(i) })
	})
	return !j.Array.Tasks.IsZero()
}
