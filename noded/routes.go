package noded

import (
	"bytes"
	"io"
	"net/http"

	"gangway/noded/internal/attempts"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/link"
	"gangway/proto/rest"
	"gangway/proto/spool"
	"gangway/proto/throttle"
	"gangway/proto/transport"
)

// forUsers serves the local socket. Requests go to the controller under the
// caller's name, but for the streams of their own jobs on this node's gangs.
func (d *daemon) forUsers() http.Handler {
	mux, gate := http.NewServeMux(), new(throttle.Gate)
	mux.Handle("/", rest.Handler(d.toController))
	mux.Handle(link.OutputRoute, d.shortestWay(d.serveOutput))
	mux.Handle(link.InputRoute, d.shortestWay(d.serveInput))
	return rest.Handler(func(w http.ResponseWriter, r *http.Request) error {
		user, err := account.Peer(r.Context())
		if err != nil {
			return err
		}
		link.SetUser(r, d.users.Caller(user)) // over whatever the caller claimed
		return gate.Serve(user.Name, throttle.Limits{Requests: throttle.DefaultRequests}, func(w http.ResponseWriter, r *http.Request) error {
			mux.ServeHTTP(w, r)
			return nil
		}, w, r)
	})
}

func (d *daemon) forController() http.Handler {
	mux := d.forPeer("")
	d.handlePorts(mux)
	mux.Handle("GET "+link.LogRoute, rest.Handler(d.serveLog))
	return mux
}

// forPeer serves another node or, with no name, the controller.
func (d *daemon) forPeer(peer proto.NodeName) *http.ServeMux {
	mux := http.NewServeMux()
	for route, serve := range map[string]streamHandler{link.OutputRoute: d.serveOutput, link.InputRoute: d.serveInput} {
		mux.Handle(route, rest.Handler(func(w http.ResponseWriter, r *http.Request) error {
			ref, err := link.StepOf(r)
			if err != nil {
				return err
			}
			a := d.attempts.Await(r.Context(), ref.Attempt)
			if a == nil {
				return proto.Errorf(proto.NotFound, "node %s no longer has job %d", d.member.Name, ref.Attempt.Job)
			}
			if _, inGang := a.Peer(peer); !isOwner(r, a) || peer != "" && !inGang {
				return proto.Errorf(proto.Forbidden, "only job %d's owner, on one of its nodes, may reach its tasks", ref.Attempt.Job)
			}
			return serve(w, r, a, ref.Step)
		}))
	}
	return mux
}

func isOwner(r *http.Request, a *attempts.Attempt) bool {
	user, err := link.UserOf(r)
	return err == nil && user.Name == a.Owner()
}

func (d *daemon) toController(w http.ResponseWriter, r *http.Request) error {
	controller := d.uplink.Conn()
	if controller == nil {
		return proto.Errorf(proto.Unavailable, "node %s cannot reach the controller at %s; check that it is running", d.member.Name, d.settings().Controller)
	}
	if err := rest.Relay(w, r, transport.RoundTripper(controller)); err != nil {
		return proto.Errorf(proto.Interrupted, "node %s lost the controller at %s; check that it is running", d.member.Name, d.settings().Controller)
	}
	return nil
}

// streamHandler serves a step's stream on this node, to its owner.
type streamHandler func(http.ResponseWriter, *http.Request, *attempts.Attempt, proto.StepID) error

// maxInput bounds the body of one input request.
const maxInput = 1 << 20

// shortestWay serves a stream here, or from its node, or through the controller.
func (d *daemon) shortestWay(serve streamHandler) rest.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		ref, err := link.StepOf(r)
		if err != nil {
			return err
		}
		a, node := d.attempts.Find(ref.Attempt), proto.NodeName(r.PathValue("node"))
		if a == nil || !isOwner(r, a) {
			return d.toController(w, r)
		}
		if node == d.member.Name {
			return serve(w, r, a, ref.Step)
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxInput)) // it may be needed twice
		if err != nil {
			return proto.Errorf(proto.Invalid, "cannot read the request: %v", err)
		}
		if addr, ok := a.Peer(node); ok {
			peer, done := d.reachPeer(node, addr, d.uplink.Conn() == nil)
			defer done()
			if r.Body = io.NopCloser(bytes.NewReader(body)); peer != nil && rest.Relay(w, r, peer) == nil {
				return nil
			}
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		return d.toController(w, r)
	}
}

func (*daemon) serveOutput(w http.ResponseWriter, r *http.Request, a *attempts.Attempt, step proto.StepID) error {
	offset, err := link.OffsetOf(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := a.CopyOutput(r.Context(), rest.Flushing(w), step, offset); err != nil {
		panic(http.ErrAbortHandler) // a clean end would say that all was sent
	}
	return nil
}

func (d *daemon) serveInput(w http.ResponseWriter, r *http.Request, a *attempts.Attempt, step proto.StepID) error {
	in, err := rest.Read[spool.Input](r)
	if err != nil {
		return err
	}
	if in.Offset < 0 || in.Offset > 1<<62 {
		return proto.Errorf(proto.Invalid, "%d is not an offset", in.Offset)
	}
	taken, err := a.GiveInput(r.Context(), step, in)
	if err != nil {
		return proto.Errorf(proto.Interrupted, "node %s cannot pass on the input: %v", d.member.Name, err)
	}
	return rest.Reply(w, r, taken)
}
