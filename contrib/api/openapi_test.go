package api

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gangway/contrib/internal/harness"
)

// untried has the operations that have no successful exchange here. They give
// only bytes or an empty object, and have tests of their own.
var untried = map[string]bool{"connectPort": true, "writePort": true, "signOut": true, "removeController": true}

func TestTheControllerKeepsToItsOpenAPIFile(t *testing.T) {
	cluster := harness.Up(t, "--sim-nodes", "2", "--sim-gpus", "2")
	c := newContract(t, cluster)
	node := string(must(cluster.Client().Nodes(t.Context()))[0].Name)
	fill := strings.NewReplacer("WORK", cluster.Work, "NODE", node).Replace
	for _, tour := range []func(*contract, func(string) string){tourJobs, tourFiles, tourCluster, tourErrors} {
		tour(c, fill)
	}
	for pattern, op := range c.operations {
		if c.checkRoles(pattern); (c.succeeded[pattern] == "") != untried[op.OperationID] {
			t.Errorf("%s must be either in the tours or in untried", pattern)
		}
	}
}

// field returns a string or a number from an answer.
func field(a answer, name string) string {
	var fields map[string]any
	must(0, json.Unmarshal(a.body, &fields))
	return fmt.Sprint(fields[name])
}

func (c *contract) await(path, state string) {
	harness.Eventually(c.t, path+" is "+state, func() bool { return field(c.do("GET "+path), "state") == state })
}

func tourJobs(c *contract, fill func(string) string) {
	c.do(fill(`POST /v1/jobs {"key": "k", "script": "#!/bin/sh\necho one; exec sleep 600", "env": ["A=1"], "spec": {"name": "long", "work_dir": "WORK",
		"time_limit": 600, "resources": {"gres_per_node": [{"kind": "gpu", "count": 1}], "nodes": ["NODE"]}, "recovery": {"retries": 1}}}`))
	c.do(fill(`POST /v1/submissions {"script": "#!/bin/sh\nexit 3", "jobs": [
		{"spec": {"work_dir": "WORK"}},
		{"spec": {"work_dir": "WORK", "array": {"indices": "0-9", "limit": 2}, "dependency": {"conditions": [{"kind": "afterok", "job": {"id": 1}}]}}},
		{"spec": {"work_dir": "WORK", "resources": {"min_nodes": 2, "gres_per_node": [{"kind": "gpu", "count": 2}]}}},
		{"spec": {"resources": {"min_nodes": 99}}}]}`))
	c.do(`POST /v1/jobs {"test_only": true, "spec": {"args": ["true"], "resources": {"min_nodes": 2, "gres_per_node": [{"kind": "gpu", "count": 2}]}}}`)
	c.await("/v1/jobs/2?until=ended", "FAILED")
	c.await("/v1/jobs/1?until=started", "RUNNING")

	c.do(fill(`POST /v1/jobs/1/steps {"key": "s", "spec": {}, "program": {"argv": ["/bin/sh", "-c", "echo two; read line"], "work_dir": "WORK"}}`))
	const attempt = "/v1/jobs/1/attempts/1"
	c.do("GET " + attempt + "/steps/0?until=started")
	c.do(fill("POST " + attempt + `/steps/0/nodes/NODE/input {"data": "Cg==", "end": true}`))
	harness.Eventually(c.t, "the step ends", func() bool { return field(c.do("GET "+attempt+"/steps/0?until=ended"), "ended") != "<nil>" })
	c.do(fill("GET " + attempt + "/steps/0/nodes/NODE/output"))
	harness.Eventually(c.t, "the job prints", func() bool { return string(c.try(c.tokens["user"], "GET "+attempt+"/logs/stdout").body) == "one\n" })
	for _, request := range []string{
		"GET " + attempt + "/logs/stdout", "GET /v1/jobs?steps=true&limit=3&ended_since=2000-01-01T00:00:00Z", "GET /v1/jobs",
		"GET /v1/jobs/1/events", "GET /v1/jobs/1/script", "GET /v1/jobs/1/environment", "GET /v1/jobs/4/why", "GET /v1/jobs/3_1/why", "GET /v1/jobs/3_1",
		`POST /v1/actions {"verb": "update", "jobs": {"jobs": [{"id": 3, "tasks": "1"}, {"id": 99}]}, "change": {"comment": "x"}}`,
		"GET /v1/nodes", "GET /v1/shares", "GET /metrics/jobs",
		"GET /v1/map", "GET /v1/queue", "GET /v1/history", "GET /v1/timeline", "GET /v1/usage", "GET " + attempt + "/readings",
	} {
		c.do(request)
	}
}

