package api

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gangway/ctld/internal/depot"
	"gangway/proto"
)

// Beside the roles, a row of mayCall can name these.
const (
	anyone proto.Role = "anyone, with no token"
	nobody proto.Role = "nobody"
)

// mayCall has a request for every route, with the least role that may make it
// as alice, who owns job 1, and as another user.
var mayCall = func() map[string][2]proto.Role {
	const viewer, user, operator, admin = proto.ViewerRole, proto.UserRole, proto.OperatorRole, proto.AdminRole
	const job = `{"spec": {"kind": "command", "args": ["x"], "work_dir": "/"}, "hold": true}`
	return map[string][2]proto.Role{
		"GET /healthz":       {anyone, anyone},
		"GET /metrics":       {anyone, anyone},
		"GET /metrics/users": {viewer, viewer},

		"POST /v1/jobs " + job:                                                                           {user, user},
		`POST /v1/submissions {"jobs": [` + job + `]}`:                                                   {user, user},
		`POST /v1/actions {"verb": "checkpointed", "jobs": {"jobs": [{"id": 1}]}}`:                       {user, operator},
		`POST /v1/actions {"verb": "suspend", "jobs": {"jobs": [{"id": 1}]}}`:                            {operator, operator},
		`POST /v1/actions {"verb": "update", "jobs": {"jobs": [{"id": 1}]}, "change": {"comment": "x"}}`: {user, operator},
		"GET /v1/jobs":                          {viewer, viewer},
		"GET /v1/events?follow=false":           {viewer, viewer},
		"GET /v1/jobs/1":                        {viewer, viewer},
		"GET /v1/jobs/1/events":                 {viewer, viewer},
		"GET /v1/jobs/1/why":                    {viewer, viewer},
		"GET /v1/jobs/1/script":                 {user, admin},
		"GET /v1/jobs/1/environment":            {user, admin},
		"GET /v1/jobs/1/attempts/1/logs/stdout": {viewer, admin},

		`POST /v1/jobs/1/steps {"program": {"argv": ["true"], "work_dir": "/"}}`: {user, nobody},
		"GET /v1/jobs/1/attempts/1/steps/0":                                      {viewer, viewer},
		"GET /v1/jobs/1/attempts/1/steps/0/nodes/compute/output":                 {user, nobody},
		"POST /v1/jobs/1/attempts/1/steps/0/nodes/compute/input {}":              {user, nobody},
		"POST /v1/jobs/1/ports/8888/connections/a":                               {user, nobody},
		"PUT /v1/jobs/1/ports/8888/connections/a":                                {user, nobody},

		`POST /v1/uploads {"files": []}`:              {user, user},
		`POST /v1/uploads/chunks {"data": []}`:        {user, user},
		"GET /v1/jobs/1/files":                        {viewer, admin},
		"DELETE /v1/jobs/1/files":                     {user, admin},
		"GET /v1/jobs/1/attempts/1/files/compute":     {viewer, admin},
		"GET /v1/jobs/1/attempts/1/files/compute/a/b": {viewer, admin},

		"GET /v1/openapi.json": {viewer, viewer},
		"GET /v1/cluster":      {viewer, viewer},
		"GET /v1/nodes":        {viewer, viewer},
		"GET /v1/partitions":   {viewer, viewer},
		"GET /v1/policy":       {viewer, viewer},
		"GET /v1/shares":       {viewer, viewer},
		`POST /v1/nodes {"nodes": ["compute"], "verb": "resume"}`: {operator, operator},
		`POST /v1/partitions/batch {"max_time": 3600}`:            {operator, operator},
		`POST /v1/policy {"revision": 0}`:                         {admin, admin},
		"POST /v1/cluster/reconfigure":                            {admin, admin},
		"GET /v1/store":                                           {operator, operator},
		"GET /v1/backup":                                          {admin, admin},
		"GET /v1/profiles/{profile}":                              {admin, admin},
		"GET /v1/audit":                                           {admin, admin},

		"GET /":                              {anyone, anyone},
		"GET /ui/":                           {anyone, anyone},
		"POST /v1/session":                   {viewer, viewer},
		"POST /v1/session/links":             {viewer, viewer},
		"DELETE /v1/session":                 {viewer, viewer},
		"GET /v1/map":                        {viewer, viewer},
		"GET /v1/queue":                      {viewer, viewer},
		"GET /v1/history":                    {viewer, viewer},
		"GET /v1/timeline":                   {viewer, viewer},
		"GET /v1/usage":                      {viewer, viewer},
		"GET /v1/jobs/1/attempts/1/readings": {viewer, viewer},

		"GET /v1/controllers":           {viewer, viewer},
		"DELETE /v1/controllers/b:7817": {admin, admin},
		"POST /v1/join/controller":      {nobody, nobody},

		// tokens_test.go has what depends on the token, and on where the caller is.
		"GET /v1/tokens":                                    {viewer, viewer},
		"DELETE /v1/tokens/0123456789ab":                    {user, user},
		`POST /v1/tokens {"kind": "node"}`:                  {admin, admin},
		`POST /v1/tokens {"kind": "user", "user": "carol"}`: {admin, admin},
		"POST /v1/join {}":                                  {nobody, nobody},
	}
}()

