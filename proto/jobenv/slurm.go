package jobenv

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"gangway/gres"
	"gangway/proto"
	"gangway/proto/hostlist"
)

// addSlurm gives Slurm's variables. Libraries take any one of the rank
// variables as a promise of all the others.
func (p process) addSlurm(v *variables) {
	p.addSlurmJob(v)
	p.addSlurmShape(v)
	p.addSlurmArray(v)
	p.addSlurmNode(v)
	p.addSlurmStep(v)
}

func (p process) addSlurmJob(v *variables) {
	a, spec := p.Current(), p.Spec
	id, nodes := p.ID.String(), hostlist.Compress(a.Shares.Nodes())
	v.set("SLURM_JOB_ID", id)
	v.set("SLURM_JOBID", id)
	v.setOrRemove("SLURM_JOB_NAME", spec.Name)
	v.setOrRemove("SLURM_JOB_PARTITION", string(a.Partition))
	v.setOrRemove("SLURM_CLUSTER_NAME", p.Settings.ClusterName)
	v.setOrRemove("SLURM_JOB_ACCOUNT", spec.Account)
	v.setOrRemove("SLURM_JOB_QOS", spec.QOS)
	v.setOrRemove("SLURM_JOB_USER", string(p.Owner.Name))
	v.setOrRemove("SLURM_SUBMIT_DIR", spec.SubmitDir)
	v.setOrRemove("SLURM_SUBMIT_HOST", spec.SubmitHost)
	v.setOrRemove("SLURM_JOB_RESERVATION", spec.Reservation)
	v.setOrRemove("SLURM_JOB_CONSTRAINTS", spec.Resources.Constraint)
	v.set("SLURM_JOB_NODELIST", nodes)
	v.set("SLURM_NODELIST", nodes)
	v.set("SLURM_JOB_CPUS_PER_NODE", repeats(a.Shares, func(s proto.Share) int { return s.CPUs }))
	v.number("SLURM_JOB_UID", p.Owner.UID, true)
	v.number("SLURM_JOB_GID", p.Owner.GID, true)
	v.number("SLURM_JOB_NUM_NODES", len(a.Shares), true)
	v.number("SLURM_RESTART_COUNT", p.Restarts(), p.Restarts() > 0)
	v.number("SLURM_JOB_START_TIME", int(a.Started.Std().Unix()), true)
	v.number("SLURM_JOB_END_TIME", int(a.Expires().Std().Unix()), a.Expires() != proto.Never)
	v.setIf("ENVIRONMENT", "BATCH", spec.Kind != proto.InteractiveJob)
}

// addSlurmShape echoes the request. Most of it is absent unless asked for.
func (p process) addSlurmShape(v *variables) {
	r, step := p.Spec.Resources, p.step().Spec.Resources
	counted := p.task != nil || r.Tasks+r.TasksPerNode+r.TasksPerGPU > 0
	v.number("SLURM_NTASKS", p.shares.Totals().Tasks, counted)
	v.number("SLURM_NPROCS", p.shares.Totals().Tasks, counted)
	v.number("SLURM_NNODES", len(p.shares), true)
	v.set("SLURM_TASKS_PER_NODE", repeats(p.shares, func(s proto.Share) int { return s.Tasks }))
	positive := func(name string, n int) { v.number(name, n, n > 0) }
	positive("SLURM_NTASKS_PER_NODE", cmp.Or(step.TasksPerNode, r.TasksPerNode))
	positive("SLURM_NTASKS_PER_GPU", cmp.Or(step.TasksPerGPU, r.TasksPerGPU))
	positive("SLURM_CPUS_PER_TASK", cmp.Or(step.CPUsPerTask, r.CPUsPerTask))
	positive("SLURM_CPUS_PER_GPU", cmp.Or(step.CPUsPerGPU, r.CPUsPerGPU))
	memory := cmp.Or(step.Memory, r.Memory, proto.Memory{Size: p.Settings.DefaultMemPerCPU, Per: proto.PerCPU})
	v.number("SLURM_MEM_PER_NODE", int(memory.Size), memory.Per == proto.PerNode)
	v.number("SLURM_MEM_PER_CPU", int(memory.Size), memory.Per == proto.PerCPU)
	v.number("SLURM_MEM_PER_GPU", int(memory.Size), memory.Per == proto.PerGPU)
	v.setOrRemove("SLURM_GPUS", gpuCounts(r.GPUs))
	v.setOrRemove("SLURM_GPUS_PER_NODE", gpuCounts(r.PerNode...))
	v.setOrRemove("SLURM_GPUS_PER_TASK", gpuCounts(cmp.Or(step.GPUsPerTask, r.GPUsPerTask)))
}

