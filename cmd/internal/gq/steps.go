package gq

import (
	"cmp"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/slurmfmt"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/listing"
	"gangway/proto"
)

type step struct {
	*proto.Step
	job *proto.Job
}

// compareSteps puts each job's batch step last, as Slurm does.
func compareSteps(a, b step) int {
	return cmp.Or(cmp.Compare(listing.IDOrder(a.job), listing.IDOrder(b.job)), cmp.Compare(uint(a.Step.Step), uint(b.Step.Step)))
}

func (q *queue) stepFields() table.Fields[step] {
	return table.Fields[step]{
		{Name: "StepID", Code: 'i', Header: "STEPID", Compare: compareSteps,
			Value: func(s step) string { return slurmfmt.JobID(s.job) + "." + s.Step.Step.String() }},
		{Name: "StepState", Header: "STATE", Value: func(s step) string { return string(s.State) },
			Style: func(s step) cli.Style { return listing.StateStyle(s.State) }},
		table.Text("StepName", 'j', "NAME", func(s step) string { return cmp.Or(s.Spec.Name, s.Step.Step.String()) }),
		table.Number("JobID", 0, "JOB_ID", func(s step) proto.JobID { return s.job.ID }),
		table.Number("ArrayJobID", 0, "ARRAY_JOB_ID", func(s step) proto.JobID { return s.job.Array.ID }),
		table.Text("ArrayTaskID", 0, "ARRAY_TASK_ID", func(s step) string { return orNA(slurmfmt.ArrayTasks(s.job)) }),
		table.Text("Cluster", 0, "CLUSTER", func(step) string { return q.Cluster.Settings.ClusterName }),
		table.Text("Partition", 'P', "PARTITION", func(s step) string { return slurmfmt.Partitions(s.job) }),
		table.Text("UserName", 'u', "USER", func(s step) string { return string(s.job.Owner.Name) }),
		table.Number("UserID", 'U', "UID", func(s step) int { return s.job.Owner.UID }),
		table.Text("Nodes", 'N', "NODELIST", func(s step) string { return slurmfmt.NodeList(s.Shares) }),
		table.Number("NumTasks", 'A', "TASKS", func(s step) int { return s.Shares.Totals().Tasks }),
		table.Number("NumCPUs", 0, "NUM_CPUS", func(s step) int { return s.Shares.Totals().CPUs }),
		table.Number("GPUs", 0, "GPUS", func(s step) int { return s.Shares.Totals().GPUs }),
		timeField("StartTime", 'S', "START_TIME", func(s step) proto.Time { return s.Started }),
		table.Ordered("TimeLimit", 'l', "TIME_LIMIT", func(s step) proto.Duration { return cmp.Or(s.Spec.TimeLimit, proto.Unlimited) }, slurmfmt.Duration),
		table.Ordered("TimeUsed", 'M', "TIME", func(s step) proto.Duration { return q.now.Sub(cmp.Or(s.Started, q.now)) }, slurmfmt.Duration),
		table.Text("tres-per-node", 'b', "TRES_PER_NODE", func(s step) string {
			return slurmfmt.OrNull(cmp.Or(slurmfmt.GresRequest(s.Spec.Resources.PerNode...), slurmfmt.GresRequest(s.job.Spec.Resources.PerNode...)))
		}),
		table.Text("tres-per-step", 0, "TRES_PER_STEP", func(s step) string { return slurmfmt.OrNull(slurmfmt.GresRequest(s.Spec.Resources.GPUs)) }),
		table.Text("tres-per-task", 0, "TRES_PER_TASK", func(s step) string { return slurmfmt.OrNull(slurmfmt.GresRequest(s.Spec.Resources.GPUsPerTask)) }),
	}
}