func tourFiles(c *contract, fill func(string) string) {
	const content = "uploaded"
	offer := fmt.Sprintf(`POST /v1/uploads {"files": [{"path": "in", "kind": "file", "mode": 420, "size": %d, "chunks": ["%x"]}]}`, len(content), sha256.Sum256([]byte(content)))
	c.do(offer)
	c.do(`POST /v1/uploads/chunks {"data": ["` + base64.StdEncoding.EncodeToString([]byte(content)) + `"]}`)
	job := "/v1/jobs/" + field(c.do(fill(`POST /v1/jobs {"script": "#!/bin/sh\ncp in $GANGWAY_ARTIFACTS/out",
		"spec": {"upload": "`+field(c.do(offer), "upload")+`", "work_dir": "/@upload", "resources": {"nodes": ["NODE"]}, "time_limit": 60}}`)), "job")
	c.await(job+"?until=ended", "COMPLETED")
	c.do("GET " + job + "/files")
	c.do(fill("GET " + job + "/attempts/1/files/NODE"))
	if got := string(c.do(fill("GET " + job + "/attempts/1/files/NODE/artifacts%2Fout")).body); got != content {
		c.t.Errorf("the artifact is %q", got)
	}
	c.do("DELETE " + job + "/files")
}

func tourCluster(c *contract, fill func(string) string) {
	for _, request := range []string{
		"GET /v1/cluster", "POST /v1/cluster/reconfigure", "GET /v1/partitions", `POST /v1/partitions/batch {"max_time": -1}`,
		`POST /v1/nodes {"nodes": ["NODE"], "verb": "quarantine", "gpus": [1], "reason": "hot"}`, "GET /v1/nodes",
		"POST /v1/policy " + string(c.do("GET /v1/policy").body),
		"DELETE /v1/tokens/" + field(c.doWith(c.tokens["admin"], `POST /v1/tokens {"kind": "user", "role": "viewer", "lifetime": 60}`), "id"),
		"GET /v1/tokens", "GET /v1/store", "GET /v1/backup", "GET /v1/profiles/heap", "GET /v1/audit", "GET /v1/openapi.json", "GET /metrics", "GET /healthz",
		"GET /v1/events?after=oldest&follow=false", "GET /v1/controllers", "POST /v1/session/links", "GET /v1/map",
	} {
		c.do(fill(request))
	}
	c.doWith(c.tokens["viewer"], "POST /v1/session")
	c.doWith(field(c.doWith(c.tokens["admin"], `POST /v1/tokens {"kind": "controller"}`), "secret"), "POST /v1/join/controller")
	_, key, _ := ed25519.GenerateKey(nil)
	csr := base64.StdEncoding.EncodeToString(must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)))
	c.doWith(field(c.doWith(c.tokens["admin"], `POST /v1/tokens {"kind": "node"}`), "secret"), `POST /v1/join {"name": "new", "csr": "`+csr+`"}`)
}

func tourErrors(c *contract, _ func(string) string) {
	for request, status := range map[string]int{
		`POST /v1/jobs {"owner": "root"}`:                                            http.StatusBadRequest,
		`POST /v1/jobs {"spec": {"args": ["true"], "resources": {"min_nodes": 99}}}`: http.StatusUnprocessableEntity,
		`POST /v1/submissions {"jobs": [` + strings.Repeat("{},", 1000) + `{}]}`:     http.StatusRequestEntityTooLarge,

		"GET /v1/jobs/99":                        http.StatusNotFound,
		"GET /v1/events?after=999999":            http.StatusGone,
		"POST /v1/jobs/2/ports/80/connections/c": http.StatusConflict,
	} {
		if a := c.try(c.tokens["user"], request); a.status != status {
			c.t.Errorf("%.100s: %d %s, want %d", request, a.status, a.body, status)
		}
	}
}
