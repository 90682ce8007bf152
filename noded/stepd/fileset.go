package stepd

import (
	"os"
	"path/filepath"
	"syscall"

	"gangway/noded/internal/control"
	"gangway/proto"
)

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
