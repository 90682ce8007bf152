package noded

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"time"

	"gangway/noded/internal/courier"
	"gangway/proto/transport"
)

func (d *daemon) newCourier(c *Config) *courier.Courier {
	return &courier.Courier{Reach: d.awaitController, Cache: courier.NewCache(filepath.Join(c.StateDir, "uploads"), c.UploadCache)}
}

// leavingPatience is how long a node that is shutting down waits for the
// controller, before it gives up a job's files.
const leavingPatience = 10 * time.Second

// awaitController waits for the link.
func (d *daemon) awaitController(ctx context.Context) (http.RoundTripper, error) {
	for began := time.Now(); ; {
		if conn := d.uplink.Conn(); conn != nil && conn.Context().Err() == nil {
			return transport.RoundTripper(conn), nil
		}
		if d.leaving.Load() != nil && time.Since(began) > leavingPatience {
			return nil, errors.New("the node shut down while the controller was out of reach")
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
