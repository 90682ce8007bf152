package client

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"gangway/proto"
	"gangway/proto/rest"
)

// Stream names standard output or standard error.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Log reads an attempt's output file from offset to its present end, on the
// node where it lies. With wait, it first waits a moment for there to be more.
// The text starts later than offset if the start of the file was not kept.
func (c *Client) Log(ctx context.Context, a proto.AttemptID, stream Stream, offset int64, wait bool) (text io.ReadCloser, start int64, err error) {
	body, err := c.open(ctx, get(fmt.Sprintf("/v1/jobs/%d/attempts/%d/logs/%s?offset=%d&wait=%t", a.Job, a.Number, stream, offset, wait)))
	if err != nil {
		return nil, 0, err
	}
	start, _ = strconv.ParseInt(body.header.Get(rest.OffsetHeader), 10, 64) // zero if that is not said
	return body, start, nil
}
