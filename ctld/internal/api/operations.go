package api

import (
	"slices"

	"gangway/proto"
	"gangway/proto/backup"
	"gangway/proto/identity"
	"gangway/proto/link"
	"gangway/proto/rest"
	"gangway/proto/spool"
)

const octets = "application/octet-stream"

var pathParameters = []parameter{
	param[string]("job", "A job's id, such as 42, or one task of an array, such as 42_7. With an attempt or steps it is the record's own id."),
	param[int]("attempt", "The number of one run of the job, from 1."),
	param[string]("step", "The number of a step, from 0."),
	param[proto.NodeName]("node", "One of the nodes of the step or of the attempt."),
	param[int]("port", "A TCP port that the job listens on."),
	param[string]("connection", "A name that the client makes up for one connection."),
	param[string]("path", "A file's path as listParcels gives it. Its slashes may be escaped or not."),
	param[string]("stream", "stdout or stderr."),
	param[proto.PartitionName]("partition", "A partition's name."),
	param[proto.TokenID]("token", "A token's id, which is not its secret."),
	param[string]("address", "A controller's address, as listControllers gives it."),
	param[string]("profile", "cpu, heap or goroutine."),
	param[string]("detail", "jobs or users."),
}

// jobFilter describes what proto.ParseJobFilter reads, but for job.
var jobFilter = []parameter{
	param[[]proto.UserName]("user", "Only these users' jobs."),
	param[[]string]("name", "Only jobs with these names."),
	param[[]proto.JobState]("state", "Only jobs in these states."),
	param[[]proto.PartitionName]("partition", "Only jobs that ask for, or run in, these partitions."),
	param[[]string]("account", "Only jobs of these accounts."),
	param[[]string]("qos", "Only jobs with these QOS."),
	param[[]string]("reservation", "Only jobs that ask for these reservations."),
	param[[]proto.NodeName]("node", "Only jobs that run or ran on these nodes."),
	param[proto.Time]("ended_since", "Of the jobs that have ended, those that did so then or later."),
	param[proto.Time]("submitted_before", "Only jobs that were submitted by then."),
}

var (
	untilParameter    = param[string]("until", "started or ended: wait for that, for up to 20 seconds, and then answer either way.")
	nodeParameter     = param[proto.NodeName]("node", "Which of the job's nodes (the first).")
	offsetParameter   = param[int64]("offset", "The byte to start at.")
	excerptParameters = []parameter{offsetParameter, param[int64]("tail", "Start no more than this many bytes before the end.")}
	excerptHeaders    = []parameter{param[int64](rest.OffsetHeader, "The byte at which the answer starts, which may be later than was asked for.")}
)

// rowParameters describes what selectionOf reads.
var rowParameters = slices.Concat(jobFilter, []parameter{
	param[string]("search", "A job's id, or a part of its name or its owner's."),
	param[int]("offset", "How many rows to pass over."),
	param[int]("limit", "How many rows to give, up to 500 (50)."),
})

