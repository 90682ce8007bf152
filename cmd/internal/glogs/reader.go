package glogs

import (
	"fmt"
	"io"
	"strings"
	"time"

	"gangway/cmd/internal/cli"
	"gangway/proto"
	"gangway/proto/client"
)

const (
	// retryPause spaces the tries for a file that is missing or out of reach.
	retryPause = 100 * time.Millisecond
	// reconnectTime is how long a node gets to find a restarted controller.
	reconnectTime = proto.Minute
)

// reader copies the files of one job's attempts to out, in order.
type reader struct {
	ctx    *cli.Context
	client *client.Client
	out    io.Writer

	ref    proto.JobRef
	stream client.Stream
	follow bool
	// only is the one attempt that was asked for, or zero.
	only int

	files []*file
	// stalled is true from the warning that the output is out of reach until it is back.
	stalled bool
}

func (r *reader) run() error {
	j, err := r.client.Job(r.ctx, r.ref)
	patient := r.client.WithPatience(proto.Unlimited)
	for next := max(r.only, 1); err == nil; {
		if err := r.readable(j); err != nil {
			return err
		}
		switch {
		case next > len(j.Attempts) && (j.State.Ended() || !r.follow):
			return nil
		case next > len(j.Attempts):
			j, err = r.awaitAttempt(patient, j)
		case r.follow && j.Attempts[next-1].Ended == 0:
			if err = r.poll(j, &j.Attempts[next-1]); err == nil {
				j, err = patient.Job(r.ctx, r.ref)
			}
		default:
			if err = r.finish(j, &j.Attempts[next-1]); r.only != 0 {
				return err
			}
			next++
		}
	}
	return err
}

// awaitAttempt returns the job when it may have started again.
func (r *reader) awaitAttempt(c *client.Client, j *proto.Job) (*proto.Job, error) {
	if j.State != proto.Pending {
		r.pause(time.Second) // an attempt before the one asked for is running
		return c.Job(r.ctx, r.ref)
	}
	r.ctx.Notef("waiting for job %s, which is %s", r.ref, standing(j))
	return c.AwaitStart(r.ctx, r.ref)
}

// poll copies what a running attempt has added. It does not insist, since the
// attempt may be given up while its node is away.
func (r *reader) poll(j *proto.Job, a *proto.Attempt) error {
	err := r.copy(r.client.WithPatience(0), j, a, true)
	switch proto.CodeOf(err) {
	case proto.Unavailable, proto.Interrupted:
		if !r.stalled {
			r.ctx.Warnf("%v; still trying", err)
		}
		r.stalled = true
	case proto.NotFound: // the node has yet to create the file
	default:
		r.stalled = false
		return err
	}
	r.pause(retryPause)
	return nil
}

// finish copies the rest of an attempt's file. Only the last one must be there.
func (r *reader) finish(j *proto.Job, a *proto.Attempt) error {
	c := r.client
	last := r.only != 0 || a.Number == len(j.Attempts) && (j.State.Ended() || !r.follow)
	if last && r.follow && a.Outcome != proto.NodeFailed {
		c = c.WithPatience(reconnectTime)
	}
	err := r.copy(c, j, a, false)
	for tries := 3; proto.CodeOf(err) == proto.Interrupted && tries > 0; tries-- {
		err = r.copy(c, j, a, false)
	}
	code := proto.CodeOf(err)
	missing := code == proto.NotFound || code == proto.Unavailable || code == proto.Interrupted
	switch {
	case a.Failure != nil && err != nil && last:
		return fmt.Errorf("job %s has no output, because it could not be launched: %w", r.ref, a.Failure)
	case a.Failure != nil:
		r.ctx.Notef("attempt %d had a launch failure: %v", a.Number, a.Failure)
	case code == proto.NotFound && a.Ended == 0:
		r.ctx.Notef("job %s has no output file yet; add -f to wait for it", r.ref)
	case missing && !last:
		r.ctx.Warnf("cannot read the output of attempt %d: %v", a.Number, err)
	default:
		return err
	}
	if missing {
		return nil
	}
	return err
}

func (r *reader) pause(d time.Duration) {
	select {
	case <-r.ctx.Done():
	case <-time.After(d):
	}
}

func (r *reader) path(p proto.Paths) string {
	if r.stream == client.Stderr {
		return p.Stderr
	}
	return p.Stdout
}

// copy shows what has not yet been shown of an attempt's file.
func (r *reader) copy(c *client.Client, j *proto.Job, a *proto.Attempt, wait bool) error {
	var start int64
	open := func(offset int64, wait bool) (io.ReadCloser, error) {
		body, from, err := c.Log(r.ctx, proto.AttemptID{Job: j.ID, Number: a.Number}, r.stream, offset, wait)
		start = from
		return breakable{body}, err
	}
	path := r.path(a.Paths)
	if rest, ok := proto.InUpload(path); ok { // of which each attempt has a copy of its own
		path = fmt.Sprintf("attempt %d's %s", a.Number, strings.TrimPrefix(rest, "/"))
	}
	f, err := r.identify(a.Shares[0].Node, path, open)
	if err != nil {
		return err
	}
	body, err := open(f.shown, wait)
	if err != nil {
		return err
	}
	defer body.Close()
	if start > f.shown {
		r.ctx.Notef("the output file cannot be read on %s, and the controller's copy lacks %s at this point", a.Shares[0].Node, proto.ByteCount(start-f.shown))
		f.shown, f.tail = start, nil
	}
	_, err = io.Copy(io.MultiWriter(r.out, f), body)
	return err
}

// breakable tells a broken connection from a failure to write the output.
type breakable struct{ io.ReadCloser }

func (b breakable) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only the bare EOF is a clean end
		err = proto.Errorf(proto.Interrupted, "the output was cut short: %v", err)
	}
	return n, err
}
