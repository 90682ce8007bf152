package client

import (
	"context"
	"io"
	"iter"
	"net/url"

	"gangway/proto"
	"gangway/proto/rest"
)

// Jobs yields the jobs that f selects, in no promised order. A job named in f
// that does not exist is left out.
func (c *Client) Jobs(ctx context.Context, f proto.JobFilter) iter.Seq2[*proto.Listed, error] {
	return c.list(ctx, f.Query(), newListed)
}

// JobsWithSteps is Jobs with each job's steps.
func (c *Client) JobsWithSteps(ctx context.Context, f proto.JobFilter) iter.Seq2[*proto.Listed, error] {
	query := f.Query()
	query.Set("steps", "true")
	return c.list(ctx, query, newListed)
}

// ScanJobs is Jobs for a long queue: each record holds only until the next.
func (c *Client) ScanJobs(ctx context.Context, f proto.JobFilter) iter.Seq2[*proto.Listed, error] {
	job, spec := new(proto.Listed), new(proto.JobSpec)
	return c.list(ctx, f.Query(), func() *proto.Listed {
		*job, *spec = proto.Listed{Job: proto.Job{Spec: spec}}, proto.JobSpec{}
		return job
	})
}

func newListed() *proto.Listed { return new(proto.Listed) }

func (c *Client) list(ctx context.Context, query url.Values, room func() *proto.Listed) iter.Seq2[*proto.Listed, error] {
	return func(yield func(*proto.Listed, error) bool) {
		r := get("/v1/jobs?" + query.Encode())
		r.accept = rest.AcceptJobs()
		body, err := c.open(ctx, r)
		if err != nil {
			yield(nil, err)
			return
		}
		defer body.Close()
		for next := rest.ReadJobs(body.header, body); ; {
			job := room()
			switch err := next(job); {
			case err == io.EOF: //nolint:errorlint // a wrapped EOF is a listing cut short
				return
			case err != nil:
				yield(nil, c.lost(err))
				return
			case !yield(job, nil):
				return
			}
		}
	}
}
