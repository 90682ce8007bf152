package spooldir

import (
	"path/filepath"
	"slices"
	"strings"

	"gangway/proto"
	"gangway/proto/jobenv"
	"gangway/proto/link"
)

// Upload is the folder of the attempt's copy of its upload, which belongs to its owner.
func (a Attempt) Upload() string { return a.file(jobenv.UploadFolder) }

// Locate returns where a path in the attempt's upload is on this node, and any
// other path as it is. It may begin with proto.UploadDir, or with the folder on
// another of the attempt's nodes, whose spool may lie elsewhere.
func (a Attempt) Locate(path string) string {
	if rest, ok := proto.InUpload(path); ok {
		return a.Upload() + rest
	}
	if !strings.Contains(path, "/"+jobenv.UploadFolder) {
		return path
	}
	_, rest, ok := strings.Cut(path, "/spool/attempts/"+filepath.Base(string(a))+"/"+jobenv.UploadFolder)
	if ok && (rest == "" || rest[0] == '/') {
		return a.Upload() + rest
	}
	return path
}

func (a Attempt) locateEach(p proto.Paths) proto.Paths {
	return proto.Paths{Stdin: a.Locate(p.Stdin), Stdout: a.Locate(p.Stdout), Stderr: a.Locate(p.Stderr)}
}

// Localize returns an order with each of its paths located.
func (d Dir) Localize(o link.Order) link.Order {
	if o.Step != nil {
		a, step := d.Attempt(o.Ref.Attempt), *o.Step
		step.Program.WorkDir, step.Program.Paths = a.Locate(step.Program.WorkDir), a.locateEach(step.Program.Paths)
		o.Step = &step
	}
	if o.Job != nil && o.Job.Job.Spec.Upload != "" {
		o.Job = new(*o.Job)
		a, j := d.Attempt(o.Ref.Attempt), &o.Job.Job
		j.Spec, j.Attempts = new(*j.Spec), slices.Clone(j.Attempts)
		j.Spec.WorkDir, j.Spec.SubmitDir = a.Locate(j.Spec.WorkDir), a.Locate(j.Spec.SubmitDir)
		j.Current().Paths = a.locateEach(j.Current().Paths)
	}
	return o
}
