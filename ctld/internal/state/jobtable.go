package state

import (
	"iter"
	"slices"
	"unique"

	"gangway/proto"
	"gangway/proto/pack"
	"gangway/sched"
)

// A long queue is mostly jobs that have yet to start. Between the commits that
// change it, such a job is dormant: it lies packed, in a tenth of the room.

// dormant reports whether j is kept packed. Those that anything looks for
// often, or that share their spec, are not.
func (j *Job) dormant() bool {
	return j.State == proto.Pending && len(j.Attempts) == 0 && j.Array.ID == 0 && j.Spec.Kind != proto.InteractiveJob
}

var jobCodec = pack.For[Job]()

// jobEntry has either a record, or a dormant job in its other fields.
type jobEntry struct {
	id  proto.JobID
	job *Job

	habit  unique.Handle[habit]
	packed string
	class  sched.Class
}

// habit is the fields that a user's jobs tend to have in common, packed once for all of them.
type habit struct {
	owner  proto.UserName
	packed string
}

func (e jobEntry) before(f jobEntry) bool { return e.id < f.id }

func packJob(j *Job) jobEntry {
	r := &[2]room{{*j, *j.Spec}}
	own, usual := &r[0], &r[1]
	own.job.Spec, usual.job.Spec = &own.spec, &usual.spec
	move(&usual.job.Owner, &own.job.Owner)
	move(&usual.job.State, &own.job.State)
	move(&usual.job.Script, &own.job.Script)
	move(&usual.job.Env, &own.job.Env)
	move(&usual.spec.Kind, &own.spec.Kind)
	move(&usual.spec.Partitions, &own.spec.Partitions)
	move(&usual.spec.ScriptPath, &own.spec.ScriptPath)
	move(&usual.spec.WorkDir, &own.spec.WorkDir)
	move(&usual.spec.SubmitDir, &own.spec.SubmitDir)
	move(&usual.spec.SubmitHost, &own.spec.SubmitHost)
	shared := unique.Make(habit{j.Owner.Name, jobCodec.Pack(&usual.job)})
	return jobEntry{id: j.ID, habit: shared, packed: jobCodec.Pack(&own.job), class: j.class}
}

func move[T any](to, from *T) { *to, *from = *from, *to }

// room is what a dormant job is unpacked into.
type room struct {
	job  Job
	spec proto.JobSpec
}

// in returns the entry's record, for which it may use r.
func (e jobEntry) in(r *room) *Job { return e.over(r, nil, nil) }

// over is in, and may also write over the lists of an earlier record.
func (e jobEntry) over(r *room, partitions []proto.PartitionName, args []string) *Job {
	if e.packed == "" {
		return e.job
	}
	*r = room{}
	r.job.Spec, r.job.class, r.spec.Partitions, r.spec.Args = &r.spec, e.class, partitions[:0], args[:0]
	jobCodec.Unpack(e.habit.Value().packed, &r.job)
	if jobCodec.Unpack(e.packed, &r.job); len(r.spec.Args) == 0 {
		r.spec.Args = nil
	}
	return &r.job
}

// record returns a record that may be kept.
func (e jobEntry) record() *Job {
	if e.packed == "" {
		return e.job
	}
	return e.in(new(room))
}

// Job returns a job that has not ended, or nil.
func (v *View) Job(id proto.JobID) *Job {
	e, _ := v.jobs.Get(jobEntry{id: id})
	return e.record()
}

// Has reports whether there is such a job that has not ended.
func (v *View) Has(id proto.JobID) bool { return v.jobs.Has(jobEntry{id: id}) }

// Len counts the records that have not ended.
func (v *View) Len() int { return v.jobs.Len() }

// Jobs yields the jobs that have not ended, from the given id upwards.
func (v *View) Jobs(from proto.JobID) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		v.jobs.AscendGreaterOrEqual(jobEntry{id: from}, func(e jobEntry) bool { return yield(e.record()) })
	}
}

// JobsBelow yields the jobs that have not ended, from the given id downwards.
func (v *View) JobsBelow(from proto.JobID) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		v.jobs.DescendLessOrEqual(jobEntry{id: from}, func(e jobEntry) bool { return yield(e.record()) })
	}
}

// Matching yields the jobs that f matches, from the given id upwards. It is the
// way through a long queue, but each record holds only until the next: use Job
// for one to keep.
func (v *View) Matching(f proto.JobFilter, from proto.JobID) iter.Seq[*Job] {
	pending := len(f.Nodes) == 0 && (len(f.States) == 0 || slices.Contains(f.States, proto.Pending))
	return func(yield func(*Job) bool) {
		r, partitions, args := new(room), make([]proto.PartitionName, 4), make([]string, 32)
		v.jobs.AscendGreaterOrEqual(jobEntry{id: from}, func(e jobEntry) bool {
			if e.job == nil && (!pending || len(f.Users) > 0 && !slices.Contains(f.Users, e.habit.Value().owner)) {
				return true
			}
			j := e.over(r, partitions, args)
			return !f.Match(&j.Job) || yield(j)
		})
	}
}

// Awake yields, from the given id upwards, the jobs that have had an attempt,
// are interactive or belong to an array, and passes quickly over the rest.
func (v *View) Awake(from proto.JobID) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		v.jobs.AscendGreaterOrEqual(jobEntry{id: from}, func(e jobEntry) bool { return e.job == nil || yield(e.job) })
	}
}

// Tasks yields the live records that have been split off from an array.
func (v *View) Tasks(whole *Job) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		unseen := whole.Tally.Unfinished
		if unseen == 0 {
			return
		}
		for j := range v.Awake(whole.ID + 1) {
			if j.Array.ID != whole.ID {
				continue
			}
			if unseen--; !yield(j) || unseen == 0 {
				return
			}
		}
	}
}

// SavedJobs gathers the live jobs of a store, and never holds a long queue unpacked.
type SavedJobs struct {
	awake   []*Job
	dormant []jobEntry
}

// Add takes over the next record, in order of id.
func (s *SavedJobs) Add(j *Job) {
	if j.dormant() {
		s.dormant = append(s.dormant, packJob(j))
	} else {
		s.awake = append(s.awake, j)
	}
}