// gpuCounts spells requests as --gpus takes them: [TYPE:]COUNT.
func gpuCounts(requests ...gres.Request) string {
	var words []string
	for _, r := range requests {
		if r.Kind == gres.GPU {
			words = append(words, strings.TrimPrefix(r.Type+":"+strconv.Itoa(r.Count), ":"))
		}
	}
	return strings.Join(words, ",")
}

func (p process) addSlurmArray(v *variables) {
	isTask, all := p.Array.ID != 0, p.Spec.Array.Indices
	if all.IsZero() {
		all = proto.SingleIndex(0)
	}
	v.setIf("SLURM_ARRAY_JOB_ID", p.Array.ID.String(), isTask)
	v.setIf("SLURM_ARRAY_TASK_ID", p.Array.Tasks.String(), isTask)
	v.number("SLURM_ARRAY_TASK_COUNT", all.Len(), isTask)
	v.number("SLURM_ARRAY_TASK_MIN", all.Min(), isTask)
	v.number("SLURM_ARRAY_TASK_MAX", all.Max(), isTask)
	v.number("SLURM_ARRAY_TASK_STEP", all.Step(), isTask)
}

func (p process) addSlurmNode(v *variables) {
	onNode, share, task := p.node != nil, p.shares[p.index], cmp.Or(p.task, &Task{Ranks: []int{0}})
	ranks := make([]string, len(task.Ranks))
	for i, rank := range task.Ranks {
		ranks[i] = strconv.Itoa(rank)
	}
	jobGPUs, shards := p.gpusOf(p.Current().Shares[p.Current().Shares.Index(share.Node)]), p.stocks()[gres.Shard].count
	v.setIf("SLURMD_NODENAME", string(share.Node), onNode)
	v.setIf("SLURM_TOPOLOGY_ADDR", string(share.Node), onNode)
	v.setIf("SLURM_TOPOLOGY_ADDR_PATTERN", "node", onNode)
	v.number("SLURM_NODEID", p.index, onNode)
	v.number("SLURM_PROCID", task.Ranks[task.Local], onNode)
	v.number("SLURM_LOCALID", task.Local, onNode)
	v.setIf("SLURM_GTIDS", strings.Join(ranks, ","), onNode)
	v.number("SLURM_PRIO_PROCESS", 0, onNode)
	v.number("SLURM_CPUS_ON_NODE", share.CPUs, onNode)
	v.number("SLURM_GPUS_ON_NODE", share.Devices.Len(), onNode && share.Devices != 0)
	v.number("SLURM_SHARDS_ON_NODE", shards, shards > 0)
	v.setIf("SLURM_JOB_GPUS", jobGPUs.String(), onNode && jobGPUs != 0)
	v.remove("SLURM_TASK_PID") // not known before the process exists
}

func (p process) addSlurmStep(v *variables) {
	inStep, step := p.task != nil, p.step()
	v.setIf("SLURM_STEP_ID", step.Step.String(), inStep)
	v.setIf("SLURM_STEPID", step.Step.String(), inStep)
	v.setIf("SLURM_STEP_NODELIST", hostlist.Compress(p.shares.Nodes()), inStep)
	v.number("SLURM_STEP_NUM_NODES", len(p.shares), inStep)
	v.number("SLURM_STEP_NUM_TASKS", p.shares.Totals().Tasks, inStep)
	v.setIf("SLURM_STEP_TASKS_PER_NODE", Lookup(v.entries, "SLURM_TASKS_PER_NODE"), inStep)
	gpus := p.gpusOf(p.shares[p.index])
	v.setIf("SLURM_STEP_GPUS", gpus.String(), inStep && gpus != 0)
	v.setIf("SLURM_DISTRIBUTION", cmp.Or(string(step.Spec.Distribution), "block"), inStep)
	v.setIf("SLURM_LAUNCH_NODE_IPADDR", p.Master.Addr, inStep)
}

// repeats lists a count for each node, as in "4(x2),3".
func repeats(shares proto.Allocation, count func(proto.Share) int) string {
	var words []string
	for i := 0; i < len(shares); {
		n, run := count(shares[i]), 0
		for ; i < len(shares) && count(shares[i]) == n; i++ {
			run++
		}
		if run == 1 {
			words = append(words, strconv.Itoa(n))
		} else {
			words = append(words, fmt.Sprintf("%d(x%d)", n, run))
		}
	}
	return strings.Join(words, ",")
}
