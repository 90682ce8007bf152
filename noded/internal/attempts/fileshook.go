package attempts

import (
	"context"
	"errors"
	"os"

	"gangway/noded/internal/control"
	"gangway/noded/internal/courier"
	"gangway/noded/internal/tempdir"
	"gangway/proto"
	"gangway/proto/link"
)

// files is the part of the record about the attempt's upload, logs and artifacts.
type files struct {
	Upload proto.Hash       `cbor:"1,keyasint,omitempty"`
	Limits proto.FileLimits `cbor:"2,keyasint"`
	Logs   []courier.Log    `cbor:"3,keyasint,omitempty"`
	// Append is true if the logs may begin with other jobs' output.
	Append bool `cbor:"4,keyasint,omitempty"`
}

// filesHook gives the attempt its own folder and its copy of its upload, and
// prepares for HandIn, until which those stay.
var filesHook = hook{
	plan: func(a *Attempt, assignment *link.Assignment) {
		spec, attempt := assignment.Job.Spec, assignment.Job.Current()
		f := &files{Upload: spec.Upload, Limits: assignment.Settings.Files, Append: spec.Append}
		a.record.Files = f
		if attempt.Shares[0].Node != a.table.Host.Name || !f.Limits.KeepLogs && f.Upload == "" {
			return
		}
		paths := attempt.Paths
		if paths.Stdout != "" && paths.Stdout != os.DevNull {
			f.Logs = append(f.Logs, courier.Log{Name: proto.StdoutLog, Path: paths.Stdout})
		}
		if paths.Stderr != paths.Stdout && paths.Stderr != os.DevNull {
			f.Logs = append(f.Logs, courier.Log{Name: proto.StderrLog, Path: paths.Stderr})
		}
	},
	setUp: func(ctx context.Context, a *Attempt, _ *control.Setup) *proto.LaunchFailure {
		if err := a.table.racks.own.Make(a.dir.Own(), a.record.Account); err != nil {
			return control.NodeFault("create", a.dir.Own(), err)
		}
		f := a.record.Files
		if f.Append { // or each task of an array would hand in all the others' lines
			for i, size := range courier.Sizes(a.record.Account, f.Logs) {
				f.Logs[i].Start = size
			}
		}
		if f.Upload == "" {
			return nil
		}
		err := tempdir.Make(a.dir.Upload(), a.record.Account)
		if err == nil {
			err = a.table.Courier.Unpack(ctx, a.record.ID, a.record.Account, f.Upload, a.dir.Upload())
		}
		if err == nil {
			return nil
		}
		failure := control.JobFault("get the job's upload", "", err)
		failure.NodeFault = proto.CodeOf(err) != proto.NotFound
		return failure
	},
}

func (a *Attempt) removeUpload() error {
	if f := a.record.Files; f == nil || f.Upload == "" {
		return nil
	}
	return tempdir.Remove(a.dir.Upload(), a.record.Account)
}

// HandIn keeps what the controller answers, so that it is asked only once.
func (h hostHooks) HandIn(a *Attempt, end *link.Status) {
	f := a.record.Files
	if f == nil { // its record was lost
		return
	}
	h.table.racks.own.Reclaim(a.dir.Own(), a.record.Account) // if the job has left nothing in it
	leavings := &courier.Leavings{Attempt: a.record.ID, Owner: a.record.Account, Dir: a.dir, Limits: f.Limits, Logs: f.Logs}
	if leavings.Any() {
		a.Foretell(*end)
		if end.Parcel = h.table.Courier.HandIn(context.Background(), leavings); end.Parcel.Loss != "" {
			h.table.log.Warn("not all of a job's files were kept", "job", a.record.ID, "cause", end.Parcel.Loss)
		}
		a.keep(*end, true)
	}
	if end.Parcel != nil || f.Upload != "" { // now, since the spool may linger
		_ = h.Forget(a) // which is tried again, and then complains
	}
}

func (hostHooks) Forget(a *Attempt) error {
	return errors.Join(tempdir.Remove(a.dir.Own(), a.record.Account), a.removeUpload())
}
