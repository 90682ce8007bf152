package depot

import (
	"errors"
	"io/fs"
	"path"
	"time"

	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/statedir"
	"gangway/proto/tree"
)

const chunksFolder, uploadsFolder = "chunks", "uploads"

// These two take only valid hashes.
func (s *shelf) chunkPath(h proto.Hash) string {
	return path.Join(s.dir, chunksFolder, string(h[:2]), string(h))
}
func (s *shelf) uploadPath(h proto.Hash) string { return path.Join(s.dir, uploadsFolder, string(h)) }

// Offer accepts a manifest if all its chunks are here, and otherwise lists those that are not.
func (d *Depot) Offer(user proto.UserName, m proto.Manifest) (r proto.UploadReceipt, err error) {
	if err := tree.CheckUpload(m, d.Limits()); err != nil {
		return r, err
	}
	s := d.shelf(user)
	s.uploads.RLock()
	defer s.uploads.RUnlock()
	if r.Missing, err = s.missing(m); err != nil || len(r.Missing) > 0 {
		return r, err
	}
	data := codec.Marshal(m)
	if len(data) > codec.MaxMessage {
		return r, proto.Errorf(proto.TooLarge, "the list of the upload's files takes more than %d MiB; upload fewer", codec.MaxMessage>>20)
	}
	r.Upload = proto.HashOf(data)
	if s.touch(r.Upload) == nil {
		return r, nil
	}
	if err := s.write(s.uploadPath(r.Upload), data); err != nil {
		return r, err
	}
	return r, d.syncFolder(s.uploadPath(r.Upload))
}

func (s *shelf) missing(m proto.Manifest) (missing []proto.Hash, err error) {
	const absent = -1
	lengths := map[proto.Hash]int64{}
	for _, f := range m.Files {
		for i, h := range f.Chunks {
			if _, seen := lengths[h]; !seen {
				if info, err := s.depot.root.Lstat(s.chunkPath(h)); err == nil {
					lengths[h] = info.Size()
				} else {
					lengths[h], missing = absent, append(missing, h)
				}
			}
			if lengths[h] == absent || lengths[h] == tree.ChunkLength(f, i) {
				continue
			}
			if _, err := s.read(s.chunkPath(h), h); err == nil {
				return nil, proto.Errorf(proto.Invalid, "chunk %d of %.200q has %d bytes, which does not fit the file's size", i, f.Path, lengths[h])
			}
			lengths[h], missing = absent, append(missing, h)
		}
	}
	return missing, nil
}

// touch starts an upload's retention afresh.
func (s *shelf) touch(upload proto.Hash) error {
	now := time.Now()
	return s.depot.root.Chtimes(s.uploadPath(upload), now, now)
}

// AddChunks stores content for a manifest that is about to be offered again.
func (d *Depot) AddChunks(user proto.UserName, chunks [][]byte) error {
	s := d.shelf(user)
	for _, data := range chunks {
		if len(data) == 0 || len(data) > proto.ChunkSize {
			return proto.Errorf(proto.Invalid, "a chunk has %d bytes; it must have from 1 to %d", len(data), proto.ChunkSize)
		}
		s.makeRoom(statedir.Footprint(int64(len(data))))
		if err := s.write(s.chunkPath(proto.HashOf(data)), data); err != nil {
			return err
		}
	}
	return nil
}

var errNoUpload = proto.Errorf(proto.NotFound,
	"the controller does not have it: it has expired, was damaged, or was sent to a controller that does not share files_dir with this one; submit the job again")

// Claim refuses a job whose upload its owner has not sent.
func (d *Depot) Claim(user proto.UserName, upload proto.Hash) error {
	if upload != "" && (!upload.Valid() || d.shelf(user).touch(upload) != nil) {
		return proto.Errorf(proto.NotFound, "%s has no upload %.64q on this controller; send it first", user, upload)
	}
	return nil
}

// Manifest returns an upload for a job that is starting.
func (d *Depot) Manifest(user proto.UserName, upload proto.Hash) (m proto.Manifest, err error) {
	s := d.shelf(user)
	if !upload.Valid() {
		return m, errNoUpload
	}
	_ = s.touch(upload) // reading it says what is wrong
	return s.manifest(upload)
}

func (s *shelf) manifest(upload proto.Hash) (m proto.Manifest, err error) {
	data, err := s.read(s.uploadPath(upload), upload)
	if err == nil {
		err = codec.Unmarshal(data, &m)
	}
	return m, err
}

// CheckChunks refuses any chunk that is not both part of an upload and here.
func (d *Depot) CheckChunks(user proto.UserName, upload proto.Hash, wanted []proto.Hash) error {
	m, err := d.Manifest(user, upload)
	if err != nil {
		return err
	}
	s, parts := d.shelf(user), map[proto.Hash]bool{}
	markChunks(parts, m)
	for _, h := range wanted {
		if !parts[h] {
			return proto.Errorf(proto.Forbidden, "the chunk %.64q is no part of the job's upload", h)
		}
		if _, err := d.root.Lstat(s.chunkPath(h)); err != nil {
			return errNoUpload
		}
	}
	return nil
}

func markChunks(set map[proto.Hash]bool, m proto.Manifest) {
	for _, f := range m.Files {
		for _, h := range f.Chunks {
			set[h] = true
		}
	}
}

// Chunk returns one that CheckChunks has let through.
func (d *Depot) Chunk(user proto.UserName, h proto.Hash) ([]byte, error) {
	s := d.shelf(user)
	return s.read(s.chunkPath(h), h)
}

// read removes a file that is not what its name says, so that it is sent again.
func (s *shelf) read(name string, h proto.Hash) ([]byte, error) {
	data, err := s.depot.root.ReadFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errNoUpload
	case err == nil && proto.HashOf(data) != h:
		s.depot.Log.Warn("removing a damaged part of an upload", "file", name, "failure", s.remove(name))
		return nil, errNoUpload
	}
	return data, err
}
