package client

import (
	"context"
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
	r := get("/v1/jobs?" + query.Encode())
	r.accept = rest.AcceptJobs()
	return items(ctx, c, r, func(body *answerBody) func() (*proto.Listed, error) {
		read := rest.ReadJobs(body.header, body)
		return func() (*proto.Listed, error) {
			job := room()
			return job, read(job)
		}
	})
}
