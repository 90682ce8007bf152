package stepd

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"gangway/noded/internal/asuser"
	"gangway/noded/internal/cgroups"
	"gangway/noded/internal/control"
	"gangway/proto"
	"gangway/proto/jobenv"
)

// command is a process that is ready to start.
type command struct {
	path, dir string
	argv, env []string
	umask     int
	stdio     [3]*os.File
	// terminal makes standard input the controlling terminal.
	terminal bool
}

func umaskOf(given *int) int { return *cmp.Or(given, new(0o022)) }

// start runs the command as its owner, in the job's cgroup and a session of its
// own. The job's environment and directory take effect only after the rights are
// dropped.
func (c *command) start(setup *control.Setup) (pid int, failure *proto.LaunchFailure) {
	attr := &syscall.ProcAttr{
		Dir: c.dir, Env: c.env,
		Files: []uintptr{c.stdio[0].Fd(), c.stdio[1].Fd(), c.stdio[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: c.terminal, Credential: asuser.Credential(setup.Owner)},
	}
	syscall.Umask(c.umask)
	pid, err := setup.Cgroup.Start(c.path, c.argv, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #!, which shells accept
		pid, err = setup.Cgroup.Start("/bin/sh", append([]string{"sh", c.path}, c.argv[1:]...), attr)
	}
	switch {
	case err == nil:
		return pid, nil
	case errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM) || errors.Is(err, cgroups.ErrCannotJoin):
		return 0, control.NodeFault("start", c.path, err)
	case errors.Is(err, fs.ErrNotExist): // the file itself was there a moment ago
		return 0, cannotRun("find the interpreter or the loader of", c.path, err)
	}
	return 0, cannotRun("run", c.path, err)
}

// cannotRun gives the exit codes that a shell would.
func cannotRun(op, path string, err error) *proto.LaunchFailure {
	f := control.JobFault(op, path, err)
	if f.Code = 126; errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotOnPath) {
		f.Code = 127
	}
	return f
}

// asOwner calls f with the owner's rights.
func (j *job) asOwner(f func() *proto.LaunchFailure) (failure *proto.LaunchFailure) {
	if err := asuser.Do(j.setup.Owner, func() error { failure = f(); return nil }); err != nil {
		return control.NodeFault("drop root's rights", "", err)
	}
	return failure
}

const (
	readable   = unix.R_OK
	writable   = unix.W_OK
	executable = unix.X_OK
)

// access checks the effective rights, which under asOwner are the owner's.
func access(path string, mode uint32) error {
	return unix.Faccessat(unix.AT_FDCWD, path, mode, unix.AT_EACCESS)
}

func checkDir(path string) *proto.LaunchFailure {
	if _, err := os.Stat(path + "/."); err != nil { // the dot needs the right to enter
		return control.JobFault("enter the working directory", path, err)
	}
	return nil
}

func checkProgram(path string) error {
	if info, err := os.Stat(path); err != nil {
		return err
	} else if info.IsDir() {
		return syscall.EISDIR
	}
	return access(path, executable)
}

func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

var errNotOnPath = errors.New("there is no such command on the job's PATH")

// findProgram searches PATH and then, as Slurm does, the working directory.
func findProgram(name, dir string, env []string) (string, *proto.LaunchFailure) {
	if strings.Contains(name, "/") {
		if err := checkProgram(under(dir, name)); err != nil {
			return "", cannotRun("run", under(dir, name), err)
		}
		return under(dir, name), nil
	}
	for _, folder := range append(filepath.SplitList(jobenv.Lookup(env, "PATH")), ".") {
		if path := under(dir, filepath.Join(folder, name)); checkProgram(path) == nil {
			return path, nil
		}
	}
	return "", cannotRun("run", name, errNotOnPath)
}

// fileSet opens the files that a user named, each once however often named.
type fileSet struct {
	*preparation
	append, makeDirs bool
	written          map[string]*os.File
}

// open fills in those of stdio that have a path.
func (s *fileSet) open(paths proto.Paths, stdio *[3]*os.File) (failure *proto.LaunchFailure) {
	// Errors first, so that it can say why the others failed.
	if paths.Stderr != "" {
		stdio[2], failure = s.output(paths.Stderr)
	}
	if paths.Stdout != "" && failure == nil {
		stdio[1], failure = s.output(paths.Stdout)
	}
	if paths.Stdin != "" && failure == nil {
		stdio[0], failure = s.file("open the input file", paths.Stdin, os.O_RDONLY)
	}
	return failure
}

// output always appends, so that writers who share a file do not overwrite
// each other.
func (s *fileSet) output(path string) (f *os.File, failure *proto.LaunchFailure) {
	if f := s.written[path]; f != nil {
		return f, nil
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !s.append {
		flags |= os.O_TRUNC
	}
	const op = "open the output file"
	if f, failure = s.file(op, path, flags); failure != nil && s.makeDirs {
		dir, _ := filepath.Split(path)
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, control.JobFault("create the folder of the output file", path, err)
		}
		f, failure = s.file(op, path, flags)
	}
	if failure == nil {
		if s.written == nil {
			s.written = map[string]*os.File{}
		}
		s.written[path] = f
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			s.outputs = append(s.outputs, &outputFile{File: f, start: info.Size(), size: info.Size()})
		}
	}
	return f, failure
}

// regular returns nil unless f is one of the outputs that are regular files.
func (p *preparation) regular(f *os.File) *outputFile {
	for _, output := range p.outputs {
		if output.File == f {
			return output
		}
	}
	return nil
}

func (s *fileSet) file(op, path string, flags int) (*os.File, *proto.LaunchFailure) {
	f, err := os.OpenFile(path, flags|syscall.O_NOCTTY, 0o666)
	if err != nil {
		return nil, control.JobFault(op, path, err)
	}
	s.hold(f)
	return f, nil
}
