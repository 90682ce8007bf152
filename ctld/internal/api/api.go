// Package api is the controller's HTTP API: one set of handlers for every
// transport. Changes go through the engine; listings use its latest view
// and the store, and so never hold it up.
package api

import (
	"context"
	"net/http"

	"gangway/ctld/internal/audit"
	"gangway/ctld/internal/dashboard"
	"gangway/ctld/internal/depot"
	"gangway/ctld/internal/disk"
	"gangway/ctld/internal/engine"
	"gangway/ctld/internal/store"
	"gangway/ctld/internal/summary"
	"gangway/ctld/internal/telemetry"
	"gangway/proto"
	"gangway/proto/identity"
	"gangway/proto/rest"
	"gangway/proto/throttle"
)

// Controller is what the API needs of the rest of the controller.
type Controller struct {
	Engine    *engine.Engine
	Store     *store.Store
	Authority *identity.Authority
	Metrics   http.Handler
	Board     *telemetry.Board
	Disk      *disk.Guard
	Depot     *depot.Depot
	Audit     *audit.Log
	Group     Group
	// Reach returns the way to a node, or nil if it is not connected.
	Reach func(proto.NodeName) http.RoundTripper
	// Reconfigure reads the configuration again, and returns any warnings.
	Reconfigure func() ([]string, error)
	// Pools returns the status of the elastic pools.
	Pools func() []proto.PoolStatus
	// SendsMail reports whether a mail program is configured.
	SendsMail func() bool
	// About is the part of proto.Cluster that never changes.
	About proto.Cluster
	// Self is the user that the controller runs as, who is an administrator.
	Self proto.UserName
}

// Server serves the API.
type Server struct {
	Controller
	mux      *http.ServeMux
	presence presence
	ledger   summary.Ledger
	gate     throttle.Gate
	// asking lets one question at a time into the engine.
	asking chan struct{}
	// batching has a place for each chunk of a batch that is in the engine.
	batching chan struct{}
	listing  turns
}

// call is a request from a known user.
type call struct {
	w http.ResponseWriter
	*http.Request
	caller
}

// New returns the API of c.
func New(c Controller) *Server {
	s := &Server{Controller: c, mux: http.NewServeMux(), asking: make(chan struct{}, 1), batching: make(chan struct{}, chunksAtOnce), listing: newTurns()}
	s.presence.jobs = map[proto.JobID]attendance{}
	for _, r := range s.routes() {
		s.mux.Handle(r.pattern, s.audited(r.needs, s.guard(r)))
	}
	s.mux.Handle("POST /v1/join", s.audited(proto.AdminRole, s.join))
	s.mux.Handle("POST /v1/session", s.audited(proto.ViewerRole, s.signIn))
	s.mux.HandleFunc("GET /ui/", dashboard.Serve)
	s.mux.Handle("GET /{$}", http.RedirectHandler("/ui/", http.StatusFound))
	s.mux.Handle("POST /v1/join/controller", s.audited(proto.AdminRole, s.joinControllers))
	s.mux.Handle("GET /metrics", c.Metrics)
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	s.mux.Handle("/", rest.Handler(func(_ http.ResponseWriter, r *http.Request) error {
		return proto.Errorf(proto.NotFound, "gctld %s has no route %s %q; the client may be newer", proto.Version, r.Method, r.URL.Path)
	}))
	return s
}

// identifier tells who made a request. Each transport has its own.
type identifier func(*http.Request) (caller, error)

type identifierKey struct{}

func (s *Server) handler(identify identifier) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		s.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), identifierKey{}, identify)))
	})
}

func reply[T any](c call, v T) error { return rest.Reply(c.w, c.Request, v) }
