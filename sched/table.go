package sched

import "gangway/proto"

// pageSize weighs the map's cost for each page against the waste around a job that outlives its neighbours.
const pageSize = 16

// table maps job ids to values, of which the zero value stands for none. Ids
// come in sequence, so pages of them take a third of the memory of a map.
type table[T comparable] map[proto.JobID]*[pageSize]T

func (t table[T]) get(id proto.JobID) (v T) {
	if page := t[id/pageSize]; page != nil {
		v = page[uint64(id)%pageSize]
	}
	return v
}

func (t table[T]) set(id proto.JobID, v T) {
	page := t[id/pageSize]
	if page == nil {
		page = new([pageSize]T)
		t[id/pageSize] = page
	}
	if page[uint64(id)%pageSize] = v; *page == [pageSize]T{} {
		delete(t, id/pageSize)
	}
}
