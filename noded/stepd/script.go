package stepd

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gangway/noded/internal/asuser"
	"gangway/noded/internal/control"
	"gangway/noded/internal/rawfile"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/jobenv"
)

// script is the one process that a batch job starts by itself.
type script struct {
	command
	// errors is the error file, if a write to it cannot block.
	errors *outputFile
	// pid is zero unless it is running.
	pid int
}

// open prepares this node's share of the attempt, outside the loop. Even with
// a failure it may return a script, whose output file can take the bad news.
func (j *job) open(p *preparation) (*script, *proto.LaunchFailure) {
	if !j.first() {
		return nil, nil
	}
	if failure := j.leasePort(p, proto.StepRef{Attempt: j.id, Step: proto.BatchStep}, j.Job.Current().Shares); failure != nil {
		return nil, failure
	}
	spec := j.Job.Spec
	if spec.Kind == proto.InteractiveJob {
		return nil, nil
	}
	s := &script{command: command{dir: spec.WorkDir, umask: umaskOf(spec.Umask)}}
	syscall.Umask(s.umask)
	if spec.Kind == proto.CommandJob {
		s.path, s.argv = filepath.Join(j.host.Programs, "gangway"), slices.Concat([]string{"grun"}, spec.StepFlags, []string{"--"}, spec.Args)
	} else if failure := j.writeScript(s); failure != nil {
		return nil, failure
	}
	return s, j.asOwner(func() *proto.LaunchFailure { return j.openScript(p, s) })
}

// saveScript makes a file that only the owner can read, whatever the umask is.
func saveScript(path, text string, owner account.Account) error {
	f, err := rawfile.Open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	if _, err = f.WriteString(text); err == nil {
		err = f.Chmod(0o500)
	}
	if err == nil && asuser.Credential(owner) != nil {
		err = f.Chown(owner.UID, owner.GID)
	}
	return cmp.Or(err, f.Close())
}

// writeScript runs the script through its interpreter by name, as the kernel
// would, so that a spool mounted noexec works too.
func (j *job) writeScript(s *script) *proto.LaunchFailure {
	path := j.dir.Script()
	if err := saveScript(path, j.Script, j.setup.Owner); err != nil {
		return control.NodeFault("write the script to", path, err)
	}
	line, _, _ := strings.Cut(strings.TrimPrefix(j.Script, "#!"), "\n")
	line = strings.TrimSpace(line)
	s.argv = []string{line}
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		s.argv = []string{line[:i], strings.TrimSpace(line[i:])}
	}
	s.path, s.argv = s.argv[0], slices.Concat(s.argv, []string{path}, j.Job.Spec.Args)
	return nil
}

// openScript has the owner's rights.
func (j *job) openScript(p *preparation, s *script) *proto.LaunchFailure {
	a := j.Job.Current()
	s.env = j.complete(j.Env, j.Job.Spec.LoginEnv, s.dir)
	// A missing working directory must not be created on the way to a file in it.
	badDir := checkDir(s.dir)
	files := fileSet{preparation: p, append: j.Job.Spec.Append || a.Number > 1, makeDirs: badDir == nil}
	failure := files.open(a.Paths, &s.stdio)
	s.errors = p.regular(s.stdio[2])
	if badDir != nil {
		return badDir
	} else if failure != nil {
		return failure
	}
	if j.Job.Spec.Kind == proto.CommandJob {
		s.env = jobenv.With(s.env, jobenv.LauncherVariable, "1")
		if err := checkProgram(s.path); err != nil {
			return control.NodeFault("run", s.path, err)
		}
		return nil
	}
	if err := access(j.dir.Script(), readable); err != nil {
		return control.NodeFault("read the script", j.dir.Script(), errors.New(err.Error()+"; every folder above it must let users through"))
	}
	if err := checkProgram(under(s.dir, s.path)); err != nil {
		return cannotRun("run the script's interpreter", s.path, err)
	}
	return nil
}

func (s *script) start(j *job) (failure *proto.LaunchFailure) {
	s.env = j.variables().ForScript(j.node(), s.env)
	s.pid, failure = s.command.start(&j.setup)
	return failure
}
