package client

import (
	"context"
	"io"
	"iter"
	"net/url"

	"gangway/proto"
	"gangway/proto/codec"
)

// Store returns the health of the controller's store and disk.
func (c *Client) Store(ctx context.Context) (proto.StoreStatus, error) {
	return call[proto.StoreStatus](ctx, c, get("/v1/store"))
}

// Backup streams a snapshot of the store, which package backup can check.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	body, err := c.open(ctx, get("/v1/backup"))
	if err != nil {
		return nil, err
	}
	return body, nil
}

// Audit yields the entries of the audit log that f selects, oldest first.
func (c *Client) Audit(ctx context.Context, f proto.AuditFilter) iter.Seq2[*proto.AuditEntry, error] {
	query := url.Values{}
	if f.User != "" {
		query.Set("user", string(f.User))
	}
	if f.Since != 0 {
		since, _ := f.Since.MarshalText() // every Time has a text
		query.Set("since", string(since))
	}
	return items(ctx, c, get("/v1/audit?"+query.Encode()), func(body *answerBody) func() (*proto.AuditEntry, error) {
		return codec.NewReader[*proto.AuditEntry](body).Next
	})
}
