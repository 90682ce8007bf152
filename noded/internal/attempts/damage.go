package attempts

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"gangway/noded/spooldir"
	"gangway/proto"
	"gangway/proto/account"
	"gangway/proto/codec"
	"gangway/proto/link"
)

// maxAside bounds the copies of unreadable files that a node keeps.
const maxAside = 100

// mendSpool copies aside each record and journal that cannot be read. It comes
// before any new supervisor starts.
//
// What is readable of a journal is used as it is. A lost record is replaced by
// an empty one, so that the end in the journal is still reported; if the job
// has not ended, nothing says which supervisor has it, so it is stopped.
func mendSpool(ctx context.Context, spool spooldir.Dir, log *slog.Logger) {
	dirs, _ := diskSpool{dir: spool}.List() // Restore says what is wrong
	var named []int
	lost := false
	for _, dir := range dirs {
		var id proto.AttemptID
		_, _ = fmt.Sscanf(filepath.Base(string(dir)), "%d-%d", &id.Job, &id.Number)
		journal, err := os.ReadFile(dir.Journal())
		if spool.Attempt(id) != dir || os.IsNotExist(err) { // nothing has run
			continue
		}
		if err := cmp.Or(err, damage[link.Status](journal)); err != nil {
			setAside(spool, dir.Journal(), journal, err, log)
		}
		data, err := os.ReadFile(dir.Record())
		if os.IsNotExist(err) { // it was being removed
			continue
		}
		r, ok := lastRecord(data)
		if ok = ok && r.ID == id && (!r.Final || r.End != nil); !ok {
			err = cmp.Or(err, damage[record](data), errors.New("it holds no record of its attempt"))
		}
		if err := cmp.Or(err, damage[record](data)); err != nil {
			setAside(spool, dir.Record(), data, err, log)
			if !ok {
				r, lost = record{ID: id, Account: ownerOf(dir.Own())}, true
			}
			// Afresh, since nothing that is added after damage could be read.
			if err := os.WriteFile(dir.Record(), r.frame(), 0o600); err != nil {
				log.Warn("cannot replace a job's record", "job", id, "cause", err)
			}
		}
		if !r.Final {
			named = append(named, r.SupervisorPID)
		}
	}
	if lost {
		stopOthers(ctx, spool, named)
	}
}

// damage returns why a file's frames cannot all be read. That the last is cut
// short is only the mark of a crash.
func damage[T any](file []byte) (err error) {
	for frames := codec.NewReader[T](bytes.NewReader(file)); err == nil; {
		_, err = frames.Next()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// ownerOf returns the rights with which to clear a folder: its owner's, or else nobody's.
func ownerOf(folder string) account.Account {
	const nobody = 65534
	stat := syscall.Stat_t{Uid: nobody, Gid: nobody}
	_ = syscall.Lstat(folder, &stat)
	return account.Account{User: proto.User{UID: int(stat.Uid), GID: int(stat.Gid)}}
}

// stopOthers has every supervisor but the named ones kill its job, and waits a while for that.
func stopOthers(ctx context.Context, spool spooldir.Dir, named []int) {
	others := func() []int {
		return slices.DeleteFunc(spool.SupervisorPIDs(ctx), func(pid int) bool { return pid <= 0 || slices.Contains(named, pid) })
	}
	for _, pid := range others() {
		_ = syscall.Kill(pid, syscall.SIGQUIT) // it may just have exited
	}
	for giveUp := time.Now().Add(10 * time.Second); len(others()) > 0 && time.Now().Before(giveUp); {
		time.Sleep(20 * time.Millisecond)
	}
}

func setAside(spool spooldir.Dir, path string, data []byte, cause error, log *slog.Logger) {
	to := filepath.Join(spool.SetAside(), filepath.Base(filepath.Dir(path))+"."+filepath.Base(path))
	err := fmt.Errorf("%d are set aside already", maxAside)
	if spool.CountAside() < maxAside {
		err = cmp.Or(os.MkdirAll(spool.SetAside(), 0o700), os.WriteFile(to, data, 0o600))
	}
	if err != nil {
		log.Error("skipping a job's file that cannot be read", "path", path, "cause", cause, "not_copied", err)
		return
	}
	log.Error("set aside a job's file that cannot be read", "path", path, "cause", cause, "file", to)
}
