package state

import (
	"crypto/sha256"
	"slices"

	"gangway/proto"
	"gangway/proto/identity"
	"gangway/proto/link"
	"gangway/sched"
)

// The records in this file are stored. Once drained they are shared with
// readers and never change again: the machine edits copies.

// Job is a job with the controller's own bookkeeping.
type Job struct {
	proto.Job `cbor:"1,keyasint"`
	Script    Digest `cbor:"2,keyasint,omitzero"`
	Env       Digest `cbor:"3,keyasint,omitzero"`
	// Events and Steps count the records stored for the job.
	Events int `cbor:"4,keyasint,omitempty"`
	Steps  int `cbor:"5,keyasint,omitempty"`
	// Run is set while the job is active.
	Run *Run `cbor:"6,keyasint,omitempty"`
	// Avoid lists the nodes that have failed to launch it.
	Avoid []proto.NodeName `cbor:"7,keyasint,omitempty"`
	Tally Tally            `cbor:"8,keyasint,omitzero"`
	// Queued is when the wait that earns it priority began. Unlike Eligible,
	// a requeue leaves it as it is, so that the job keeps its place.
	Queued proto.Time `cbor:"9,keyasint,omitempty"`

	Reruns Reruns   `cbor:"10,keyasint,omitzero"`
	Wary   Wariness `cbor:"11,keyasint,omitzero"`
	// Accuses lists the nodes that have an open Case of it.
	Accuses []proto.NodeName `cbor:"12,keyasint,omitempty"`
	// Fence is shared between the record's copies: replace it to change it.
	Fence *Fence `cbor:"30,keyasint,omitempty"`

	// class is set while the scheduler has the job.
	class sched.Class `pack:"-"`
}

// Run is the progress of a job's current attempt.
type Run struct {
	Gang     `cbor:"1,keyasint"`
	NextStep proto.StepID `cbor:"2,keyasint,omitempty"`
	// Verdict is set once the attempt has to stop.
	Verdict Verdict `cbor:"3,keyasint,omitzero"`
	// Ended is when the first node finished.
	Ended proto.Time `cbor:"4,keyasint,omitempty"`
	// StepFault says what became of the last step, if it did not complete.
	StepFault string  `cbor:"5,keyasint,omitempty"`
	Notice    *Notice `cbor:"6,keyasint,omitempty"`
	// Began is true once it has been running on every node.
	Began bool `cbor:"7,keyasint,omitempty"`
	// Final is true if the job was cancelled after its verdict, and must not run again.
	Final bool `cbor:"8,keyasint,omitempty"`
	// Broken is true once it has failed for lack of a node.
	Broken bool `cbor:"9,keyasint,omitempty"`
	// Outlived is true if the script has gone on to another step since its culprit failed.
	Outlived bool `cbor:"10,keyasint,omitempty"`
	// Asides are what the nodes have to add to the verdict.
	Asides []string `cbor:"11,keyasint,omitempty"`

	// Heard is nil until some node reports progress. It is shared: see hear.
	Heard []Heard `cbor:"12,keyasint,omitempty"`
	// InspectUntil is set once it has stalled.
	InspectUntil proto.Time `cbor:"13,keyasint,omitempty"`
	// SaveLogged is when a checkpoint last went into the log.
	SaveLogged proto.Time `cbor:"14,keyasint,omitempty"`
	// StepStarved is true if StepFault is of a step that ran out of memory.
	StepStarved bool `cbor:"16,keyasint,omitempty"`
	// Idle is the latest IdleGPUs.
	Idle proto.Duration `cbor:"15,keyasint,omitempty"`
	// FirstLimit is set if the time limit has been changed. The nodes go on taking
	// the length of its notice from the limit that they were assigned.
	FirstLimit proto.Duration `cbor:"17,keyasint,omitempty"`
	// MarksPassed counts the timeMarks that are behind it.
	MarksPassed int `cbor:"20,keyasint,omitempty"`
	// Lease is that of its Assignment.
	Lease proto.Duration `cbor:"30,keyasint,omitempty"`
}

// Tally is kept on an array's own record, about the tasks split off from it.
type Tally struct {
	// Unfinished, Unstarted and Failed count tasks that have not ended, that have
	// not yet started once, and that ended without completing.
	Unfinished int `cbor:"1,keyasint,omitempty"`
	Unstarted  int `cbor:"2,keyasint,omitempty"`
	Failed     int `cbor:"3,keyasint,omitempty"`
	// LastStart is when a task last started for the first time.
	LastStart proto.Time `cbor:"4,keyasint,omitempty"`
	// Mailed lists what the array as a whole has had its one message about.
	Mailed []proto.MailType `cbor:"5,keyasint,omitempty"`
}

// Step is a step with the controller's own bookkeeping.
type Step struct {
	proto.Step `cbor:"1,keyasint"`
	Gang       `cbor:"2,keyasint,omitzero"`
	Program    Digest `cbor:"3,keyasint"`
	// Claims is what the step withholds from the job's other steps.
	Claims proto.Allocation `cbor:"4,keyasint,omitempty"`
	// Outcome is set once the step has to stop.
	Outcome proto.JobState `cbor:"5,keyasint,omitempty"`
	// Culprit is the likeliest of its failed ranks.
	Culprit *proto.RankFailure `cbor:"6,keyasint,omitempty"`
}

