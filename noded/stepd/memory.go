package stepd

import "fmt"

// The kernel counts memory kills for the whole job, and does not say whom they
// hit. Each is charged to the first to claim it: a task that fails, a step that
// ends, or else the script.

// claimMemoryKills reports whether there are kills that nobody has claimed.
func (j *job) claimMemoryKills() bool {
	claimed := j.memoryKills
	j.memoryKills = j.setup.Cgroup.MemoryKills()
	return j.memoryKills > claimed
}

// beginMemoryKills keeps earlier kills from being charged to a step that starts.
func (st *step) beginMemoryKills() {
	j := st.job
	if len(j.tasks) == 0 && j.claimMemoryKills() {
		j.scriptRanOut = true
	}
	st.memoryKills = j.memoryKills
}

// claimMemoryKill is for a task that failed. One that got KILL needs no claim of
// its own, since a sibling may have taken several at once.
func (st *step) claimMemoryKill(killed bool) bool {
	return st.job.claimMemoryKills() || killed && st.job.memoryKills > st.memoryKills
}

// memoryAdvice completes a sentence about whatever was hit by a memory kill.
func (j *job) memoryAdvice() string {
	use := j.setup.Cgroup.MemoryUse()
	if use.Peak != 0 && use.Peak < use.Limit-use.Limit/10 {
		return fmt.Sprintf("was hit when %s itself ran out of memory: the job's limit there is %s, and its peak was only %s; tell an administrator",
			j.host.Name, use.Limit, use.Peak)
	}
	return fmt.Sprintf("ran out of memory on %s: the job's limit there is %s, and its peak was %s; ask for more with --mem", j.host.Name, use.Limit, use.Peak)
}
