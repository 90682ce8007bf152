package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"gangway/proto"
)

const (
	// transferPatience is for a transfer that is under way, and so has more to lose than a command.
	transferPatience = proto.Minute
	// chunksTimeout lets a few requests with a chunk each share a line of 128 kbit/s.
	chunksTimeout = 5 * time.Minute
)

// resume is retry for one step of a transfer. Its patience counts from the
// break, which may itself take long to show.
func (c *Client) resume(ctx context.Context, try func() error) error {
	first := try()
	if first == nil {
		return nil
	}
	if c.patience == defaultPatience {
		c = c.WithPatience(transferPatience)
	}
	return c.retry(ctx, false, func() (err error) {
		if err, first = first, nil; err != nil {
			return err
		}
		return try()
	})
}

// OfferUpload names an upload if the controller has all of it, and otherwise says what is missing.
func (c *Client) OfferUpload(ctx context.Context, m proto.Manifest) (proto.UploadReceipt, error) {
	r := post("/v1/uploads", m)
	r.held = true // a long manifest takes time too
	return call[proto.UploadReceipt](ctx, c, r)
}

// SendChunks gives the controller some of what is missing.
func (c *Client) SendChunks(ctx context.Context, data [][]byte) error {
	r := post("/v1/uploads/chunks", proto.Chunks{Data: data})
	return c.resume(ctx, func() error {
		ctx, cancel := context.WithTimeoutCause(ctx, chunksTimeout, errSilent)
		defer cancel()
		response, err := c.roundTrip(ctx, r)
		if err == nil {
			response.Body.Close()
		}
		return err
	})
}

// Parcels lists the logs and artifacts of a job's attempts, by attempt and then by node.
func (c *Client) Parcels(ctx context.Context, job proto.JobID) ([]proto.ParcelListing, error) {
	return call[[]proto.ParcelListing](ctx, c, get(fmt.Sprintf("/v1/jobs/%d/files", job)))
}

// DeleteParcels removes them from the controller.
func (c *Client) DeleteParcels(ctx context.Context, job proto.JobID) error {
	_, err := call[struct{}](ctx, c, request{method: http.MethodDelete, path: fmt.Sprintf("/v1/jobs/%d/files", job)})
	return err
}

// OpenParcel reads a tar archive. After a break, it goes on where it was.
func (c *Client) OpenParcel(ctx context.Context, a proto.AttemptID, node proto.NodeName) io.ReadCloser {
	return &download{ctx: ctx, client: c, path: fmt.Sprintf("/v1/jobs/%d/attempts/%d/files/%s", a.Job, a.Number, url.PathEscape(string(node)))}
}

type download struct {
	ctx    context.Context
	client *Client
	path   string
	offset int64
	body   *answerBody
	ended  bool
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.ended {
		return 0, io.EOF
	}
	err = d.client.resume(d.ctx, func() (err error) {
		if d.body == nil {
			if d.body, err = d.client.send(d.ctx, get(fmt.Sprintf("%s?offset=%d", d.path, d.offset))); err != nil {
				return err
			}
		}
		n, err = d.body.Read(p)
		if d.ended = err == io.EOF; err != nil { //nolint:errorlint // only the bare EOF is a clean end
			d.Close()
		}
		if err != nil && !d.ended && n == 0 {
			return d.client.lost(err)
		}
		return nil
	})
	d.offset += int64(n)
	return n, err
}

func (d *download) Close() error {
	if d.body != nil {
		d.body.Close()
		d.body = nil
	}
	return nil
}
