// Package client calls the controller's API. It retries by itself wherever
// that is safe.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"math/rand/v2"
	"net/http"
	"time"

	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/rest"
)

// Client calls one cluster. It is safe for concurrent use.
type Client struct {
	transport http.RoundTripper
	// where names the far end in errors.
	where    string
	token    string
	patience proto.Duration
	// onNode is true in a job's processes. Their daemon has been there, so a
	// socket that is missing or closed to them means only that it is restarting.
	onNode bool
}

// New returns a client that sends its requests through transport.
func New(transport http.RoundTripper, where string) *Client {
	return &Client{transport: transport, where: where, patience: defaultPatience}
}

// WithPatience returns a client that keeps trying an unreachable controller
// for that long, which may be proto.Unlimited.
func (c *Client) WithPatience(patience proto.Duration) *Client {
	patient := *c
	patient.patience = patience
	return &patient
}

// request is one call of the API.
type request struct {
	method, path string
	body         []byte
	// accept is the answer's media types, if not just CBOR.
	accept string
	// stream, if set, is a body of unknown length. It cannot be sent again.
	stream io.Reader
	// once marks a request that would do harm if it were carried out twice.
	once bool
	// held marks a request that the server may take up to MaxWait to answer.
	held bool
}

// MaxWait is the longest that a server holds a request while nothing happens.
const MaxWait = 20 * time.Second

func get(path string) request { return request{method: http.MethodGet, path: path} }

func post[T any](path string, body T) request {
	return request{method: http.MethodPost, path: path, body: codec.Marshal(body)}
}

// call makes a request and decodes its answer.
func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	err = c.retry(ctx, r.once, func() error {
		body, err := c.send(ctx, r)
		if err != nil {
			return err
		}
		defer body.Close()
		data, err := io.ReadAll(body)
		if err != nil {
			return c.lost(err)
		}
		return codec.Unmarshal(data, &answer)
	})
	return answer, err
}

// open makes a request whose answer is a stream.
func (c *Client) open(ctx context.Context, r request) (body *answerBody, err error) {
	err = c.retry(ctx, r.once, func() (err error) {
		body, err = c.send(ctx, r)
		return err
	})
	return body, err
}

// items makes a request whose answer is a listing, which next reads until io.EOF.
func items[T any](ctx context.Context, c *Client, r request, reader func(*answerBody) (next func() (*T, error))) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		body, err := c.open(ctx, r)
		if err != nil {
			yield(nil, err)
			return
		}
		defer body.Close()
		next := reader(body)
		item, err := next()
		for ; err == nil; item, err = next() {
			if !yield(item, nil) {
				return
			}
		}
		if err != io.EOF { //nolint:errorlint // a wrapped EOF is a listing cut short
			yield(nil, c.lost(err))
		}
	}
}

func (c *Client) retry(ctx context.Context, once bool, try func() error) error {
	giveUp := proto.Now().Add(c.patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := try()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		code := proto.CodeOf(err)
		if again := code == proto.Unavailable || code == proto.TooFast || code == proto.Interrupted && !once; !again || proto.Now() >= giveUp {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

// answerTimeout bounds the wait for a daemon that accepts a request and hangs.
const answerTimeout = 15 * time.Second

var errSilent = errors.New("it took the request but did not answer")

func (c *Client) send(ctx context.Context, r request) (*answerBody, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	limit := answerTimeout
	if r.held {
		limit += MaxWait
	}
	defer time.AfterFunc(limit, func() { cancel(errSilent) }).Stop()

	response, err := c.roundTrip(ctx, r) //nolint:bodyclose // the caller closes the answerBody
	if err != nil {
		cancel(nil)
		return nil, err
	}
	return &answerBody{response.Body, response.Header, cancel}, nil
}

func (c *Client) roundTrip(ctx context.Context, r request) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, "http://gangway"+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.stream != nil {
		req.Body, req.GetBody, req.ContentLength = io.NopCloser(r.stream), nil, -1
	}
	req.Header.Set("Accept", cmp.Or(r.accept, codec.MediaType))
	req.Header.Set("Content-Type", codec.MediaType)
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, c.lost(err)
	}
	return response, rest.ErrorOf(response)
}

type answerBody struct {
	io.ReadCloser
	header http.Header
	cancel context.CancelCauseFunc
}

func (b *answerBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