// Node is a node with the controller's own bookkeeping.
type Node struct {
	proto.Node `cbor:"1,keyasint"`
	// Key is the only key that may use the name.
	Key identity.Fingerprint `cbor:"2,keyasint"`
	// Login is true if the node may speak for any ordinary user.
	Login       bool   `cbor:"3,keyasint,omitempty"`
	Incarnation string `cbor:"4,keyasint,omitempty"`
	// Asked are the partitions that the node named.
	Asked []proto.PartitionName `cbor:"5,keyasint,omitempty"`
	// SetWeight and SetFeatures are an administrator's overrides.
	SetWeight   *int      `cbor:"6,keyasint,omitempty"`
	SetFeatures *[]string `cbor:"7,keyasint,omitempty"`
	// HeldDown keeps a node down when it reconnects.
	HeldDown bool `cbor:"8,keyasint,omitempty"`
	// Evicting is true from an eviction until the node is resumed.
	Evicting bool `cbor:"9,keyasint,omitempty"`

	// SaysUnfit is the node's own part of Health.Unfit.
	SaysUnfit string `cbor:"10,keyasint,omitempty"`
	// Heeded are the faults that have been acted on.
	Heeded []FaultKey `cbor:"11,keyasint,omitempty"`
	// Next is what the node has now, while its jobs need the list that they started with.
	Next *Hardware `cbor:"12,keyasint,omitempty"`

	// Cases are what Evidence tells of, oldest first.
	Cases     []Case    `cbor:"13,keyasint,omitempty"`
	Probation Probation `cbor:"14,keyasint,omitzero"`
	// AutoDrained is true if they, and no operator, drained it.
	AutoDrained bool `cbor:"15,keyasint,omitempty"`
	// Revoked shuts Key out until the node is deleted.
	Revoked bool `cbor:"16,keyasint,omitempty"`

	// lost is when the link broke, or when the controller started.
	lost proto.Time
	// strays are attempts that the node still runs, though they are over here.
	strays []proto.AttemptID
}

// Computes reports whether the node offers anything to jobs.
func (n *Node) Computes() bool { return n.CPUs > 0 }

// Site is the cluster's own record.
type Site struct {
	Authority  identity.Keys     `cbor:"1,keyasint,omitzero"`
	Settings   proto.Settings    `cbor:"2,keyasint"`
	Configured []proto.Partition `cbor:"3,keyasint,omitempty"`
	// Changed replaces partitions that were changed at run time.
	Changed []proto.Partition `cbor:"4,keyasint,omitempty"`

	Policy         proto.Policy `cbor:"5,keyasint"`
	PolicyRevision int          `cbor:"6,keyasint,omitempty"`
	// ConfiguredPolicy is the digest of the one that the configuration last had.
	ConfiguredPolicy Digest `cbor:"7,keyasint,omitzero"`

	// Rented has the machines that each pool's resume program was asked for.
	Rented map[proto.PoolName][]proto.NodeName `cbor:"20,keyasint,omitempty"`
}

// Digest names a script, an environment or a program by its content.
type Digest [sha256.Size]byte

// Blob is content that is stored once, however many jobs use it.
type Blob struct {
	Digest Digest
	Data   []byte
}

// NewBlob hashes data. Callers do it, to keep the work off the machine's owner.
func NewBlob(data []byte) Blob { return Blob{sha256.Sum256(data), data} }

func (j *Job) clone() *Job {
	c := *j
	c.Attempts = slices.Clone(j.Attempts)
	if j.Run != nil {
		run := *j.Run
		run.Phases = slices.Clone(run.Phases)
		c.Run = &run
	}
	return &c
}

// Root is the id that the job was submitted under.
func (j *Job) Root() proto.JobID { return j.Ref().ID }

// IsArray reports whether this is an array's own record.
func (j *Job) IsArray() bool { return j.Array.ID == j.ID }

func (j *Job) isTask() bool { return j.Array.ID != 0 && !j.IsArray() }

// isPartOf reports whether ref names j, one of its tasks, or its whole array.
func (j *Job) isPartOf(ref proto.JobRef) bool {
	if ref.Tasks.IsZero() {
		return ref.ID == j.ID || ref.ID == j.Root()
	}
	return ref.ID == j.Root() && j.Array.Tasks.Has(ref.Tasks.Min())
}

// count is how many jobs the record stands for.
func (j *Job) count() int {
	if j.Array.ID == 0 {
		return 1
	}
	return j.Array.Tasks.Len()
}

// Launched reports whether every node has its share of the job ready.
func (j *Job) Launched() bool { return j.Run != nil && j.Run.all(link.Prepared) }

// ref names the current attempt as orders do.
func (j *Job) ref() proto.StepRef {
	return proto.StepRef{Attempt: proto.AttemptID{Job: j.ID, Number: len(j.Attempts)}, Step: proto.BatchStep}
}
