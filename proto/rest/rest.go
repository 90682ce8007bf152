// Package rest holds the conventions of Gangway's HTTP API, for the daemons
// that serve it and the client that calls it: bodies in JSON or CBOR, typed
// errors, and streamed listings.
package rest

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"strings"

	"gangway/proto"
	"gangway/proto/codec"
)

var statuses = map[proto.ErrorCode]int{
	proto.Invalid:         http.StatusBadRequest,
	proto.Unsatisfiable:   http.StatusUnprocessableEntity,
	proto.NotFound:        http.StatusNotFound,
	proto.Unauthenticated: http.StatusUnauthorized,
	proto.Forbidden:       http.StatusForbidden,
	proto.WrongState:      http.StatusConflict,
	proto.TooLarge:        http.StatusRequestEntityTooLarge,
	proto.TooFast:         http.StatusTooManyRequests,
	proto.NoSpace:         http.StatusInsufficientStorage,
	proto.CursorExpired:   http.StatusGone,
	proto.Unavailable:     http.StatusServiceUnavailable,
	proto.Interrupted:     http.StatusBadGateway,
}

// Handler is an http.Handler that may fail before it has written anything.
type Handler func(http.ResponseWriter, *http.Request) error

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		Fail(w, err)
	}
}

// Fail sends err, always as JSON.
func Fail(w http.ResponseWriter, err error) {
	e := proto.AsError(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(cmp.Or(statuses[e.Code], http.StatusInternalServerError))
	_ = json.NewEncoder(w).Encode(e) // a client that has left needs no answer
}

// ErrorOf returns the error that a response carries, if any, and then closes it.
func ErrorOf(response *http.Response) error {
	if response.StatusCode < http.StatusBadRequest {
		return nil
	}
	defer response.Body.Close()
	var e proto.Error
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&e) != nil || e.Code == "" {
		return proto.Errorf(proto.Internal, "the server answered %q, and may not be a Gangway of this version", response.Status)
	}
	return &e
}

func wantsCBOR(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), codec.MediaType)
}

// Reply sends v in the encoding that the request accepts.
func Reply[T any](w http.ResponseWriter, r *http.Request, v T) error {
	if wantsCBOR(r) {
		w.Header().Set("Content-Type", codec.MediaType)
		_, _ = w.Write(codec.Marshal(v))
		return nil
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v)
	return nil
}

// Stream sends items as they come: CBOR frames, or one JSON value a line. An
// error after the first item breaks the connection, so that a short listing
// is never taken for a whole one.
func Stream[T any](w http.ResponseWriter, r *http.Request, items iter.Seq2[T, error]) error {
	if wantsCBOR(r) {
		return stream(w, codec.MediaType, items, func(out *bufio.Writer, item T) error { return codec.Write(out, item) })
	}
	return stream(w, "application/x-ndjson", items, func(out *bufio.Writer, item T) error { return json.NewEncoder(out).Encode(item) })
}

const streamBuffer = 64 << 10

func stream[T any](w http.ResponseWriter, mediaType string, items iter.Seq2[T, error], write func(*bufio.Writer, T) error) error {
	out := bufio.NewWriterSize(w, streamBuffer)
	w.Header().Set("Content-Type", mediaType)
	started := false
	for item, err := range items {
		if err != nil && !started {
			return err
		}
		if started = true; err != nil || write(out, item) != nil {
			panic(http.ErrAbortHandler)
		}
	}
	_ = out.Flush()
	return nil
}
