package api

import (
	"cmp"
	"net/http"

	"gangway/proto"
	"gangway/proto/link"
	"gangway/proto/rest"
	"gangway/proto/throttle"
)

// route is one operation of the API for a known caller.
type route struct {
	pattern string
	// needs is the least role that may call it. Its handler may ask for more,
	// such as that the job is the caller's. Above user, every call is audited.
	needs  proto.Role
	handle func(call) error
}

func (s *Server) routes() []route {
	const viewer, user, operator, admin = proto.ViewerRole, proto.UserRole, proto.OperatorRole, proto.AdminRole
	return []route{
		{"POST /v1/jobs", user, s.submit},
		{"POST /v1/submissions", user, s.submitBatch},
		{"GET /v1/jobs", viewer, s.listJobs},
		{"GET /v1/jobs/{job}", viewer, s.getJob},
		{"GET /v1/jobs/{job}/events", viewer, s.getEvents},
		{"GET /v1/jobs/{job}/script", user, s.getScript},
		{"GET /v1/jobs/{job}/environment", user, s.getEnvironment},
		{"GET /v1/jobs/{job}/why", viewer, s.explain},
		{"POST /v1/actions", user, s.act},
		{"GET /v1/events", viewer, s.streamEvents},

		{"POST /v1/jobs/{job}/steps", user, s.submitStep},
		{"GET /v1/jobs/{job}/attempts/{attempt}/steps/{step}", viewer, s.getStep},
		{"GET /v1/jobs/{job}/attempts/{attempt}/logs/{stream}", viewer, s.getLog},
		{link.OutputRoute, user, s.relayTasks},
		{link.InputRoute, user, s.relayTasks},
		{"POST /v1/jobs/{job}/ports/{port}/connections/{connection}", user, s.forward},
		{"PUT /v1/jobs/{job}/ports/{port}/connections/{connection}", user, s.forward},

		{"POST /v1/uploads", user, s.offerUpload},
		{"POST /v1/uploads/chunks", user, s.addChunks},
		{"GET /v1/jobs/{job}/files", viewer, s.listParcels},
		{"DELETE /v1/jobs/{job}/files", user, s.deleteParcels},
		{"GET /v1/jobs/{job}/attempts/{attempt}/files/{node}", viewer, s.getParcel},
		{"GET /v1/jobs/{job}/attempts/{attempt}/files/{node}/{path...}", viewer, s.getParcel},

		{"GET /v1/cluster", viewer, s.getCluster},
		{"POST /v1/cluster/reconfigure", admin, s.reconfigure},
		{"GET /v1/controllers", viewer, s.listControllers},
		{"DELETE /v1/controllers/{address}", admin, s.removeController},
		{"GET /v1/nodes", viewer, s.listNodes},
		{"POST /v1/nodes", operator, s.changeNodes},
		{"GET /v1/partitions", viewer, s.listPartitions},
		{"POST /v1/partitions/{partition}", operator, s.changePartition},
		{"GET /v1/policy", viewer, s.getPolicy},
		{"POST /v1/policy", admin, s.setPolicy},
		{"GET /v1/shares", viewer, s.getShares},

		{"POST /v1/tokens", user, s.newToken},
		{"GET /v1/tokens", viewer, s.listTokens},
		{"DELETE /v1/tokens/{token}", user, s.revokeToken},

		{"GET /v1/store", operator, s.getStore},
		{"GET /v1/backup", admin, s.getBackup},
		{"GET /v1/profiles/{profile}", admin, s.getProfile},
		{"GET /v1/audit", admin, s.listAudit},

		{"GET /v1/openapi.json", viewer, s.getOpenAPI},

		{"POST /v1/session/links", viewer, s.newLink},
		{"DELETE /v1/session", viewer, s.signOut},

		{"GET /v1/map", viewer, s.getMap},
		{"GET /v1/queue", viewer, s.getQueue},
		{"GET /v1/history", viewer, s.getHistory},
		{"GET /v1/timeline", viewer, s.getTimeline},
		{"GET /v1/usage", viewer, s.getUsage},
		{"GET /v1/jobs/{job}/attempts/{attempt}/readings", viewer, s.getReadings},

		{"GET /metrics/{detail}", viewer, s.getDetailedMetrics},
	}
}

// guard runs the route's handler for those who may call it.
func (s *Server) guard(rt route) rest.Handler {
	handle := s.unlessPaused(rt)
	return func(w http.ResponseWriter, r *http.Request) error {
		who, err := r.Context().Value(identifierKey{}).(identifier)(r)
		if err != nil {
			return err
		}
		noteCaller(r, who)
		limits := throttle.Limits{Rate: s.Engine.View().Site.Settings.MaxRequestRate, Requests: throttle.DefaultRequests}
		return s.gate.Serve(who.Name, limits, func(w http.ResponseWriter, r *http.Request) error {
			if err := cmp.Or(who.require(rt.needs), checkQuery(r)); err != nil {
				return err
			}
			return handle(call{w, r, who})
		}, w, r)
	}
}