// exceptions are the callers who get the opposite of what their role says.
var exceptions = map[string][]string{
	"POST /v1/join {}":         {"node token"},
	"POST /v1/join/controller": {"controller token"},
	// Signing in takes a token, and a job must not make anything that outlasts it.
	"POST /v1/session":       {"alice@compute", "alice@login", "bob@login", "ops@login"},
	"POST /v1/session/links": {"alice@compute"},
}

// invalid are the requests that are found wanting once the caller is admitted.
// Any other that is might never have reached the check of its caller.
var invalid = []string{"POST /v1/join {}", "DELETE /v1/session"}

type noGroup struct{}

func (noGroup) Controllers(context.Context) []proto.Controller { return nil }
func (noGroup) Remove(string) error                            { return nil }

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Depot = must(depot.Open(t.TempDir(), t.TempDir(), depot.Controller{
		Limits: func() proto.FileLimits { return s.Engine.View().Site.Settings.Files },
		Admit:  func(int64) error { return nil }, Log: slog.New(slog.DiscardHandler),
	}))
	// standing is a caller's role, if any, and which column of mayCall is theirs.
	type standing struct {
		role   proto.Role
		column int
	}
	callers := map[string]standing{
		"no token": {}, "late": {}, "revoked": {}, "unknown": {}, "node token": {}, "controller token": {},
		// Through a node, ops is no administrator.
		"alice@compute": {proto.UserRole, 0}, "alice@login": {proto.UserRole, 0}, "bob@login": {proto.UserRole, 1}, "ops@login": {proto.UserRole, 1},
		"bob@compute": {}, "root@compute": {}, "root@login": {}, "alice@unknown": {},
	}
	for column, name := range []proto.UserName{"alice", "bob"} {
		for _, role := range []proto.Role{proto.ViewerRole, proto.UserRole, proto.OperatorRole, proto.AdminRole} {
			who := string(name) + " as " + string(role)
			s.issue(t, "ops", who, proto.TokenRequest{Kind: proto.UserToken, User: name, Role: role})
			callers[who] = standing{role, column}
		}
	}
	s.issue(t, "ops", "node token", proto.TokenRequest{Kind: proto.NodeToken})
	s.issue(t, "ops", "controller token", proto.TokenRequest{Kind: proto.ControllerToken})
	s.request("ops", "DELETE /v1/tokens/"+string(s.issue(t, "ops", "revoked", proto.TokenRequest{Kind: proto.UserToken}).ID))
	s.tokens["unknown"] = strings.Replace(s.tokens["ops"], ".", ".A", 1)

	for request, least := range mayCall {
		for who, caller := range callers {
			w, needed := s.request(who, request), least[caller.column]
			allowed := needed == anyone || needed != nobody && caller.role != "" && caller.role.Includes(needed)
			allowed = allowed != slices.Contains(exceptions[request], who)
			// An action on jobs answers for each of them.
			refused := w.Code == http.StatusUnauthorized || w.Code == http.StatusForbidden ||
				strings.HasPrefix(request, "POST") && strings.Contains(w.Body.String(), `"code":"forbidden"`)
			broken := w.Code == http.StatusBadRequest && !slices.Contains(invalid, request) || w.Code == http.StatusInternalServerError
			if allowed == refused || broken {
				t.Errorf("%s by %s: %d %.300s", request, who, w.Code, w.Body)
			}
		}
	}
}

func TestEveryRouteHasItsRoles(t *testing.T) {
	t.Parallel()
	s, covered := newSite(t), map[string]bool{"/": true}
	for request := range mayCall {
		words := strings.Fields(request)
		_, pattern := s.mux.Handler(httptest.NewRequest(words[0], words[1], nil))
		if covered[pattern] = true; pattern == "/" {
			t.Errorf("%s has no route", request)
		}
	}
	var patterns []string
	for _, r := range s.routes() {
		patterns = append(patterns, r.pattern)
	}
	// A ServeMux cannot list what else it serves, but the source can.
	handle := regexp.MustCompile(`s\.mux\.Handle(?:Func)?\(([^,]+),`)
	for _, file := range must(filepath.Glob("*.go")) {
		for _, m := range handle.FindAllSubmatch(must(os.ReadFile(file)), -1) {
			if pattern := strings.Trim(string(m[1]), `"`); pattern != "r.pattern" && !strings.HasSuffix(file, "_test.go") {
				patterns = append(patterns, pattern)
			}
		}
	}
	for _, pattern := range patterns {
		if !covered[pattern] {
			t.Errorf("%s needs a row in mayCall", pattern)
		}
	}
}
