// Package jobenv works out the environment of a job's script and tasks.
//
// Every variable that Gangway may set is either set or removed, so none is
// ever inherited from the submitter, who may be inside another job.
package jobenv

import (
	"cmp"

	"gangway/gres"
	"gangway/proto"
	"gangway/proto/hostlist"
)

// The variables by which commands know that they are in a job.
const (
	JobVariable     = "GANGWAY_JOB_ID"
	AttemptVariable = "GANGWAY_ATTEMPT"
	StepVariable    = "GANGWAY_STEP_ID"
	// SpoolVariable names the attempt's folder on its node. It also marks the
	// job's processes, for when their supervisor has been killed.
	SpoolVariable = "GANGWAY_JOB_SPOOL"
	// LauncherVariable tells grun that it stands in for the script of a command
	// job. It goes no further.
	LauncherVariable = "GANGWAY_LAUNCHER"
	// CheckpointVariable names the CheckpointFile, on a job's nodes.
	CheckpointVariable = "GANGWAY_CHECKPOINT_FILE"
)

// The files, below the attempt's folder, by which a job and its supervisor speak.
const (
	// StoppingFile appears before the job's processes get TERM.
	StoppingFile = "stopping"
	// NoticeFile is there while the job has notice that it will be stopped.
	NoticeFile = "notice"
	// UploadFolder is the job's copy of its upload, if it has one.
	UploadFolder = "upload"
	// OwnFolder belongs to the job's owner, who creates the files in it. All but
	// those that begin with NoArtifact are the job's artifacts: a folder for
	// them alone would cost every job a mkdir and a rmdir.
	OwnFolder  = "own"
	NoArtifact = OwnFolder + "/.gangway-"
	// HeartbeatFile is touched to show progress, and CheckpointFile to say
	// that the work is saved.
	HeartbeatFile  = NoArtifact + "heartbeat"
	CheckpointFile = NoArtifact + "checkpointed"
	// BlameFile holds a spool.Blame.
	BlameFile = NoArtifact + "blame"
)

// Job is a running job and its site.
type Job struct {
	*proto.Job
	Settings proto.Settings
	// Master is where the script's ranks meet.
	Master proto.Endpoint
}

// Node is the node that a process starts on.
type Node struct {
	Name    proto.NodeName
	Devices []gres.Device
	Stocks  []gres.Stock
	// GPUNames has what the job's runtime calls each GPU, if not by its position.
	GPUNames map[int]string
	// Socket reaches the API, Spool is the attempt's folder, and TempDir the
	// job's own for temporary files.
	Socket, Spool, TempDir string
	// Interface is the network interface that the operator chose, if any.
	Interface string
}

// Task is one task of a step.
type Task struct {
	*proto.Step
	// NodeIndex is the node's place in the step, and Local the task's on the node.
	NodeIndex, Local int
	// Ranks are those of all the step's tasks on the node.
	Ranks []int
}

// process is what the variables describe: a task, a batch script (which is
// like a task on the first node), or a shell outside the allocation.
type process struct {
	Job
	node *Node
	task *Task
	// shares and master are the step's, or else the job's.
	shares proto.Allocation
	index  int
	master proto.Endpoint
}

// step returns an empty one unless the process is a task.
func (p process) step() *proto.Step {
	if p.task == nil {
		return &proto.Step{}
	}
	return p.task.Step
}

// ForShell returns the environment of galloc's command, which runs on no node.
func (j Job) ForShell(inherited []string) []string {
	return j.whole(nil).variables().over(inherited)
}

// ForScript returns the environment of a batch script.
func (j Job) ForScript(node Node, inherited []string) []string {
	v := j.whole(&node).variables()
	node.addInterface(v, inherited)
	return v.over(inherited)
}

func (j Job) whole(node *Node) process {
	return process{Job: j, node: node, shares: j.Current().Shares, master: j.Master}
}

// ForTask returns the environment of a task.
func (j Job) ForTask(node Node, task Task, inherited []string) []string {
	v := process{Job: j, node: &node, task: &task, shares: task.Shares, index: task.NodeIndex, master: task.Master}.variables()
	node.addInterface(v, inherited)
	if Lookup(inherited, JobVariable) == j.ID.String() && Lookup(inherited, StepVariable) == "" {
		// Scripts written for Slurm export these by hand, and mean it.
		given := newVariables()
		j.whole(nil).addRanks(given)
		for _, name := range choosable {
			if chosen := Lookup(inherited, name); chosen != "" && chosen != Lookup(given.entries, name) {
				v.entries = With(v.entries, name, chosen)
			}
		}
	}
	return v.over(inherited)
}

