package api

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"gangway/proto"
	"gangway/proto/rest"
)

// tally is a client that keeps nothing.
type tally struct {
	http.ResponseWriter
	bytes int
}

func (t *tally) Write(p []byte) (int, error) {
	t.bytes += len(p)
	return len(p), nil
}

// queueOf returns a function that lists a queue of so many thousand jobs, as gq does.
func queueOf(t testing.TB, thousands int) (list func() (bytes int)) {
	s := newSite(t)
	for range thousands {
		if w := s.request("alice", batchOf(proto.MaxBatch)); w.Code != http.StatusOK {
			t.Fatal(w.Body)
		}
	}
	r := httptest.NewRequest(http.MethodGet, "/v1/jobs", nil)
	r.Header.Set("Authorization", "Bearer "+s.tokens["bob"])
	r.Header.Set("Accept", rest.AcceptJobs())
	return func() int {
		w := &tally{ResponseWriter: httptest.NewRecorder()}
		s.Network().ServeHTTP(w, r)
		return w.bytes
	}
}

func TestAListingMakesLittleGarbage(t *testing.T) {
	list, size := queueOf(t, 1), 0
	if each := testing.AllocsPerRun(3, func() { size = list() }) / proto.MaxBatch; each > 3 || size < 20*proto.MaxBatch {
		t.Errorf("%.1f allocations for each job, and %d bytes in all", each, size)
	}
}

func BenchmarkListing(b *testing.B) {
	list := queueOf(b, 50)
	for b.Loop() {
		b.SetBytes(int64(list()))
	}
}

func TestLongListingsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		one := make(turns, 1)
		waits := func(taker *turnTaker, size int) time.Duration {
			began := time.Now()
			must(taker.Write(make([]byte, size)))
			return time.Since(began)
		}
		a, b := &turnTaker{ResponseWriter: &tally{}, turns: one}, &turnTaker{ResponseWriter: &tally{}, turns: one}
		if first, again, short := waits(a, longPiece), waits(a, longPiece), waits(b, 100); first+again+short != 0 {
			t.Errorf("a lone listing waited %v and %v, and a short one %v", first, again, short)
		}
		if waited := waits(b, longPiece); waited != longestTurn {
			t.Errorf("a second listing waited %v for one that had stalled", waited)
		}
		a.release()
		if b.release(); len(one) != 0 {
			t.Error("the turn was not given back")
		}
	})
}
