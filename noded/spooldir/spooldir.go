// Package spooldir is the layout of a node's spool, which gnoded and its
// supervisors share:
//
//	supervisors/NAME   each supervisor's socket
//	spare/             empty folders, for the next attempts
//	set-aside/         copies of records and journals that could not be read
//	attempts/JOB-N/    one attempt on this node
//	    record         what gnoded needs to take it up again
//	    journal        every status of it and its steps, from its supervisor
//	    script         the batch script, which only its owner can read
//	    stopping       there once its processes are being stopped
//	    notice         there while it has notice of being stopped
//	    own/           the files that the job itself writes, its artifacts too; trust none
//	    upload/        the job's copy of its upload; trust none
//	    STEP.out       the frames of one step's tasks
package spooldir

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"gangway/proto"
	"gangway/proto/jobenv"
	"gangway/proto/unixsock"
)

// Dir is a node's spool.
type Dir string

// In returns the spool in a node's state folder.
func In(stateDir string) Dir { return Dir(filepath.Join(stateDir, "spool")) }

// Supervisors is the folder of the supervisors' sockets.
func (d Dir) Supervisors() string { return filepath.Join(string(d), "supervisors") }

// Attempts is the folder of the attempts' folders.
func (d Dir) Attempts() string { return filepath.Join(string(d), "attempts") }

// Spare is the folder of the folders that wait to be used again.
func (d Dir) Spare() string { return filepath.Join(string(d), "spare") }

// SetAside is the folder of the files that could not be read.
func (d Dir) SetAside() string { return filepath.Join(string(d), "set-aside") }

// CountAside counts those files.
func (d Dir) CountAside() int {
	entries, _ := os.ReadDir(d.SetAside()) // mostly there is no such folder
	return len(entries)
}

// Attempt is the folder of one attempt.
func (d Dir) Attempt(id proto.AttemptID) Attempt {
	return Attempt(filepath.Join(d.Attempts(), id.String()))
}

// SupervisorPIDs returns the supervisors that are alive, as the kernel
// reports them, and removes the sockets of the others.
func (d Dir) SupervisorPIDs(ctx context.Context) (pids []int) {
	entries, _ := os.ReadDir(d.Supervisors()) // no folder, no supervisors
	for _, entry := range entries {
		path := filepath.Join(d.Supervisors(), entry.Name())
		conn, err := unixsock.Dial(ctx, path)
		// One with an extension is being made, and does not listen yet.
		if errors.Is(err, syscall.ECONNREFUSED) && filepath.Ext(path) == "" {
			_ = os.Remove(path)
		}
		if err != nil {
			continue
		}
		if peer, err := unixsock.PeerOf(conn); err == nil {
			pids = append(pids, peer.PID)
		}
		conn.Close()
	}
	return pids
}

// Attempt is the folder of one attempt.
type Attempt string

func (a Attempt) file(name string) string { return string(a) + "/" + name }

// Record is the path of gnoded's record.
func (a Attempt) Record() string { return a.file("record") }

// Journal is the path of the supervisor's journal.
func (a Attempt) Journal() string { return a.file("journal") }

// Script is the path of the batch script.
func (a Attempt) Script() string { return a.file("script") }

// Stopping is the path of the file that tells the job that it is being stopped.
func (a Attempt) Stopping() string { return a.file(jobenv.StoppingFile) }

// Notice is the path of the file that warns the job that it will be stopped.
func (a Attempt) Notice() string { return a.file(jobenv.NoticeFile) }

// Own is the folder that belongs to the job's owner.
func (a Attempt) Own() string { return a.file(jobenv.OwnFolder) }

// Heartbeat is the path of the file that the job touches to show progress.
func (a Attempt) Heartbeat() string { return a.file(jobenv.HeartbeatFile) }

// Checkpoint is the path of the file that the job touches when its work is saved.
func (a Attempt) Checkpoint() string { return a.file(jobenv.CheckpointFile) }

// Blame is the path of grun's account of a failed step.
func (a Attempt) Blame() string { return a.file(jobenv.BlameFile) }

// Output is the path of a step's spooled output.
func (a Attempt) Output(step proto.StepID) string { return a.file(step.String() + ".out") }
