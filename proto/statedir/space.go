package statedir

import (
	"fmt"
	"syscall"

	"gangway/proto"
)

// Space is the room on a file system, in bytes.
type Space struct{ Free, Size int64 }

// Block is the least that a file is taken to fill.
const Block = 4096

// Footprint is how much of a disk a file of that size fills.
func Footprint(size int64) int64 { return (size + Block - 1) / Block * Block }

// SpaceOf measures the file system that holds dir. What is kept for root does
// not count as free, and nothing does once there is no room for another file.
// It sees no quota but a project's.
func SpaceOf(dir string) (Space, error) {
	const fewFiles = 16
	var fs syscall.Statfs_t
	if err := syscall.Statfs(dir, &fs); err != nil {
		return Space{}, fmt.Errorf("measuring the disk of %s: %w", dir, err)
	}
	block := uint64(fs.Bsize)
	s := Space{Free: int64(fs.Bavail * block), Size: int64(fs.Blocks * block)}
	switch {
	case fs.Blocks == 0: // it has no limit, or does not say
		s = Space{Free: 1 << 60, Size: 1 << 60}
	case fs.Files > 0 && fs.Ffree < fewFiles:
		s.Free = 0
	}
	return s, nil
}

// Minimum returns how much must stay free: what is set or, if that is zero,
// the usual amount but at most a tenth of the file system.
func (s Space) Minimum(set, usual proto.MiB) int64 {
	if set > 0 {
		return int64(set) << 20
	}
	return min(int64(usual)<<20, s.Size/10)
}