// choosable are the variables that are the same for all ranks, so that a
// script can set them for its steps.
var choosable = []string{
	"MASTER_ADDR", "MASTER_PORT", "NNODES", "GPUS_PER_NODE", "WORLD_SIZE",
	"PET_NNODES", "PET_NPROC_PER_NODE", "PET_MASTER_ADDR", "PET_MASTER_PORT",
}

func (p process) variables() *variables {
	v := newVariables()
	p.addRanks(v)
	if p.node != nil {
		p.addGPUs(v)
		p.addStocks(v)
	}
	p.addGangway(v)
	ours := len(v.entries)
	if p.addSlurm(v); !p.Settings.SlurmVariables {
		v.entries = v.entries[:ours]
	}
	return v
}

func (p process) addRanks(v *variables) {
	share, task := p.shares[p.index], cmp.Or(p.task, &Task{Ranks: []int{0}})
	v.set("MASTER_ADDR", p.master.Addr)
	v.number("MASTER_PORT", p.master.Port, true)
	v.number("NNODES", len(p.shares), true)
	v.number("NODE_RANK", p.index, p.node != nil)
	v.number("GPUS_PER_NODE", p.gpusOf(share).Len(), true)

	// In a script, these would make a lone Python process wait for peers.
	isTask, world := p.task != nil, p.shares.Totals().Tasks
	v.number("RANK", task.Ranks[task.Local], isTask)
	v.number("WORLD_SIZE", world, isTask)
	v.number("LOCAL_RANK", task.Local, isTask)
	v.number("LOCAL_WORLD_SIZE", share.Tasks, isTask)

	launcher := isTask && world == len(p.shares) // one task a node, such as torchrun
	v.number("PET_NNODES", len(p.shares), launcher)
	v.number("PET_NODE_RANK", p.index, launcher)
	v.number("PET_NPROC_PER_NODE", max(1, share.Devices.Len()), launcher)
	v.setIf("PET_MASTER_ADDR", p.master.Addr, launcher)
	v.number("PET_MASTER_PORT", p.master.Port, launcher)
}

func (p process) addGangway(v *variables) {
	a := p.Current()
	v.set(JobVariable, p.ID.String())
	v.number(AttemptVariable, a.Number, true)
	v.number("GANGWAY_RESTART_COUNT", p.Restarts(), true)
	v.set("GANGWAY_JOB_NAME", p.Spec.Name)
	v.set("GANGWAY_JOB_NODELIST", hostlist.Compress(a.Shares.Nodes()))
	v.set("GANGWAY_PARTITION", string(a.Partition))
	v.set("GANGWAY_SUBMIT_DIR", p.Spec.SubmitDir)
	v.setIf("GANGWAY_ARRAY_JOB_ID", p.Array.ID.String(), p.Array.ID != 0)
	v.setIf("GANGWAY_ARRAY_TASK_ID", p.Array.Tasks.String(), p.Array.ID != 0)
	v.setIf(StepVariable, p.step().Step.String(), p.task != nil)
	spool := cmp.Or(p.node, &Node{}).Spool + "/"
	v.setIf("GANGWAY_NOTICE_FILE", spool+NoticeFile, p.node != nil)
	v.setIf("GANGWAY_HEARTBEAT_FILE", spool+HeartbeatFile, p.node != nil)
	v.setIf(CheckpointVariable, spool+CheckpointFile, p.node != nil)
	v.setIf("GANGWAY_ARTIFACTS", spool+OwnFolder, p.node != nil)
	v.setIf("GANGWAY_UPLOAD_DIR", spool+UploadFolder, p.node != nil && p.Spec.Upload != "")
	if p.node != nil {
		v.set(tempVariable, p.node.TempDir)
		v.set("GANGWAY_NODE_NAME", string(p.node.Name))
		v.number("GANGWAY_CPUS_ON_NODE", p.shares[p.index].CPUs, true)
		v.set(SpoolVariable, p.node.Spool)
		v.set("GANGWAY_SOCKET", p.node.Socket)
		v.remove("GANGWAY_URL", "GANGWAY_TOKEN", "GANGWAY_CONTEXT") // or they would win over the socket
	}
}
