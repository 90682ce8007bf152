package store

import (
	"encoding/binary"
	"slices"

	"gangway/ctld/internal/state"
	"gangway/proto"
)

// table is the first byte of a key. Numbers in keys are big-endian, so that
// they sort, and every value is CBOR.
type table byte

const (
	versionKey   table = 'v' // → formatVersion
	intentKey    table = 'w' // → the number of intentPieces that must be carried out
	intentPieces table = 'x' // number → some changes of a commit too large for one transaction
	siteKey      table = 'c' // → state.Site
	lastIDKey    table = 'i' // → proto.JobID
	feedKey      table = 'g' // → state.Feed

	tokens         table = 'o' // hash → state.Token
	nodes          table = 'n' // name → state.Node
	submissionKeys table = 'k' // hash → state.Key
	usage          table = 'f' // key → sched.Record
	liveJobs       table = 'j' // job → state.Job
	endedJobs      table = 'h' // job → state.Job
	events         table = 'e' // job, sequence → proto.Event
	steps          table = 's' // job, attempt, step → state.Step
	blobs          table = 'b' // digest → bytes
	blobOwners     table = 'r' // digest, job → nothing
	news           table = 'd' // cursor of the last → []state.News

	// The indexes of endedJobs. Each value is a job's id.
	byEnd   table = 't' // end, job
	byUser  table = 'u' // user, 0, end, job; and for a long job, its user and none, each with lifetimeClass, end, job
	byArray table = 'a' // array, whether it stands for several tasks, first index
)

type keyBytes []byte

func key(t table) keyBytes { return keyBytes{byte(t)} }

func (k keyBytes) bytes(b []byte) keyBytes { return slices.Concat(k, b) }
func (k keyBytes) number(n int64) keyBytes {
	return binary.BigEndian.AppendUint64(slices.Clip(k), uint64(n))
}
func (k keyBytes) id(id proto.JobID) keyBytes { return k.number(int64(id)) }
func (k keyBytes) time(t proto.Time) keyBytes { return k.number(int64(max(t, 0))) }

func userKey(user proto.UserName) keyBytes { return classKey(user, 0) }

func classKey(user proto.UserName, class int) keyBytes {
	return append(key(byUser).bytes([]byte(user)), byte(class))
}

func stepKey(ref proto.StepRef) keyBytes {
	return key(steps).id(ref.Attempt.Job).number(int64(ref.Attempt.Number)).number(int64(ref.Step))
}

func arrayKey(array proto.JobID, several bool) keyBytes {
	if several {
		return key(byArray).id(array).bytes([]byte{1})
	}
	return key(byArray).id(array).bytes([]byte{0})
}

// indexKeys returns the index entries of an ended job.
func indexKeys(j *state.Job) []keyBytes {
	keys := []keyBytes{key(byEnd).time(j.Ended).id(j.ID), userKey(j.Owner.Name).time(j.Ended).id(j.ID)}
	if class := lifetimeClass(j); class > 0 {
		keys = append(keys, classKey("", class).time(j.Ended).id(j.ID), classKey(j.Owner.Name, class).time(j.Ended).id(j.ID))
	}
	if tasks := j.Array.Tasks; !tasks.IsZero() {
		keys = append(keys, arrayKey(j.Array.ID, tasks.Len() > 1).number(int64(tasks.Min())))
	}
	return keys
}
