package gq

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/slurmfmt"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/listing"
	"gangway/proto"
	"gangway/proto/hostlist"
)

type job = *proto.Listed

func (q *queue) jobFields() table.Fields[job] {
	return slices.Concat(q.identityFields(), stateFields(), q.timeFields(), q.resourceFields(), absentFields())
}

// of adapts a function of a job to a field of a listing.
func of[T any](f func(*proto.Job) T) func(job) T { return func(j job) T { return f(&j.Job) } }

func orNA(text string) string { return cmp.Or(text, "N/A") }

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (q *queue) identityFields() table.Fields[job] {
	groups := listing.Groups{}
	return table.Fields[job]{
		table.Number("JobID", 'A', "JOBID", func(j job) proto.JobID { return j.ID }),
		{Name: "JobArrayID", Code: 'i', Header: "JOBID", Value: of(slurmfmt.JobID), Quantity: of(listing.IDOrder)},
		table.Number("ArrayJobID", 'F', "ARRAY_JOB_ID", func(j job) proto.JobID { return j.Ref().ID }),
		table.Text("ArrayTaskID", 'K', "ARRAY_TASK_ID", func(j job) string { return orNA(slurmfmt.ArrayTasks(&j.Job)) }),
		table.Text("Name", 'j', "NAME", func(j job) string { return j.Spec.Name }),
		table.Text("UserName", 'u', "USER", func(j job) string { return string(j.Owner.Name) }),
		table.Number("UserID", 'U', "UID", func(j job) int { return j.Owner.UID }),
		table.Text("GroupName", 'g', "GROUP", func(j job) string { return groups.Name(j.Owner.GID) }),
		table.Number("GroupID", 'G', "GROUP", func(j job) int { return j.Owner.GID }),
		table.Text("Account", 'a', "ACCOUNT", func(j job) string { return slurmfmt.OrNull(j.Spec.Account) }),
		table.Text("Reservation", 'v', "RESERVATION", func(j job) string { return slurmfmt.OrNull(j.Spec.Reservation) }),
		table.Text("QOS", 'q', "QOS", func(j job) string { return slurmfmt.OrNull(j.Spec.QOS) }),
		table.Text("Partition", 'P', "PARTITION", of(slurmfmt.Partitions)),
		table.Text("Cluster", 0, "CLUSTER", func(job) string { return q.Cluster.Settings.ClusterName }),
		table.Text("Comment", 'k', "COMMENT", func(j job) string { return slurmfmt.OrNull(j.Spec.Comment) }),
		table.Text("Command", 'o', "COMMAND", func(j job) string {
			return slurmfmt.OrNull(strings.TrimSpace(j.Spec.ScriptPath + " " + strings.Join(j.Spec.Args, " ")))
		}),
		table.Text("WorkDir", 'Z', "WORK_DIR", func(j job) string { return j.Spec.WorkDir }),
		table.Text("STDIN", 0, "STDIN", func(j job) string { return orNA(j.Paths().Stdin) }),
		table.Text("STDOUT", 0, "STDOUT", func(j job) string { return orNA(j.Paths().Stdout) }),
		table.Text("STDERR", 0, "STDERR", func(j job) string { return orNA(j.Paths().Stderr) }),
		table.Text("AllocNodes", 0, "ALLOC_NODES", func(j job) string { return slurmfmt.OrNull(j.Spec.SubmitHost) }),
		table.Number("BatchFlag", 0, "BATCH_FLAG", func(j job) int { return flag(j.Spec.Kind != proto.InteractiveJob) }),
	}
}

func stateFields() table.Fields[job] {
	return table.Fields[job]{
		{Name: "State", Code: 'T', Header: "STATE", Value: func(j job) string { return string(j.State) },
			Style: func(j job) cli.Style { return listing.StateStyle(j.State) }},
		table.Text("StateCompact", 't', "ST", func(j job) string { return slurmfmt.StateCode(j.State) }),
		table.Ordered("Stage", 0, "STAGE", stage, func(i int) string { return [...]string{"active", "waiting", "ended"}[i] }),
		table.Text("Reason", 'r', "REASON", of(slurmfmt.Reason)),
		table.Text("ReasonList", 'R', "NODELIST(REASON)", reasonList),
		table.Text("Outlook", 0, "NODELIST(REASON)", outlook),
		table.Text("Detail", 0, "WHY", func(j job) string { return j.Detail }),
		table.Text("Dependency", 'E', "DEPENDENCY", of(slurmfmt.Dependency)),
		table.Ordered("Priority", 'p', "PRIORITY", func(j job) int64 { return j.Priority }, func(p int64) string {
			return strconv.FormatFloat(float64(p)/math.MaxUint32, 'f', 14, 64)
		}),
		table.Number("PriorityLong", 'Q', "PRIORITY", func(j job) int64 { return j.Priority }),
		table.Number("Nice", 'y', "NICE", func(j job) int { return j.Spec.Nice }),
		table.Number("Requeue", 0, "REQUEUE", func(j job) int { return flag(!j.Spec.NoRequeue) }),
		table.Number("RestartCnt", 0, "RESTART_COUNT", of((*proto.Job).Restarts)),
		table.Number("exit_code", 0, "EXIT_CODE", func(j job) int {
			exit := attempt(j).Exit
			return exit.Code<<8 | int(exit.Signal) // a wait status, as in Slurm
		}),
	}
}

