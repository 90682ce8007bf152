package attempts

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"gangway/noded/internal/control"
	"gangway/noded/internal/rawfile"
	"gangway/noded/internal/tempdir"
	"gangway/noded/spooldir"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/link"
	"gangway/proto/statedir"
)

// diskSpool is the real Spool.
type diskSpool struct {
	dir  spooldir.Dir
	rack *tempdir.Rack
}

// daemon owns the attempts' folders.
var daemon = account.Account{User: proto.User{UID: os.Getuid()}}

func (s diskSpool) List() (dirs []spooldir.Attempt, err error) {
	entries, err := os.ReadDir(s.dir.Attempts())
	for _, entry := range entries {
		dirs = append(dirs, spooldir.Attempt(filepath.Join(s.dir.Attempts(), entry.Name())))
	}
	return dirs, err
}

func (s diskSpool) AppendRecord(dir spooldir.Attempt, data []byte) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	f, err := rawfile.Open(dir.Record(), flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = s.makeFolder(dir); err == nil {
			f, err = rawfile.Open(dir.Record(), flags, 0o600)
		}
	}
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return cmp.Or(err, f.Close())
}

func (s diskSpool) makeFolder(dir spooldir.Attempt) error {
	if err := s.rack.Make(string(dir), daemon); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return statedir.MakePassable(string(dir)) // with the spool, which someone has removed
}

func (diskSpool) ReadRecord(dir spooldir.Attempt) []byte {
	data, _ := os.ReadFile(dir.Record()) // what cannot be read is no record
	return data
}

func (diskSpool) RemoveRecord(dir spooldir.Attempt) {
	_ = os.Remove(dir.Record()) // the folder's removal says so
}

func (diskSpool) ReadJournal(dir spooldir.Attempt) ([]link.Status, bool) {
	return control.ReadJournal(dir)
}

// Remove does not enter the job's own folder, which takes its owner's rights.
func (s diskSpool) Remove(dir spooldir.Attempt) error {
	_, _ = syscall.Unlink(dir.Journal()), syscall.Unlink(dir.Script()) // all that most attempts leave
	if s.rack.Reclaim(string(dir), daemon) {
		return nil
	}
	entries, _ := os.ReadDir(string(dir))
	for _, entry := range entries {
		_ = os.Remove(filepath.Join(string(dir), entry.Name())) // the folder's removal says so
	}
	if err := os.Remove(string(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
