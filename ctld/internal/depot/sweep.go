package depot

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"gangway/proto"
	"gangway/proto/statedir"
)

// patience is how long a draft, or an upload that no job needs yet, is taken to
// be in the middle of its transfer.
const patience = time.Hour

// Run removes what has expired, now and then, until ctx ends. It leaves the
// folder for the collector to close, since transfers may still be finishing.
func (d *Depot) Run(ctx context.Context) {
	for {
		d.sweep(ctx, time.Now())
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(time.Hour, max(time.Second, (d.Limits().Retention/10).Std()))):
		}
	}
}

// sweep also counts what each user has, which is not known after a start.
func (d *Depot) sweep(ctx context.Context, now time.Time) {
	d.mu.Lock()
	maps.DeleteFunc(d.gangs, func(id proto.AttemptID, _ *gang) bool { return !d.Active(id) })
	d.mu.Unlock()
	folders, err := fs.ReadDir(d.root.FS(), ".")
	if err != nil {
		d.Log.Error("cannot read files_dir", "cause", err)
	}
	needed, expiry := sync.OnceValue(d.Needed), now.Add(-d.Limits().Retention.Std())
	for _, folder := range folders {
		name, err := url.PathUnescape(strings.TrimPrefix(folder.Name(), "~"))
		if user := proto.UserName(name); err == nil && folderOf(user) == folder.Name() { // or it is none of ours
			s := d.shelf(user)
			s.sweepUploads(ctx, now, expiry, needed)
			s.sweepParcels(ctx, now, expiry)
		}
	}
}

// makeRoom gives up the user's idle uploads, which are only a cache, if that
// many more bytes would not fit beside them.
func (s *shelf) makeRoom(bytes int64) {
	now, last := proto.Now(), s.squeezed.Load()
	if s.room(bytes) != nil && now.Sub(proto.Time(last)) > proto.Minute && s.squeezed.CompareAndSwap(last, int64(now)) {
		s.sweepUploads(context.Background(), now.Std(), now.Std().Add(-patience), sync.OnceValue(s.depot.Needed))
	}
}

// sweepUploads removes the manifests that were last used before expiry and that
// no job needs, and then the chunks that no manifest has.
func (s *shelf) sweepUploads(ctx context.Context, now, expiry time.Time, needed func() map[proto.UserName]map[proto.Hash]bool) {
	s.uploads.Lock()
	defer s.uploads.Unlock()
	inUse, sure := map[proto.Hash]bool{}, true
	err := s.each(ctx, path.Join(s.dir, uploadsFolder), func(name string, info fs.FileInfo) {
		switch upload := proto.Hash(info.Name()); {
		case !upload.Valid():
		case info.ModTime().Before(expiry) && !needed()[s.user][upload]:
			s.expire(name)
		default:
			m, err := s.manifest(upload)
			markChunks(inUse, m)
			sure = sure && (err == nil || errors.Is(err, errNoUpload))
		}
	})
	if err != nil || !sure {
		return
	}
	_ = s.each(ctx, path.Join(s.dir, chunksFolder), func(name string, info fs.FileInfo) { // the next sweep does the rest
		if !inUse[proto.Hash(info.Name())] && now.Sub(info.ModTime()) > patience {
			s.expire(name)
		}
	})
}

// sweepParcels removes old parcels and abandoned drafts, and counts what is left.
func (s *shelf) sweepParcels(ctx context.Context, now, expiry time.Time) {
	before, counted := s.used.Load(), int64(0)
	err := s.each(ctx, s.dir, func(name string, info fs.FileInfo) {
		counted += statedir.Footprint(info.Size())
		if ext := path.Ext(name); ext == ".tar" && info.ModTime().Before(expiry) || ext == draftSuffix && now.Sub(info.ModTime()) > patience {
			s.expire(name)
			_ = s.depot.root.Remove(path.Dir(name)) // if it was the last
		}
	})
	if err == nil {
		s.charge(counted - before)
	}
}

func (s *shelf) expire(name string) {
	if err := s.remove(name); err != nil {
		s.depot.Log.Warn("cannot remove an expired file", "cause", err)
	}
}

// each visits the files below dir.
func (s *shelf) each(ctx context.Context, dir string, visit func(name string, info fs.FileInfo)) error {
	return fs.WalkDir(s.depot.root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				visit(name, info)
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return ctx.Err()
	})
}
