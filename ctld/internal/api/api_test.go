package api

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"gangway/ctld/config"
	"gangway/ctld/internal/engine"
	"gangway/ctld/internal/state"
	"gangway/ctld/internal/store"
	"gangway/ctld/internal/telemetry"
	"gangway/proto"
	"gangway/proto/identity"
	"gangway/proto/link"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// site is a real engine and store, with a compute node and a login host that
// are connected in name only. Alice's job 1 runs on the compute node.
type site struct {
	*Server
	tokens map[string]string
}

func newSite(t testing.TB) *site {
	db := must(store.Open(t.TempDir(), slog.New(slog.DiscardHandler)))
	e, authority := must(engine.New(db)), must(must(identity.NewKeys(time.Now())).Open())
	c := config.Default()
	c.Admins = []proto.UserName{"ops"}
	setup := []state.Command{
		must(c.Command()), state.Join{Name: "compute"}, state.Join{Name: "login", Login: true},
		state.Connect{Name: "compute", Hello: link.Hello{Inventory: proto.Inventory{CPUs: 4, Memory: 4096}}},
	}
	s := &site{tokens: map[string]string{}}
	for name, record := range map[string]state.Token{
		"alice": {Kind: proto.UserToken, User: proto.User{Name: "alice", UID: 1000}, Expires: proto.Never},
		"bob":   {Kind: proto.UserToken, User: proto.User{Name: "bob", UID: 1001}, Expires: proto.Never},
		"ops":   {Kind: proto.UserToken, User: proto.User{Name: "ops", UID: 1002}, Expires: proto.Never},
		"late":  {Kind: proto.UserToken, User: proto.User{Name: "ops", UID: 1002}, Expires: 1},
		"join":  {Kind: proto.NodeToken, Expires: proto.Never},
	} {
		token := identity.NewToken(authority.Fingerprint())
		s.tokens[name], record.Hash = token.Text(), token.Hash()
		setup = append(setup, state.AddToken(record))
	}
	must(e.Setup(setup...))
	board := telemetry.New(e)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- e.Run(ctx, board.Observe) }()
	t.Cleanup(func() {
		stop()
		must(0, <-stopped)
		must(0, db.Close())
	})
	s.Server = New(Controller{
		Engine: e, Store: db, Authority: authority, Metrics: http.NotFoundHandler(), Board: board, Self: "gangway", Group: noGroup{},
		Reach: func(proto.NodeName) http.RoundTripper { return nil }, Reconfigure: func() ([]string, error) { return nil, nil },
	})
	const job = `{"spec": {"kind": "script", "work_dir": "/", "args": ["--password=x"], "time_limit": 60, "recovery": {"stall_timeout": 30}}, "script": "#!/bin/sh", "env": ["A=1"]}`
	if w := s.request("alice", "POST /v1/jobs "+job); w.Body.String() != `{"job":1}`+"\n" {
		t.Fatalf("submitting: %s", w.Body)
	}
	return s
}

// ask makes a request with a token's name, or as USER@NODE over a node's link.
func (s *site) request(who, request string) *httptest.ResponseRecorder {
	words := append(strings.SplitN(request, " ", 3), "")
	r, w := httptest.NewRequest(words[0], words[1], strings.NewReader(words[2])), httptest.NewRecorder()
	user, node, viaNode := strings.Cut(who, "@")
	link.SetUser(r, proto.User{Name: proto.UserName(user), UID: 1000}) // which must count only on a link
	if viaNode {
		s.FromNode(proto.NodeName(node)).ServeHTTP(w, r)
		return w
	}
	if token, ok := s.tokens[who]; ok {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	s.Network().ServeHTTP(w, r)
	return w
}

func TestArgumentsAreShownOnlyToThoseWhoControlTheJob(t *testing.T) {
	s := newSite(t)
	for who, shown := range map[string]bool{"alice": true, "ops": true, "bob": false} {
		for _, request := range []string{"GET /v1/jobs", "GET /v1/jobs?job=1&steps=true", "GET /v1/jobs/1"} {
			if body := s.request(who, request).Body.String(); strings.Contains(body, "password") != shown || !strings.Contains(body, `"RUNNING"`) {
				t.Errorf("%s as %s: %s", request, who, body)
			}
		}
	}
}

func TestBadRequestsGetTypedErrors(t *testing.T) {
	s := newSite(t)
	for request, want := range map[string]proto.Error{
		"GET /v1/nothing":           {Code: proto.NotFound, Message: "has no route"},
		"GET /v1/jobs?usr=alice":    {Code: proto.Invalid, Message: "has no parameter"},
		"GET /v1/jobs/x":            {Code: proto.Invalid, Message: "not a job id"},
		"GET /v1/jobs/9":            {Code: proto.NotFound, Message: "there is no job 9"},
		"GET /v1/jobs/1?until=soon": {Code: proto.Invalid, Message: "neither started nor ended"},
		"POST /v1/jobs {":           {Code: proto.Invalid, Message: "cannot read the request"},

		`POST /v1/jobs {"owner": "bob"}`:                                                                                 {Code: proto.Invalid, Message: `unknown field "owner"`},
		`POST /v1/jobs {"spec": {"kind": "script", "work_dir": "/"}}`:                                                    {Code: proto.Invalid, Message: "does not start with #!"},
		`POST /v1/jobs {"spec": {"kind": "command", "args": ["x"], "work_dir": "here"}}`:                                 {Code: proto.Invalid, Message: "not an absolute path"},
		`POST /v1/jobs {"spec": {"kind": "command", "args": ["\u0000"], "work_dir": "/"}}`:                               {Code: proto.Invalid, Message: "NUL"},
		`POST /v1/jobs {"spec": {"kind": "command", "args": ["x"], "work_dir": "/", "resources": {"tasks": -1}}}`:        {Code: proto.Invalid},
		`POST /v1/jobs {"spec": {"kind": "command", "args": ["x"], "work_dir": "/", "resources": {"cpus_per_task": 5}}}`: {Code: proto.Unsatisfiable, Message: "the most is 4"},

		`POST /v1/actions {"verb": "cancel"}`:                          {Code: proto.Invalid, Message: "no jobs are selected"},
		`POST /v1/actions {"verb": "eat", "jobs": {"names": ["any"]}}`: {Code: proto.Invalid, Message: "cannot be done to a job"},
	} {
		var got proto.Error
		if w := s.request("alice", request); json.Unmarshal(w.Body.Bytes(), &got) != nil || got.Code != want.Code || !strings.Contains(got.Message, want.Message) {
			t.Errorf("%s: got %d %s, want %v", request, w.Code, w.Body, want)
		}
	}
}
