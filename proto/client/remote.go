package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go/http3"

	"gangway/proto"
	"gangway/proto/identity"
	"gangway/proto/rest"
	"gangway/proto/transport"
)

// Remote returns a client for the controller at url, or for whichever can serve
// of several, between commas. An https:// address, or one with no scheme, uses
// whichever of QUIC and TCP answers first; quic:// and tcp:// use only that one.
func Remote(url, token string) (*Client, error) {
	parsed, err := identity.ParseToken(token)
	if err != nil {
		return nil, err
	}
	r := &remote{several: strings.Contains(url, ",")}
	for one := range strings.SplitSeq(url, ",") {
		ways, err := waysTo(strings.TrimSpace(one), parsed.CA)
		if err != nil {
			return nil, err
		}
		r.ways = append(r.ways, ways...)
	}
	c := New(r, url)
	c.token = parsed.Text()
	return c, nil
}

// way is one network's path to one controller.
type way struct {
	addr      string
	transport http.RoundTripper

	mu sync.Mutex
	// checked is when the controller was last asked for a sign of life, and silent is set if it gave none.
	checked time.Time
	silent  error
}

func waysTo(url string, ca identity.Fingerprint) (ways []*way, err error) {
	scheme, host, found := strings.Cut(strings.TrimSuffix(url, "/"), "://")
	if !found {
		scheme, host = "https", scheme
	}
	addr := transport.WithDefaultPort(host)
	if scheme == "https" || scheme == "quic" {
		transport.Quiet()
		ways = append(ways, &way{addr: addr, transport: &http3.Transport{TLSClientConfig: identity.ToController(ca), QUICConfig: transport.QUICConfig()}})
	}
	if scheme == "https" || scheme == "tcp" {
		ways = append(ways, &way{addr: addr, transport: &http.Transport{TLSClientConfig: identity.ToController(ca), ForceAttemptHTTP2: true}})
	}
	if len(ways) == 0 || !transport.IsAddress(host) {
		return nil, fmt.Errorf("%q is not a controller's address; write https://HOST:PORT", url)
	}
	return ways, nil
}

// remote sends requests by the way that last answered first.
type remote struct {
	ways    []*way
	several bool
	chosen  atomic.Pointer[way]
}

func (r *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	way := r.chosen.Load()
	if way == nil {
		fastest, err := r.race(req.Context())
		if err != nil {
			return nil, notSent{err}
		}
		way = fastest
		r.chosen.Store(way)
	}
	ctx := req.Context()
	if r.several {
		ctx = r.watch(ctx, way)
	}
	req = req.Clone(ctx)
	req.URL.Scheme, req.URL.Host, req.Host = "https", way.addr, way.addr
	response, err := way.transport.RoundTrip(req)
	if err != nil || r.several && leaderless(response) {
		r.chosen.CompareAndSwap(way, nil)
	}
	return response, err
}

func leaderless(response *http.Response) bool {
	return response.StatusCode == http.StatusServiceUnavailable || response.StatusCode == http.StatusBadGateway
}

// race probes every way at once, so that blocked UDP or a dead controller costs no wait.
func (r *remote) race(ctx context.Context) (*way, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	path := "/healthz"
	if r.several {
		path = "/readyz" // which only one with a leader answers
	}
	fastest, failures := transport.Race(ctx, r.ways, func(ctx context.Context, w *way) (*way, error) {
		for {
			// A follower that has just lost its leader will have the next, long before a dead controller fails.
			if _, err := w.probe(ctx, path); proto.CodeOf(err) != proto.Interrupted {
				return w, err
			}
			time.Sleep(50 * time.Millisecond)
		}
	}, func(*way) {})
	// What a controller says tells more than that another is down.
	for _, err := range failures {
		if _, answered := errors.AsType[*proto.Error](err); answered {
			return nil, err
		}
	}
	return fastest, cmp.Or(failures...)
}

// How often a controller with requests open is asked for a sign of life, and how long it has to give one.
const checkEvery, checkWithin = 500 * time.Millisecond, 1500 * time.Millisecond

// watch returns a request's context, which also ends if the controller falls
// silent, as one that is frozen or cut off does.
func (r *remote) watch(ctx context.Context, w *way) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for ticks := time.Tick(checkEvery); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-ticks:
				if err := w.check(); err != nil {
					r.chosen.CompareAndSwap(w, nil)
					cancel(err)
				}
			}
		}
		cancel(nil)
	}()
	return ctx
}

func (w *way) check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.checked) >= checkEvery/2 {
		ctx, cancel := context.WithTimeout(context.Background(), checkWithin)
		defer cancel()
		_, err := w.probe(ctx, "/healthz")
		if w.checked, w.silent = time.Now(), nil; err != nil {
			w.silent = fmt.Errorf("%s fell silent", w.addr)
		}
	}
	return w.silent
}

func (w *way) probe(ctx context.Context, path string) (http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+w.addr+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := w.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if leaderless(response) {
		return nil, rest.ErrorOf(response)
	}
	return response.Header, response.Body.Close()
}
