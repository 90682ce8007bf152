package stepd

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"gangway/noded/internal/asuser"
	"gangway/noded/internal/control"
	"gangway/proto"
	"gangway/proto/jobenv"
)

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
