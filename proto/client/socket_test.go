package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"gangway/proto"
	"gangway/proto/rest"
	"gangway/proto/unixsock"
)

// The first submission goes one way and the second another, which must not show.
func TestASocketsFirstRequestFaresAsTheNext(t *testing.T) {
	errLeft := errors.New("the user left")
	for name, c := range map[string]struct {
		serve func(w http.ResponseWriter, r *http.Request, leave func()) error
		want  func(proto.Receipt, error) bool
	}{
		"an answer": {
			func(w http.ResponseWriter, r *http.Request, _ func()) error {
				return rest.Reply(w, r, proto.Receipt{Job: 7})
			},
			func(r proto.Receipt, err error) bool { return r.Job == 7 && err == nil },
		},
		"a refusal, unread": {
			func(http.ResponseWriter, *http.Request, func()) error { return proto.Errorf(proto.Forbidden, "no") },
			func(_ proto.Receipt, err error) bool { return proto.CodeOf(err) == proto.Forbidden },
		},
		"a crash": {
			func(http.ResponseWriter, *http.Request, func()) error { panic(http.ErrAbortHandler) },
			func(_ proto.Receipt, err error) bool { return proto.CodeOf(err) == proto.Interrupted },
		},
		"silence": {
			func(_ http.ResponseWriter, r *http.Request, leave func()) error {
				_, err := io.Copy(io.Discard, r.Body)
				leave()
				<-r.Context().Done()
				return err
			},
			func(_ proto.Receipt, err error) bool { return errors.Is(err, errLeft) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			path, leaving := filepath.Join(t.TempDir(), "s"), make(chan context.CancelCauseFunc, 1)
			listener, err := unixsock.Listen(path, 0o600)
			if err != nil {
				t.Fatal(err)
			}
			server := &http.Server{Handler: rest.Handler(func(w http.ResponseWriter, r *http.Request) error {
				cancel := <-leaving
				return c.serve(w, r, func() { cancel(errLeft) })
			})}
			go func() { _ = server.Serve(listener) }() // it ends with ErrServerClosed
			defer server.Close()
			api := Local(path).WithPatience(0)
			for i := range 2 {
				ctx, cancel := context.WithCancelCause(t.Context())
				leaving <- cancel
				if receipt, err := api.Submit(ctx, proto.Submission{Script: strings.Repeat("#", 10_000)}); !c.want(receipt, err) {
					t.Errorf("request %d: %+v, %v", i+1, receipt, err)
				}
			}
		})
	}
}
