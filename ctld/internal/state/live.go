package state

import "gangway/proto"

// A job is live from index to end, and find also looks among those that were.

// index enters a live job in everything that is derived from the records.
func (m *Machine) index(j *Job) {
	m.indexArray(j)
	m.track(j)
	if !j.isTask() {
		m.namesakes.ReplaceOrInsert(namesakeOf(j))
		m.quota.add(j.Owner.Name, weight(j))
	}
}

// end moves a job that is being edited into history.
func (m *Machine) end(j *Job, v Verdict, at proto.Time) {
	j.State, j.Reason, j.Detail, j.Ended = v.State, v.Reason, v.Detail, at
	j.Run, j.Hold = nil, ""
	for _, name := range j.Accuses {
		m.closeCases(j, name, anyCase, false)
	}
	m.log(j, proto.EventEnded, v.By, sentence(string(v.State), v.Detail))
	m.jobs.Delete(jobEntry{id: j.ID})
	m.track(j)
	if j.isTask() {
		m.taskEnded(j)
	} else {
		m.namesakes.Delete(namesakeOf(j))
		m.quota.add(j.Owner.Name, -weight(j))
	}
	m.notify(j)
}

func sentence(head, detail string) string {
	if detail == "" {
		return head
	}
	return head + ": " + detail
}

// find returns a job, ended or not, or one task of an array. For a task that
// has not been split off, that is the array's own record.
func (m *Machine) find(ref proto.JobRef) *Job {
	id := ref.ID
	if !ref.Tasks.IsZero() {
		t := task{ref.ID, ref.Tasks.Min()}
		if a := m.arrays[ref.ID]; a != nil && m.Job(ref.ID).Array.Tasks.Has(t.index) {
			return m.Job(ref.ID)
		} else if a != nil && a.tasks[t.index] != 0 {
			return m.Job(a.tasks[t.index])
		}
		id = m.batch.endedTasks[t]
		for i := 0; id == 0 && i < len(m.batch.endedGroups); i++ {
			if group := m.batch.endedGroups[i]; group.isPartOf(ref) {
				id = group.ID
			}
		}
	}
	if j := m.Job(id); j != nil {
		return j
	}
	if j := m.batch.Jobs[id]; j != nil {
		return j
	}
	return m.archive.EndedJob(ref)
}
