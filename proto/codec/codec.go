// Package codec is the CBOR encoding of the store and the wire, and the
// framing of messages on streams and in journals.
package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fxamacker/cbor/v2"
)

// MediaType is the content type of CBOR in the API.
const MediaType = "application/cbor"

// MaxMessage bounds one frame or request body.
const MaxMessage = 16 << 20

// Scripts, paths and variables are bytes to Unix, so strings need not be UTF-8.
var decoding = func() cbor.DecMode {
	mode, err := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: 1 << 20}.DecMode()
	if err != nil {
		panic(err)
	}
	return mode
}()

// Marshal encodes v. Our own types always encode, so a failure is a bug.
func Marshal(v any) []byte {
	data, err := cbor.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("encoding %T: %v", v, err))
	}
	return data
}

// Unmarshal decodes data into v. Unknown fields, a newer release's, are skipped.
func Unmarshal(data []byte, v any) error { return decoding.Unmarshal(data, v) }

// Write sends v as one frame, in one write: a four-byte length, then CBOR.
func Write(w io.Writer, v any) error {
	data := Marshal(v)
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(data)), uint32(len(data)))
	_, err := w.Write(append(frame, data...))
	return err
}

// Reader reads frames of one type.
type Reader[T any] struct {
	r     *bufio.Reader
	limit uint32
}

// NewReader buffers r, unless it is buffered already.
func NewReader[T any](r io.Reader) Reader[T] { return Reader[T]{bufio.NewReader(r), MaxMessage} }

// WithLimit returns a reader that takes frames of up to limit bytes.
func (r Reader[T]) WithLimit(limit uint32) Reader[T] { return Reader[T]{r.r, limit} }

// Next decodes the next frame, or returns io.EOF at a clean end.
func (r Reader[T]) Next() (v T, err error) {
	data, err := r.Frame(nil)
	if err != nil {
		return v, err
	}
	err = Unmarshal(data, &v)
	return v, within(len(data), err)
}

// Frame is Next without the decoding. It uses room, if that is large enough.
func (r Reader[T]) Frame(room []byte) ([]byte, error) {
	header := slices.Grow(room[:0], 4)[:4]
	if _, err := io.ReadFull(r.r, header); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header)
	if size > r.limit {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", size, r.limit)
	}
	data := slices.Grow(room[:0], int(size))[:size]
	_, err := io.ReadFull(r.r, data)
	return data, within(len(data), err)
}

// within words an error that came after a frame's header, where no end is clean.
func within(size int, err error) error {
	if err == nil {
		return nil
	} else if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("reading a message of %d bytes: %w", size, err)
}