// stage puts running jobs before waiting ones, and ended ones last.
func stage(j job) int { return flag(!j.State.Active()) + flag(j.State.Ended()) }

var noAttempt proto.Attempt

func attempt(j job) *proto.Attempt { return cmp.Or(j.Current(), &noAttempt) }

func reasonList(j job) string {
	if j.State == proto.Pending || j.State == proto.Failed || j.State == proto.TimedOut || j.State == proto.Late {
		return "(" + slurmfmt.Reason(&j.Job) + ")"
	}
	return slurmfmt.NodeList(attempt(j).Shares)
}

// outlook is reasonList with a waiting job's expected start.
func outlook(j job) string {
	if start := slurmfmt.Time(j.ExpectedStart, ""); start != "" && j.State == proto.Pending {
		return reasonList(j) + " expected at " + start
	}
	return reasonList(j)
}

// timeField sorts a time that is not set after all others.
func timeField[R any](name string, code byte, header string, value func(R) proto.Time) table.Field[R] {
	f := table.Ordered(name, code, header, func(r R) proto.Time { return cmp.Or(value(r), proto.Never) },
		func(t proto.Time) string { return slurmfmt.Time(t, "N/A") })
	f.Numeric = false
	return f
}

func (q *queue) timeFields() table.Fields[job] {
	end := timeField("EndTime", 'e', "END_TIME", of(slurmfmt.End))
	end.Value = func(j job) string {
		if t := slurmfmt.End(&j.Job); t != proto.Never {
			return slurmfmt.Time(t, "N/A")
		}
		return "NONE"
	}
	return table.Fields[job]{
		table.Ordered("TimeUsed", 'M', "TIME", func(j job) proto.Duration { return slurmfmt.Elapsed(&j.Job, q.now) }, slurmfmt.Duration),
		table.Ordered("TimeLimit", 'l', "TIME_LIMIT", of(slurmfmt.TimeLimit), slurmfmt.Duration),
		table.Ordered("TimeLeft", 'L', "TIME_LEFT", func(j job) proto.Duration {
			limit := slurmfmt.TimeLimit(&j.Job)
			if limit == proto.Unlimited {
				return limit
			}
			return limit - slurmfmt.Elapsed(&j.Job, q.now)/proto.Second*proto.Second
		}, slurmfmt.Duration),
		table.Ordered("MinTime", 0, "TIME_MIN", func(j job) proto.Duration { return j.Spec.TimeMin }, slurmfmt.Duration),
		table.Number("PendingTime", 0, "PENDING_TIME", func(j job) proto.Duration {
			return cmp.Or(attempt(j).Started, j.Ended, q.now).Sub(j.Submitted) / proto.Second
		}),
		timeField("SubmitTime", 'V', "SUBMIT_TIME", func(j job) proto.Time { return j.Submitted }),
		timeField("EligibleTime", 0, "ELIGIBLE_TIME", func(j job) proto.Time { return j.Eligible }),
		timeField("AccrueTime", 0, "ACCRUE_TIME", func(j job) proto.Time { return j.Eligible }),
		timeField("StartTime", 'S', "START_TIME", of(slurmfmt.Start)),
		timeField("Deadline", 0, "DEADLINE", func(j job) proto.Time { return j.Spec.Deadline }),
		end,
	}
}

