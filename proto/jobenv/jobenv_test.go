package jobenv

import (
	"slices"
	"strings"
	"testing"

	"gangway/gres"
	"gangway/proto"
)

// example is job 7, with three tasks and GPUs 1 and 2 on n1, and two tasks on n2.
func example() (Job, Node, Task) {
	shares := proto.Allocation{{Node: "n1", Tasks: 3, CPUs: 6, Devices: 0b110}, {Node: "n2", Tasks: 2, CPUs: 6}}
	job := &proto.Job{ID: 7, State: proto.Running, Spec: &proto.JobSpec{}, Attempts: []proto.Attempt{{Number: 1, Shares: shares}}}
	step := &proto.Step{Shares: shares, Master: proto.Endpoint{Addr: "10.0.0.1", Port: 20001}}
	return Job{job, proto.Settings{SlurmVariables: true}, proto.Endpoint{Addr: "10.0.0.1", Port: 20000}},
		Node{Name: "n1", Devices: []gres.Device{{UUID: "a"}, {UUID: "b"}, {UUID: "c"}}},
		Task{Step: step, Local: 2, Ranks: []int{0, 1, 2}}
}

// check wants each NAME=VALUE in env, and each bare NAME absent.
func check(t *testing.T, env []string, wanted string) {
	t.Helper()
	for want := range strings.FieldsSeq(wanted) {
		name, _, set := strings.Cut(want, "=")
		got := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !strings.HasPrefix(entry, name+"=") })
		if set && !slices.Equal(got, []string{want}) || !set && len(got) > 0 {
			t.Errorf("want %s, got %q", want, got)
		}
	}
}

func TestScriptsTasksAndShells(t *testing.T) {
	job, node, task := example()
	check(t, job.ForScript(node, nil), `MASTER_PORT=20000 NNODES=2 NODE_RANK=0 CUDA_VISIBLE_DEVICES=1,2 GANGWAY_GPU_UUIDS=b,c
		SLURM_TASKS_PER_NODE=3,2 SLURM_JOB_CPUS_PER_NODE=6(x2) RANK WORLD_SIZE SLURM_NTASKS GANGWAY_STEP_ID`)
	check(t, job.ForTask(node, task, nil), `MASTER_PORT=20001 RANK=2 WORLD_SIZE=5 LOCAL_RANK=2 LOCAL_WORLD_SIZE=3 SLURM_GTIDS=0,1,2 PET_NNODES`)
	check(t, job.ForShell([]string{"CUDA_VISIBLE_DEVICES=5"}), `GANGWAY_JOB_ID=7 CUDA_VISIBLE_DEVICES=5 NODE_RANK SLURM_PROCID`)

	node.Name, task.NodeIndex, task.Local, task.Ranks = "n2", 1, 0, []int{3, 4}
	check(t, job.ForTask(node, task, nil), `RANK=3 LOCAL_RANK=0 NODE_RANK=1 CUDA_VISIBLE_DEVICES= SLURM_GPUS_ON_NODE`)
}

func TestBindingSharesGPUsAmongMoreTasks(t *testing.T) {
	job, node, task := example()
	task.Spec.BindGPUs = true
	for local, want := range []string{"1", "1", "2"} {
		task.Local = local
		check(t, job.ForTask(node, task, nil), "CUDA_VISIBLE_DEVICES="+want)
	}
}

func TestNothingIsInheritedFromAnotherJob(t *testing.T) {
	job, node, task := example()
	var foreign []string
	for _, name := range (process{Job: job, node: &node, task: &task, shares: task.Shares}).variables().names {
		foreign = append(foreign, name+"=foreign")
	}
	for _, job.Settings.SlurmVariables = range []bool{true, false} {
		if got, want := job.ForScript(node, foreign), job.ForScript(node, nil); !slices.Equal(got, want) {
			t.Errorf("a script got %q", got)
		}
		if got, want := job.ForTask(node, task, foreign), job.ForTask(node, task, nil); !slices.Equal(got, want) {
			t.Errorf("a task got %q", got)
		}
	}
}

func TestAScriptMayChooseForItsSteps(t *testing.T) {
	job, node, task := example()
	script := job.ForScript(node, []string{"MINE=kept"})
	check(t, job.ForTask(node, task, script), "MINE=kept MASTER_PORT=20001")

	chosen := With(With(With(script, "MASTER_PORT", "1234"), "WORLD_SIZE", "16"), "RANK", "9")
	check(t, job.ForTask(node, task, chosen), "MASTER_PORT=1234 WORLD_SIZE=16 RANK=2")
	// What a task has is its own step's, and no choice.
	check(t, job.ForTask(node, task, With(chosen, StepVariable, "0")), "MASTER_PORT=20001 WORLD_SIZE=5")
}

