package rest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"gangway/proto/codec"
)

func TestAListReadsAsAnArray(t *testing.T) {
	for accept, decode := range map[string]func([]byte, any) error{"application/json": json.Unmarshal, codec.MediaType: codec.Unmarshal} {
		for _, items := range [][]string{{}, {"a"}, {"a", "b", "c"}} {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
			r.Header.Set("Accept", accept)
			err := ReplyList(w, r, slices.Values(items))
			var got []string
			if err == nil {
				err = decode(w.Body.Bytes(), &got)
			}
			if err != nil || got == nil || !slices.Equal(got, items) || w.Header().Get("Content-Type") != accept {
				t.Errorf("%s of %q: %q, %v", accept, items, w.Body, err)
			}
		}
	}
}
