package client

import (
	"context"
	"crypto/rand"
	"net/url"

	"gangway/proto"
)

// Submit submits a job once, however often the request has to be repeated.
func (c *Client) Submit(ctx context.Context, s proto.Submission) (proto.Receipt, error) {
	if s.Key == "" {
		s.Key = rand.Text()
	}
	return call[proto.Receipt](ctx, c, post("/v1/jobs", s))
}

// SubmitBatch submits up to proto.MaxBatch jobs, each once. After an error it
// is safe to call again with the same Key.
func (c *Client) SubmitBatch(ctx context.Context, b proto.BatchSubmission) (results []proto.BatchResult, err error) {
	if b.Key == "" {
		b.Key = rand.Text()
	}
	r := post("/v1/submissions", b)
	err = c.retry(ctx, false, func() error {
		receipt, err := call[proto.BatchReceipt](ctx, c.WithPatience(0), r)
		if err != nil {
			return err
		}
		results = receipt.Results
		for _, result := range results { // the controller may have stopped halfway
			if e := result.Error; e != nil && (e.Code == proto.Unavailable || e.Code == proto.Interrupted) {
				return e
			}
		}
		return nil
	})
	return results, err
}

func jobPath(ref proto.JobRef) string { return "/v1/jobs/" + url.PathEscape(ref.String()) }

// Job returns one job or array task, ended or not. An array's id gives the
// array's own record, whose State is final once all its tasks have ended.
func (c *Client) Job(ctx context.Context, ref proto.JobRef) (*proto.Job, error) {
	return call[*proto.Job](ctx, c, get(jobPath(ref)))
}

// AwaitStart returns the job once it has left the queue.
func (c *Client) AwaitStart(ctx context.Context, ref proto.JobRef) (*proto.Job, error) {
	return await(ctx, c, jobPath(ref)+"?until=started", func(j *proto.Job) bool { return j.State != proto.Pending })
}

// AwaitEnd returns the job once it has ended. For an array's id that is when
// every task has.
func (c *Client) AwaitEnd(ctx context.Context, ref proto.JobRef) (*proto.Job, error) {
	return await(ctx, c, jobPath(ref)+"?until=ended", func(j *proto.Job) bool { return j.State.Ended() })
}

// await outlasts any outage: the thing awaited goes on without the controller.
func await[T any](ctx context.Context, c *Client, path string, done func(*T) bool) (*T, error) {
	r := get(path)
	r.held = true
	for {
		v, err := call[*T](ctx, c.WithPatience(proto.Unlimited), r)
		if err != nil || done(v) {
			return v, err
		}
	}
}

// Act carries out an action.
func (c *Client) Act(ctx context.Context, a proto.Action) (proto.ActionResult, error) {
	r := post("/v1/actions", a)
	r.once = a.Verb == proto.Send || a.Verb == proto.Requeue || a.Verb == proto.RequeueHold
	return call[proto.ActionResult](ctx, c, r)
}

// Events returns a job's event log.
func (c *Client) Events(ctx context.Context, ref proto.JobRef) ([]proto.Event, error) {
	return call[[]proto.Event](ctx, c, get(jobPath(ref)+"/events"))
}

// Script returns a job's batch script, to its owner or an administrator.
func (c *Client) Script(ctx context.Context, ref proto.JobRef) (string, error) {
	return call[string](ctx, c, get(jobPath(ref)+"/script"))
}

// Environment returns the variables that a job was submitted with, to its
// owner or an administrator.
func (c *Client) Environment(ctx context.Context, ref proto.JobRef) ([]string, error) {
	return call[[]string](ctx, c, get(jobPath(ref)+"/environment"))
}
