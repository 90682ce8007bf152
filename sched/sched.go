// Package sched decides which jobs start, where and when.
//
// It has no I/O, clock or goroutines, and equal input gives equal output. The
// caller mirrors the cluster into a Scheduler, asks for a Pass, and reports
// back what it carried out.
//
// A request is normalised into a shape. A route is a shape on the nodes of one
// partition, and a class is the queued jobs of one user that share routes and
// time limits. Each node makes an offer for a shape out of what it has free
// over a span of time, and a gang is chosen from the offers. Starting now,
// reserving, forecasting, checking a submission and placing a step all go that
// one way, and differ only in what they count as free.
//
// A review (review.go) takes the classes in order of standing, holds each job
// to its limits, and starts it, preempts for it or reserves for it. In a small
// cluster with a short queue every pass is one. Explanations and suggestions
// come from rehearsing a review, and the demand for elastic pools from
// rehearsing one in which they add nodes.
//
// Where reviews are costly they are spaced out (pace.go), and the passes between
// them are top-ups (topup.go), which only start jobs. A class that cannot start
// waits in a bay (bay.go) with those that lack the same thing, and is not looked
// at until that comes free (wake.go) or the sweep ranks it again (sweep.go).
package sched

import "gangway/proto"

// Config is the site's policy.
type Config struct {
	DefaultMemPerCPU proto.MiB
	// KillWait is the time from TERM to KILL, which a preemptor must allow for,
	// of the jobs that have none of their own.
	KillWait proto.Duration
	// Partitions has exactly one default.
	Partitions []proto.Partition
	// Policy has passed its Check.
	Policy proto.Policy
	// Pools may have nodes that are not there yet.
	Pools []proto.Pool
}

// Job is a request that waits for nothing but resources.
type Job struct {
	ID   proto.JobID
	User proto.UserName
	// Spec gives the resources, partitions, time limits, deadline and nice.
	// Its Partitions and TimeLimit are always set.
	Spec *proto.JobSpec
	// Eligible is when its wait began. Jobs of equal priority go by that, then
	// by Rank, then by ID.
	Eligible proto.Time
	// Rank is the id that the job was submitted under, so that array tasks and
	// requeued jobs keep their place.
	Rank proto.JobID
	// Count is how many copies may start now: more than one for an array.
	Count int
	// Avoid are nodes that have failed the job, oldest first. It waits for
	// others that are busy, but not for others that are away.
	Avoid []proto.NodeName
}

// Start proposes to start one copy of a job now.
type Start struct {
	Job       proto.JobID
	Partition proto.PartitionName
	Shares    proto.Allocation
	// TimeLimit is shorter than the job's if its TimeMin let it start sooner.
	TimeLimit proto.Duration
}

// Run is a job that holds resources.
type Run struct {
	ID        proto.JobID
	User      proto.UserName
	Spec      *proto.JobSpec
	Partition proto.PartitionName
	// Size is what it was given, and is billed for, since Started.
	Size    proto.Totals
	Started proto.Time
	// Saved is when it last had a checkpoint, if it has had one.
	Saved proto.Time
	// Preemptions is how often it has given way before.
	Preemptions int
	// Stopping is true once it has been told to end, for whatever reason.
	Stopping bool
	// Cut is true if it is being stopped from outside, so that its run time predicts nothing.
	Cut bool
	// Held is what it still holds. It stays held past Until, which is only
	// when backfill expects it back.
	Held  proto.Allocation
	Until proto.Time
}

// Preemption proposes to stop a running job for a waiting one, for which the
// room is then kept. The caller reports the job as Stopping.
type Preemption struct {
	Job, For proto.JobID
	Mode     proto.PreemptMode
	Grace    proto.Duration
	// Detail says by what right.
	Detail string
}

// Wait says why a job did not start.
type Wait struct {
	Reason proto.Reason
	Detail string
	// Start is the promised start, if the job has one.
	Start    proto.Time
	Priority int64
}
