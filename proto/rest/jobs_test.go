package rest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"gangway/proto"
	"gangway/proto/codec"
)

var listed = &proto.Listed{
	Job: proto.Job{
		ID: 7, Owner: proto.User{Name: "alice"}, Spec: &proto.JobSpec{Name: "caf\xe9", Args: []string{"a", ""}, Umask: new(0)}, Priority: -1,
		Array: proto.JobRef{ID: 3, Tasks: proto.SingleIndex(2)}, Attempts: []proto.Attempt{{Shares: proto.Allocation{{Node: "n1", GPUFraction: 0.5}}}},
	},
	Steps: []proto.Step{{State: proto.Running}},
}

func listing(t testing.TB, accept string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Accept", accept)
	if err := StreamJobs(w, r, func(yield func(*proto.Listed, error) bool) { yield(listed, nil) }); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestJobsArePackedOnlyForTheSameLayout(t *testing.T) {
	for accept, packed := range map[string]bool{AcceptJobs(): true, strings.Replace(AcceptJobs(), ",", "0,", 1): false, codec.MediaType: false} {
		w := listing(t, accept)
		if got := w.Header().Get("Content-Type"); (got != codec.MediaType) != packed {
			t.Errorf("for %s it sent %s", accept, got)
		}
		whole, got := w.Body.Bytes(), new(proto.Listed)
		next := ReadJobs(w.Header(), bytes.NewReader(whole))
		if err, end := next(got), next(new(proto.Listed)); err != nil || !errors.Is(end, io.EOF) || !reflect.DeepEqual(got, listed) {
			t.Errorf("for %s: %+v, %v and then %v", accept, got, err, end)
		}
		for cut := 1; cut < len(whole); cut++ {
			if err := ReadJobs(w.Header(), bytes.NewReader(whole[:cut]))(new(proto.Listed)); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("for %s, %d bytes of %d gave %v", accept, cut, len(whole), err)
			}
		}
	}
}

func FuzzPackedJobs(f *testing.F) {
	jobs, _ := packedJobs()
	f.Add(jobs.Pack(listed))
	f.Add("\x02\xff\xff\xff\xff\xff\x0f") // that many steps
	f.Fuzz(func(t *testing.T, packed string) {
		var first, second proto.Listed
		if jobs.UnpackForeign(packed, &first) != nil {
			return
		}
		if err := jobs.UnpackForeign(jobs.Pack(&first), &second); err != nil || second.ID != first.ID {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
