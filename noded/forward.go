package noded

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"gangway/noded/internal/attempts"
	"gangway/proto"
	"gangway/proto/link"
	"gangway/proto/rest"
)

const (
	// maxForwarded bounds the connections to one attempt's ports on this node.
	maxForwarded = 256
	// pairingTime is how long a connection waits for the request that is its other half.
	pairingTime = 30 * time.Second
)

// forwarder serves link.PortRoute on one link to the controller.
type forwarder struct {
	*daemon
	mu   sync.Mutex
	open map[proto.AttemptID]map[link.Connection]*forwarded
}

// forwarded is a connection to a job's port. It is closed once both of its
// directions have ended.
type forwarded struct {
	*net.TCPConn
	directions sync.WaitGroup
	// unpaired runs until a request takes up the direction to the job.
	unpaired *time.Timer
}

func (d *daemon) handlePorts(mux *http.ServeMux) {
	f := &forwarder{daemon: d, open: map[proto.AttemptID]map[link.Connection]*forwarded{}}
	for method, serve := range map[string]func(http.ResponseWriter, *http.Request, *attempts.Attempt, proto.AttemptID, link.Connection) error{
		http.MethodPost: f.fromJob, http.MethodPut: f.toJob,
	} {
		mux.Handle(method+" "+link.PortRoute, rest.Handler(func(w http.ResponseWriter, r *http.Request) error {
			id, idErr := link.AttemptOf(r)
			connection, err := link.ConnectionOf(r)
			if err := cmp.Or(idErr, err); err != nil {
				return err
			}
			a := d.attempts.Await(r.Context(), id)
			if a == nil || !isOwner(r, a) {
				return proto.Errorf(proto.NotFound, "node %s does not have job %d of yours", d.member.Name, id.Job)
			}
			return serve(w, r, a, id, connection)
		}))
	}
}

func (f *forwarder) fromJob(w http.ResponseWriter, r *http.Request, a *attempts.Attempt, id proto.AttemptID, name link.Connection) error {
	tcp, err := a.Dial(r.Context(), name.Port)
	if err != nil {
		return proto.Errorf(proto.WrongState, "cannot reach port %d of job %d on %s: %v; check the port and the node, or try again once the server has started", name.Port, id.Job, f.member.Name, err)
	}
	conn, err := f.add(id, name, tcp)
	if err != nil {
		_ = tcp.Close()
		return err
	}
	defer conn.directions.Done()
	// The job may be silent for ever, so only this finds out that the client has gone.
	defer context.AfterFunc(r.Context(), func() { _ = conn.Close() })()
	w.Header().Set("Content-Type", "application/octet-stream")
	if _, err := io.Copy(rest.Flushing(w), conn); err != nil {
		_ = conn.Close()
		panic(http.ErrAbortHandler) // a clean end would be a half-close
	}
	return nil
}

func (f *forwarder) toJob(w http.ResponseWriter, r *http.Request, _ *attempts.Attempt, id proto.AttemptID, name link.Connection) error {
	f.mu.Lock()
	conn := f.open[id][name]
	f.mu.Unlock()
	if conn == nil || !conn.unpaired.Stop() {
		return proto.Errorf(proto.NotFound, "job %d has no such connection waiting; open it with POST first", id.Job)
	}
	defer conn.directions.Done()
	_, err := io.Copy(struct{ io.Writer }{conn}, r.Body)
	if op, ok := errors.AsType[*net.OpError](err); err != nil && (!ok || op.Op != "write") {
		// The client broke off, which the job must not take for the end of its input.
		_, _ = conn.SetLinger(0), conn.Close()
	}
	if err != nil {
		panic(http.ErrAbortHandler) // an answer would wait for the rest of the body
	}
	_ = conn.CloseWrite() // the job may have closed already
	return rest.Reply(w, r, struct{}{})
}

func (f *forwarder) add(id proto.AttemptID, name link.Connection, tcp *net.TCPConn) (*forwarded, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch open := f.open[id]; {
	case open == nil:
		f.open[id] = map[link.Connection]*forwarded{}
	case open[name] != nil:
		return nil, proto.Errorf(proto.Invalid, "the connection %s is open already; give each its own id", name.ID)
	case len(open) >= maxForwarded:
		return nil, proto.Errorf(proto.TooFast, "job %d has %d forwarded connections on %s, which is the most; close some", id.Job, maxForwarded, f.member.Name)
	}
	conn := &forwarded{TCPConn: tcp}
	conn.directions.Add(2)
	conn.unpaired = time.AfterFunc(pairingTime, func() { _ = conn.Close(); conn.directions.Done() })
	f.open[id][name] = conn
	go func() {
		conn.directions.Wait()
		_ = conn.Close()
		f.mu.Lock()
		defer f.mu.Unlock()
		if delete(f.open[id], name); len(f.open[id]) == 0 {
			delete(f.open, id)
		}
	}()
	return conn, nil
}
