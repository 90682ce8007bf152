package courier

import (
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gangway/proto"
	"gangway/proto/statedir"
)

// Cache holds the chunks of recent uploads, each user's apart, where only the
// daemon can read them. It may lose any chunk at any time, and trusts none.
type Cache struct {
	dir   string
	limit int64

	mu sync.Mutex
	// size is negative until it has been measured.
	size int64
	// loading has the uploads that some attempt is getting from the controller.
	loading map[proto.Hash]chan struct{}
}

// NewCache keeps up to limit in dir, which it makes when it first needs to.
func NewCache(dir string, limit proto.MiB) *Cache {
	return &Cache{dir: dir, limit: int64(limit.Bytes()), size: -1, loading: map[proto.Hash]chan struct{}{}}
}

func (c *Cache) path(user proto.UserName, h proto.Hash) string {
	return filepath.Join(c.dir, string(proto.HashOf([]byte(string(user)+"\x00"+string(h)))))
}

func (c *Cache) has(user proto.UserName, h proto.Hash) bool {
	_, err := os.Lstat(c.path(user, h))
	return err == nil
}

// get returns nil for a chunk that is not here, or is damaged.
func (c *Cache) get(user proto.UserName, h proto.Hash) []byte {
	path, now := c.path(user, h), time.Now()
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	if proto.HashOf(data) != h {
		_ = os.Remove(path)
		return nil
	}
	_ = os.Chtimes(path, now, now) // or it goes a little sooner
	return data
}

// put does not mind failing.
func (c *Cache) put(user proto.UserName, h proto.Hash, data []byte) {
	if !c.makeRoom(statedir.Footprint(int64(len(data)))) {
		return
	}
	draft := filepath.Join(c.dir, rand.Text())
	if os.WriteFile(draft, data, 0o600) != nil || os.Rename(draft, c.path(user, h)) != nil {
		_ = os.Remove(draft)
	}
}

// makeRoom removes the chunks that have waited longest: a quarter of the limit
// at a time, since it has to list them all.
func (c *Cache) makeRoom(size int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size < 0 || c.size+size > c.limit {
		_ = os.MkdirAll(c.dir, 0o700) // or every put fails
		entries, _ := os.ReadDir(c.dir)
		var files []fs.FileInfo
		c.size = 0
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				files, c.size = append(files, info), c.size+statedir.Footprint(info.Size())
			}
		}
		slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
		for _, info := range files {
			if c.size > c.limit/4*3 && os.Remove(filepath.Join(c.dir, info.Name())) == nil {
				c.size -= statedir.Footprint(info.Size())
			}
		}
	}
	if c.size+size > c.limit {
		return false
	}
	c.size += size
	return true
}

// claim waits until no other attempt is getting an upload, so that an array's
// tasks get it once.
func (c *Cache) claim(ctx context.Context, upload proto.Hash) (release func(), err error) {
	for {
		c.mu.Lock()
		other := c.loading[upload]
		if other == nil {
			done := make(chan struct{})
			c.loading[upload] = done
			c.mu.Unlock()
			return func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				delete(c.loading, upload)
				close(done)
			}, nil
		}
		c.mu.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
