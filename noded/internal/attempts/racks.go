package attempts

import (
	"os"
	"path/filepath"

	"gangway/noded/internal/tempdir"
	"gangway/noded/spooldir"
	"gangway/proto/statedir"
)

// racks supply the three folders that every attempt has: the daemon's in the
// spool, the job's own inside that, and its temporary one.
type racks struct{ spool, own, temp tempdir.Rack }

func openRacks(spool spooldir.Dir) (*racks, error) {
	dir := spool.Spare()
	left, _ := os.ReadDir(dir) // by an earlier gnoded
	for _, entry := range left {
		spare := filepath.Join(dir, entry.Name())
		_ = tempdir.Remove(spare, ownerOf(spare)) // or it stays, unused
	}
	return &racks{
		spool: tempdir.Rack{Dir: dir, Mode: 0o711}, // users reach what is theirs inside, and list nothing
		own:   tempdir.Rack{Dir: dir, Mode: 0o700},
		temp:  tempdir.Rack{Dir: dir, Mode: 0o700},
	}, statedir.MakePassable(dir)
}
