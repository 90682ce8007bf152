package rest

import (
	"bufio"
	"encoding/binary"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync"

	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/pack"
)

// Between programs of one release, a listing's frames hold packed records,
// which take a third of CBOR's time at either end. That form is no part of the
// API: its media type names the release and the layout, and for any other, as
// in the middle of an upgrade, the listing is in CBOR.
var packedJobs = sync.OnceValues(func() (pack.Codec[proto.Listed], string) {
	jobs := pack.For[proto.Listed]()
	return jobs, packedType + proto.Version + "." + jobs.Layout()
})

const packedType = "application/x.gangway.packed."

// AcceptJobs is the Accept header for a listing that ReadJobs will read.
func AcceptJobs() string {
	_, mediaType := packedJobs()
	return mediaType + ", " + codec.MediaType
}

// StreamJobs is Stream for a listing of jobs.
func StreamJobs(w http.ResponseWriter, r *http.Request, items iter.Seq2[*proto.Listed, error]) error {
	jobs, mediaType := packedJobs()
	if !strings.HasPrefix(r.Header.Get("Accept"), mediaType+",") {
		return Stream(w, r, items)
	}
	var frame []byte
	return stream(w, mediaType, items, func(out *bufio.Writer, j *proto.Listed) error {
		frame = jobs.Append(append(frame[:0], 0, 0, 0, 0), j)
		binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
		_, err := out.Write(frame)
		return err
	})
}

// maxListed allows for a job with very many steps.
const maxListed = 1 << 30

// ReadJobs returns a function that reads the next job of a listing, or gives
// io.EOF. The record that it is given must be zero, but may have a zero Spec.
func ReadJobs(header http.Header, body io.Reader) (next func(into *proto.Listed) error) {
	frames := codec.NewReader[proto.Listed](bufio.NewReaderSize(body, streamBuffer)).WithLimit(maxListed)
	jobs, mediaType := packedJobs()
	packed := header.Get("Content-Type") == mediaType
	var frame []byte
	return func(into *proto.Listed) (err error) {
		switch frame, err = frames.Frame(frame); {
		case err != nil:
			return err
		case packed:
			return jobs.UnpackForeign(string(frame), into)
		case len(frame) == 0: // or the decoder's io.EOF would pass for the end
			return io.ErrUnexpectedEOF
		}
		return codec.Unmarshal(frame, into)
	}
}