func (q *queue) resourceFields() table.Fields[job] {
	unit := slurmfmt.Fitting
	if q.NoConvert {
		unit = slurmfmt.Unconverted
	}
	return table.Fields[job]{
		table.Text("NodeList", 'N', "NODELIST", func(j job) string { return slurmfmt.NodeList(attempt(j).Shares) }),
		table.Text("BatchHost", 'B', "EXEC_HOST", func(j job) string {
			if shares := attempt(j).Shares; len(shares) > 0 {
				return string(shares[0].Node)
			}
			return "n/a"
		}),
		table.Text("ReqNodes", 'n', "REQ_NODES", func(j job) string { return hostlist.Compress(j.Spec.Resources.Nodes) }),
		table.Text("ExcNodes", 'x', "EXC_NODES", func(j job) string { return hostlist.Compress(j.Spec.Resources.Exclude) }),
		table.Text("Feature", 'f', "FEATURES", func(j job) string { return slurmfmt.OrNull(j.Spec.Resources.Constraint) }),
		table.Text("OverSubscribe", 'h', "OVER_SUBSCRIBE", func(j job) string { return [...]string{"OK", "NO"}[flag(j.Spec.Resources.Exclusive)] }),
		table.Number("NumNodes", 'D', "NODES", func(j job) int { return j.Size.Nodes }),
		table.Number("MaxNodes", 0, "MAX_NODES", func(j job) int { return max(j.Size.Nodes, j.Spec.Resources.MaxNodes) }),
		table.Number("NumTasks", 0, "TASKS", func(j job) int { return j.Size.Tasks }),
		table.Number("NTPerNode", 0, "NTASKS_PER_NODE", func(j job) int { return j.Spec.Resources.TasksPerNode }),
		table.Number("NumCPUs", 'C', "CPUS", func(j job) int { return j.Size.CPUs }),
		table.Number("MaxCPUs", 0, "MAX_CPUS", func(j job) int { return j.Size.CPUs }),
		table.Number("MinCPUs", 'c', "MIN_CPUS", func(j job) int {
			r := &j.Spec.Resources
			return max(r.MinCPUsPerNode, max(r.CPUsPerTask, 1)*max(r.TasksPerNode, 1))
		}),
		table.Number("cpus-per-task", 0, "CPUS_PER_TASK", func(j job) int { return max(j.Spec.Resources.CPUsPerTask, 1) }),
		table.Ordered("Memory", 0, "MEMORY", func(j job) proto.MiB { return j.Size.Memory }, unit.MiB),
		table.Ordered("MinMemory", 'm', "MIN_MEMORY", minMemory, unit.MiB),
		{Name: "GPUs", Header: "GPUS", Value: func(j job) string { return listing.GPUs(slurmfmt.Devices(&j.Job)) },
			Quantity: func(j job) int64 { return int64(j.Size.GPUs) }},
		table.Text("tres-alloc", 0, "TRES_ALLOC", func(j job) string { return strings.Join(unit.TRES(j.Size, slurmfmt.Devices(&j.Job)), ",") }),
		table.Text("tres-per-node", 'b', "TRES_PER_NODE", gresPerNode),
		table.Text("Gres", 0, "TRES_PER_NODE", gresPerNode),
		table.Text("tres-per-job", 0, "TRES_PER_JOB", func(j job) string { return orNA(slurmfmt.GresRequest(j.Spec.Resources.GPUs)) }),
		table.Text("tres-per-task", 0, "TRES_PER_TASK", func(j job) string { return orNA(slurmfmt.GresRequest(j.Spec.Resources.GPUsPerTask)) }),
		table.Text("cpus-per-tres", 0, "CPUS_PER_TRES", func(j job) string {
			return perGPU(int64(j.Spec.Resources.CPUsPerGPU))
		}),
		table.Text("mem-per-tres", 0, "MEM_PER_TRES", func(j job) string {
			if m := j.Spec.Resources.Memory; m.Per == proto.PerGPU {
				return perGPU(int64(m.Size))
			}
			return "N/A"
		}),
	}
}

func gresPerNode(j job) string { return orNA(slurmfmt.GresRequest(j.Spec.Resources.PerNode...)) }

func perGPU(amount int64) string {
	if amount == 0 {
		return "N/A"
	}
	return "gres:gpu:" + strconv.FormatInt(amount, 10)
}

// minMemory is the memory asked for each node or CPU.
func minMemory(j job) proto.MiB {
	switch m := j.Spec.Resources.Memory; m.Per {
	case proto.PerNode, proto.PerCPU:
		return m.Size
	case proto.PerGPU:
		return j.Size.Memory / proto.MiB(max(j.Size.Nodes, 1))
	}
	return j.Size.Memory / proto.MiB(max(j.Size.CPUs, 1))
}

// absentFields are what Slurm prints for a job that uses none of the things
// that Gangway lacks.
func absentFields() table.Fields[job] {
	constant := table.Constant[job]
	return table.Fields[job]{
		constant("admin_comment", 0, "ADMIN_COMMENT", slurmfmt.Null),
		constant("system_comment", 0, "SYSTEM_COMMENT", slurmfmt.Null),
		constant("BurstBuffer", 0, "BURST_BUFFER", slurmfmt.Null),
		constant("Container", 0, "CONTAINER", slurmfmt.Null),
		constant("Contiguous", 'O', "CONTIGUOUS", "0"),
		constant("Cores", 'I', "CORES_PER_SOCKET", "*"),
		constant("CoreSpec", 'X', "CORE_SPEC", "N/A"),
		constant("HetJobID", 0, "HET_JOB_ID", "N/A"),
		constant("HetJobIDSet", 0, "HET_JOB_ID_SET", "N/A"),
		constant("HetJobOffset", 0, "HET_JOB_OFFSET", "N/A"),
		constant("Licenses", 'W', "LICENSES", slurmfmt.Null),
		constant("MinTmpDisk", 'd', "MIN_TMP_DISK", "0"),
		constant("Network", 0, "NETWORK", slurmfmt.Null),
		constant("PreemptTime", 0, "PREEMPT_TIME", "N/A"),
		constant("Prefer", 0, "PREFER", slurmfmt.Null),
		constant("SchedNodes", 'Y', "SCHEDNODES", slurmfmt.Null),
		constant("SCT", 'z', "S:C:T", "*:*:*"),
		{Code: 's', Value: func(job) string { return "" }},
		constant("Sockets", 'H', "SOCKETS_PER_NODE", "*"),
		constant("Threads", 'J', "THREADS_PER_CORE", "*"),
		constant("tres-per-socket", 0, "TRES_PER_SOCKET", "N/A"),
		constant("WCKey", 'w', "WCKEY", slurmfmt.Null),
	}
}
