package ctld

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"gangway/ctld/config"
	"gangway/ctld/internal/disk"
	"gangway/ctld/internal/state"
	"gangway/ctld/internal/store"
	"gangway/proto"
	"gangway/proto/statedir"
)

const storeFolder = "store"

// openStore waits until the disk has room for Badger to start, and guards it until ctx ends.
func openStore(ctx context.Context, settings *config.Config, folder string, log *slog.Logger) (*store.Store, error) {
	dir := filepath.Join(settings.StateDir, folder)
	guard := disk.Watch(ctx, settings.StateDir, settings.MinFreeDisk, func() int64 { return store.Size(dir) }, log)
	if err := guard.Await(0); err != nil {
		return nil, fmt.Errorf("cannot open the store in %s: %w", dir, err)
	}
	s, err := store.Open(dir, log)
	if err == nil {
		s.Guard(guard)
	}
	return s, err
}

// unlessPaused waits for probe, but not while the disk is full: an engine that
// waits for room is not stuck, and a restart would not help it.
func unlessPaused(guard *disk.Guard, probe func()) {
	if guard.Paused() != nil {
		return
	}
	done := make(chan struct{})
	go func() { probe(); close(done) }()
	for look := time.Tick(100 * time.Millisecond); guard.Paused() == nil; {
		select {
		case <-done:
			return
		case <-look:
		}
	}
}

// restore makes a store of the backup that the settings name, in a state
// folder that has none. The store appears only once it is whole.
func restore(ctx context.Context, settings *config.Config, log *slog.Logger) error {
	from, err := os.Open(settings.Restore)
	if err != nil {
		return fmt.Errorf("cannot read the backup: %w", err)
	}
	defer from.Close()
	lock, err := statedir.Lock(settings.StateDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	final, draft := filepath.Join(settings.StateDir, storeFolder), filepath.Join(settings.StateDir, storeFolder+".new")
	if _, err := os.Lstat(final); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is a store in %s already; move it away, or choose another folder with --state-dir", final)
	}
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	defer os.RemoveAll(draft) // after a failure

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { from.Close() })
	s, err := openStore(ctx, settings, filepath.Base(draft), log)
	if err != nil {
		return err
	}
	summary, err := rewind(s, from, settings.NextJobID)
	if err := errors.Join(err, s.Close()); err != nil {
		return fmt.Errorf("cannot restore %s: %w", settings.Restore, err)
	}
	if err := statedir.Rename(draft, final); err != nil {
		return err
	}
	log.Info("restored; start gctld without --restore", "detail", summary)
	return nil
}

// rewind fills s from a backup, and allows for what has happened since.
func rewind(s *store.Store, from *os.File, nextID proto.JobID) (summary string, err error) {
	header, err := s.Replace(from)
	if err != nil {
		return "", err
	}
	saved, err := s.Load()
	if err != nil {
		return "", err
	}
	machine := state.Restore(proto.Now(), saved, s)
	result, err := machine.Apply(proto.Now(), state.Rewind{Taken: header.Taken, NextID: nextID})
	if err != nil {
		return "", err
	}
	summary = fmt.Sprintf("cluster %s as of %s; live jobs, which are held unless they still run: %d; the next job is %d",
		header.Cluster, header.Taken, machine.Len(), result.Receipt.Job)
	if _, err := machine.Apply(proto.Now(), state.Audit{Action: "restore", Detail: summary}); err != nil {
		return "", err
	}
	return summary, s.Commit(machine.Drain())
}
