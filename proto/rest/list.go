package rest

import (
	"bufio"
	"encoding/json"
	"iter"
	"net/http"

	"gangway/proto/codec"
)

// ReplyList is Reply for a long array, of which it holds one item at a time.
func ReplyList[T any](w http.ResponseWriter, r *http.Request, items iter.Seq[T]) error {
	mediaType, opening, separator, closing := "application/json", "[", ",", "]\n"
	inCBOR := wantsCBOR(r)
	if inCBOR {
		mediaType, opening, separator, closing = codec.MediaType, "\x9f", "", "\xff" // an array of unstated length
	}
	encode := func(item T) ([]byte, error) {
		if inCBOR {
			return codec.Marshal(item), nil
		}
		return json.Marshal(item)
	}
	w.Header().Set("Content-Type", mediaType)
	out, before := bufio.NewWriterSize(w, streamBuffer), ""
	_, _ = out.WriteString(opening) // the buffer keeps its first error
	for item := range items {
		data, err := encode(item)
		if _, _ = out.WriteString(before); err == nil {
			_, err = out.Write(data)
		}
		if before = separator; err != nil {
			panic(http.ErrAbortHandler)
		}
	}
	_, _ = out.WriteString(closing)
	_ = out.Flush()
	return nil
}