// operations describes every route. After changing it, or a type that it names,
// make the file again: see openAPI.
var operations = map[string]operation{
	"POST /v1/jobs": {
		id: "submit", about: "Submit a job. The answer comes once the job is on disk. A body that starts with #! is taken as a script with no options.",
		takes: append(one[proto.Submission](), raw(shellScript)...), gives: one[proto.Receipt](),
	},
	"POST /v1/submissions": {
		id: "submitBatch", about: "Submit up to 1,000 jobs. Each is taken or refused by itself, so look at every result.",
		takes: one[proto.BatchSubmission](), gives: one[proto.BatchReceipt](),
	},
	"GET /v1/jobs": {
		id: "listJobs", about: "List jobs. Without job or ended_since, these are the ones that have not ended. Without limit, order or cursor, they come in no promised order.",
		query: slices.Concat(jobFilter, []parameter{
			param[[]string]("job", "Only these jobs, ended or not: 42, 42_7 or 42_[1-9]."),
			param[bool]("steps", "Add each job's steps."),
			param[int]("limit", "The size of a page, up to 10,000."),
			param[proto.Order]("order", "Which way to go through the ids (oldest)."),
			param[string]("cursor", "The "+proto.NextCursorHeader+" of the page before."),
		}),
		gives: lines[proto.Listed](),
		headers: []parameter{
			param[string](proto.NextCursorHeader, "The cursor of the next page. The last page has none."),
			param[proto.Cursor](proto.EventCursorHeader, "Where to start the stream of events, to learn of every change since this listing."),
		},
	},
	"GET /v1/jobs/{job}": {
		id: "getJob", about: "Get a job, ended or not. Its arguments and its ranks' last words are only for its owner and administrators.",
		query: []parameter{untilParameter}, gives: one[proto.Job](),
	},
	"GET /v1/jobs/{job}/events":      {id: "getJobEvents", about: "Get a job's own log of events.", gives: one[[]proto.Event]()},
	"GET /v1/jobs/{job}/script":      {id: "getScript", about: "Get a job's script. It is for the owner and administrators.", gives: one[string]()},
	"GET /v1/jobs/{job}/environment": {id: "getEnvironment", about: "Get the variables that a job was submitted with. They are for the owner and administrators.", gives: one[[]string]()},
	"GET /v1/jobs/{job}/why":         {id: "explainJob", about: "Ask the scheduler why a job waits.", gives: one[proto.Explanation]()},
	"POST /v1/actions": {
		id: "act", about: "Cancel, signal, hold, release, requeue, suspend, resume or change jobs. Other users' jobs take an operator.",
		takes: one[proto.Action](), gives: one[proto.ActionResult](),
	},
	"GET /v1/events": {
		id: "streamEvents", about: "Follow the events of every job and node. Each has a cursor to resume from. The header Last-Event-ID takes the place of after.",
		query: []parameter{
			param[string]("after", "A cursor, or oldest for all that are kept. Without it the stream starts now."),
			param[bool]("follow", "false ends the stream at the present."),
			param[[]string]("type", "Only these types of event, or those of the subjects job or node."),
			param[[]proto.JobID]("job", "Only events of these jobs or arrays."),
			param[[]proto.UserName]("user", "Only events of these users' jobs."),
			param[[]proto.NodeName]("node", "Only events of these nodes themselves."),
		},
		gives: append(lines[proto.ClusterEvent](), raw(serverSent)...),
	},

	"POST /v1/jobs/{job}/steps": {
		id: "submitStep", about: "Start a step in a running job of one's own, as grun does.",
		takes: one[proto.StepSubmission](), gives: one[proto.Step](),
	},
	"GET /v1/jobs/{job}/attempts/{attempt}/steps/{step}": {id: "getStep", about: "Get a step.", query: []parameter{untilParameter}, gives: one[proto.Step]()},
	"GET /v1/jobs/{job}/attempts/{attempt}/logs/{stream}": {
		id: "getLog", about: "Read an attempt's output file, up to its present end. It is for the owner and administrators.",
		query: append([]parameter{param[bool]("wait", "First wait a moment for there to be more.")}, excerptParameters...),
		gives: raw(octets), headers: excerptHeaders,
	},
	link.OutputRoute: {
		id: "readTaskOutput", about: "Read what a step's tasks print on one node, in grun's own framing. It is for the owner alone.",
		query: []parameter{offsetParameter}, gives: raw(octets),
	},
	link.InputRoute: {
		id: "writeTaskInput", about: "Give input to a step's tasks on one node. It is for the owner alone. The answer is how far they have read.",
		takes: one[spool.Input](), gives: one[int64](),
	},
	"POST /v1/jobs/{job}/ports/{port}/connections/{connection}": {
		id: "connectPort", about: "Connect to a port of one's own job. The answer is all that the job sends.",
		query: []parameter{nodeParameter}, gives: raw(octets),
	},
	"PUT /v1/jobs/{job}/ports/{port}/connections/{connection}": {
		id: "writePort", about: "Send the other half of such a connection. The end of the body is a half-close.",
		query: []parameter{nodeParameter}, takes: raw(octets),
	},

	"POST /v1/uploads": {
		id: "offerUpload", about: "Offer a folder for jobs to run in. The answer lists the chunks to send before offering it again, or else names the upload.",
		takes: one[proto.Manifest](), gives: one[proto.UploadReceipt](),
	},
	"POST /v1/uploads/chunks": {id: "addChunks", about: "Send chunks that an upload lacks.", takes: one[proto.Chunks](), gives: one[struct{}]()},
	"GET /v1/jobs/{job}/files": {
		id: "listParcels", about: "List the logs and artifacts that are kept of a job. They are for the owner and administrators.",
		gives: one[[]proto.ParcelListing](),
	},
	"DELETE /v1/jobs/{job}/files": {id: "deleteParcels", about: "Delete the logs and artifacts that are kept of a job.", gives: one[struct{}]()},
	"GET /v1/jobs/{job}/attempts/{attempt}/files/{node}": {
		id: "getParcel", about: "Get what is kept of one attempt on one node, as a tar archive.",
		query: excerptParameters, gives: raw(octets), headers: excerptHeaders,
	},
	"GET /v1/jobs/{job}/attempts/{attempt}/files/{node}/{path...}": {
		id: "getFile", about: "Get one kept log or artifact.", query: excerptParameters, gives: raw(octets), headers: excerptHeaders,
	},

	"GET /v1/cluster":              {id: "getCluster", about: "Get the cluster's settings, and who the caller is.", gives: one[proto.Cluster]()},
	"POST /v1/cluster/reconfigure": {id: "reconfigure", about: "Read the configuration again. The answer is the warnings.", gives: one[[]string]()},
	"GET /v1/nodes":                {id: "listNodes", about: "List the compute nodes.", gives: one[[]proto.Node]()},
	"POST /v1/nodes":               {id: "changeNodes", about: "Drain, resume or otherwise change nodes or their GPUs.", takes: one[proto.NodeChange](), gives: one[struct{}]()},
	"GET /v1/partitions":           {id: "listPartitions", about: "List the partitions.", gives: one[[]proto.Partition]()},
	"POST /v1/partitions/{partition}": {
		id: "changePartition", about: "Change a partition until the next reload.", takes: one[proto.PartitionChange](), gives: one[struct{}](),
	},
	"GET /v1/policy": {id: "getPolicy", about: "Get the scheduling policy.", gives: one[proto.RevisedPolicy]()},
	"POST /v1/policy": {
		id: "setPolicy", about: "Replace the scheduling policy. Give the revision that was read. The answer is the warnings.",
		takes: one[proto.RevisedPolicy](), gives: one[[]string](),
	},
	"GET /v1/shares": {id: "getShares", about: "Get the fair-share tree.", gives: one[[]proto.ShareRow]()},

	"POST /v1/tokens": {
		id: "newToken", about: "Make a token. One for another user, or for joining, takes an administrator.",
		takes: one[proto.TokenRequest](), gives: one[proto.IssuedToken](),
	},
	"GET /v1/tokens":            {id: "listTokens", about: "List one's own tokens. An administrator gets all.", gives: one[[]proto.Token]()},
	"DELETE /v1/tokens/{token}": {id: "revokeToken", about: "Revoke a token.", gives: one[struct{}]()},

	"GET /v1/controllers":              {id: "listControllers", about: "List the controllers, and which of them leads.", gives: one[[]proto.Controller]()},
	"DELETE /v1/controllers/{address}": {id: "removeController", about: "Take a controller out of the group.", gives: one[struct{}]()},

	"POST /v1/session": {
		id: "signIn", about: "Sign a browser in. The header Authorization has Bearer and a token, or Link and a link's code. " +
			"Later requests carry the cookie that this sets, and the key in the header " + proto.SessionHeader + ", in place of a token.",
		gives: one[proto.Session](), open: true,
	},
	"POST /v1/session/links": {id: "newLink", about: "Make a code that signs a browser in, once.", gives: one[proto.SignInLink]()},
	"DELETE /v1/session":     {id: "signOut", about: "End the browser's session.", gives: one[struct{}]()},

	"GET /v1/map":     {id: "getMap", about: "Get every node and GPU in brief.", gives: one[proto.ClusterMap]()},
	"GET /v1/queue":   {id: "getQueue", about: "Get some rows of the queue. Jobs that run come first, and then those that wait, by priority.", query: rowParameters, gives: one[proto.JobRows]()},
	"GET /v1/history": {id: "getHistory", about: "Get some rows of the jobs that have ended, the latest first.", query: rowParameters, gives: one[proto.JobRows]()},
	"GET /v1/timeline": {
		id: "getTimeline", about: "Get what ran, runs and is planned on some nodes.", gives: one[proto.Timeline](),
		query: []parameter{
			param[proto.PartitionName]("partition", "Only this partition's nodes."),
			param[string]("search", "Only nodes with this in their names."),
			param[proto.Time]("since", "How far back to go (an hour)."),
			param[int]("offset", "How many nodes to pass over."),
			param[int]("limit", "How many nodes to give, up to 100 (25)."),
		},
	},
	"GET /v1/usage": {
		id: "getUsage", about: "Get what the largest users or accounts have held over time.", gives: one[proto.UsageHistory](),
		query: []parameter{
			param[string]("period", "hour, day, week or month (day)."),
			param[string]("by", "user or account (user)."),
			param[string]("of", "gpus or cpus (gpus)."),
			param[int]("limit", "How many of them to name, up to 100 (7)."),
		},
	},
	"GET /v1/jobs/{job}/attempts/{attempt}/readings": {id: "getReadings", about: "Get the readings of an attempt's GPUs over time.", gives: one[proto.GPUHistory]()},

	"GET /v1/store":  {id: "getStore", about: "Get the state of the controller's disk and records.", gives: one[proto.StoreStatus]()},
	"GET /v1/backup": {id: "getBackup", about: "Get a consistent copy of the whole store, secrets included.", gives: raw(backup.MediaType)},
	"GET /v1/profiles/{profile}": {
		id: "getProfile", about: "Get a profile of the leading controller, for go tool pprof.", gives: raw(octets),
		query: []parameter{param[int]("seconds", "How long to sample the CPU for, from 1 to 600 (10).")},
	},
	"GET /v1/audit": {
		id: "listAudit", about: "Read the log of administrative actions.", gives: lines[proto.AuditEntry](),
		query: []parameter{param[proto.Time]("since", "Only entries from then on."), param[proto.UserName]("user", "Only what this user did.")},
	},

	"GET /v1/openapi.json":  {id: "getOpenAPI", about: "Get this file.", gives: one[map[string]any]()},
	"GET /metrics/{detail}": {id: "getDetailedMetrics", about: "Get the Prometheus metrics that name jobs or users.", gives: raw("text/plain")},
	"GET /metrics":          {id: "getMetrics", about: "Get the Prometheus metrics.", gives: raw("text/plain"), open: true},
	"GET /healthz":          {id: "getHealth", about: "Find out whether the controller answers.", gives: raw("text/plain"), open: true},
	"POST /v1/join/controller": {
		id: "joinControllers", about: "Give a new controller the certificate authority. It is for gctld, whose bearer token is one for controllers.",
		gives: one[identity.Keys](), open: true,
	},
	"POST /v1/join": {
		id: "joinNode", about: "Give a node its certificate. It is for gnoded, whose bearer token is a join token.",
		takes: one[link.JoinRequest](), gives: one[identity.Chain](), open: true,
	},
}