func TestEachRuntimeGetsItsOwnNames(t *testing.T) {
	job, node, _ := example()
	stale := []string{"CUDA_VISIBLE_DEVICES=7", "ROCR_VISIBLE_DEVICES=7", "HIP_VISIBLE_DEVICES=7"}
	node.GPUNames = map[int]string{1: "0", 2: "MIG-c"}
	check(t, job.ForScript(node, stale), "CUDA_VISIBLE_DEVICES=0,MIG-c ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES SLURM_JOB_GPUS=1,2")

	node.Devices[2].Vendor, node.GPUNames[2] = gres.AMD, "3"
	check(t, job.ForScript(node, stale), "CUDA_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=3 HIP_VISIBLE_DEVICES=0")

	node.Devices[0].Vendor, node.Devices[1].Vendor = gres.AMD, gres.AMD
	check(t, job.ForScript(node, stale), "CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES=0,3 HIP_VISIBLE_DEVICES GANGWAY_GPU_UUIDS=b,c")

	job.Current().Shares[0].Devices = 0
	check(t, job.ForScript(node, stale), "CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES")
}

func TestStocks(t *testing.T) {
	job, node, task := example()
	node.Stocks = []gres.Stock{
		{Kind: gres.Shard, Count: 4, GPU: 0b001}, {Kind: gres.Shard, Count: 4, GPU: 0b100},
		{Kind: "smart-nic", Count: 1, File: "/dev/a"}, {Kind: "smart-nic", Count: 1, File: "/dev/b"}, {Kind: "licence", Count: 9},
	}
	task.Shares[0].Devices, task.Shares[0].Stocks = 0, gres.Counts{0, 3, 1, 1}
	check(t, job.ForTask(node, task, []string{"GANGWAY_GRES_LICENCE=2"}), `CUDA_VISIBLE_DEVICES=2 GANGWAY_GPU_UUIDS=c GPUS_PER_NODE=1
		SLURM_SHARDS_ON_NODE=3 SLURM_JOB_GPUS=2 SLURM_STEP_GPUS=2 GANGWAY_GRES_SHARD=3 GANGWAY_GRES_SHARD_FILES
		GANGWAY_GRES_SMART_NIC=2 GANGWAY_GRES_SMART_NIC_FILES=/dev/a,/dev/b GANGWAY_GRES_LICENCE`)
}

func TestOwnGPUs(t *testing.T) {
	_, node, task := example()
	for local, want := range []gres.Set{0b010, 0b100, 0b010} {
		if task.Local = local; task.OwnGPUs(node) != want {
			t.Errorf("local rank %d has %s, not %s", local, task.OwnGPUs(node), want)
		}
	}
	if task.Local, task.Ranks = 0, []int{0}; task.OwnGPUs(node) != 0b110 {
		t.Errorf("a launcher has only %s", task.OwnGPUs(node))
	}
}

func TestEachNodeNamesItsOwnInterface(t *testing.T) {
	job, node, task := example()
	node.Interface = "eth0"
	script := job.ForScript(node, nil)
	check(t, script, "NCCL_SOCKET_IFNAME==eth0 GLOO_SOCKET_IFNAME=eth0")
	chosen := job.ForScript(node, []string{"GLOO_SOCKET_IFNAME=eth0"})

	node.Interface = "ib0"
	check(t, job.ForTask(node, task, script), "NCCL_SOCKET_IFNAME==ib0 GLOO_SOCKET_IFNAME=ib0")
	check(t, job.ForTask(node, task, chosen), "NCCL_SOCKET_IFNAME==ib0 GLOO_SOCKET_IFNAME=eth0")
	check(t, job.ForTask(node, task, With(script, "NCCL_SOCKET_IFNAME", "^lo")), "NCCL_SOCKET_IFNAME=^lo GLOO_SOCKET_IFNAME=ib0")

	node.Interface = ""
	check(t, job.ForTask(node, task, script), "NCCL_SOCKET_IFNAME GLOO_SOCKET_IFNAME GANGWAY_DEFAULTS")
}

func TestOnlyAMeantTempDirIsKept(t *testing.T) {
	for env, want := range map[string]string{
		"":                "",
		"TMPDIR=/scratch": "/scratch",
		"TMPDIR=/scratch GANGWAY_TMPDIR=/t/other":      "/scratch",
		"TMPDIR=/t/others GANGWAY_TMPDIR=/t/other":     "/t/others",
		"TMPDIR=/t/own/part GANGWAY_TMPDIR=/t/own":     "/t/own/part",
		"TMPDIR=/t/other GANGWAY_TMPDIR=/t/other":      "",
		"TMPDIR=/t/other/part GANGWAY_TMPDIR=/t/other": "",
	} {
		if got := (Node{TempDir: "/t/own"}).ChosenTempDir(strings.Fields(env)); got != want {
			t.Errorf("%s: got %q, want %q", env, got, want)
		}
	}
}
