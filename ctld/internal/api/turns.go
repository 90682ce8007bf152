package api

import (
	"net/http"
	"runtime"
	"time"
)

// turns keep long listings to half the processors, however many people ask for
// them, so that the rest are free at once to start jobs.
type turns chan struct{}

func newTurns() turns { return make(turns, max(1, runtime.GOMAXPROCS(0)/2)) }

const (
	// longPiece is more than the whole of a short answer.
	longPiece = 16 << 10
	// longestTurn keeps a search that finds little from holding up the others.
	longestTurn = 5 * time.Millisecond
)

// turnTaker makes its handler wait for a turn after each write, and gives that
// up for the next. So an answer's first piece never waits, and a client that is
// slow to read holds up nobody.
type turnTaker struct {
	http.ResponseWriter
	turns  turns
	expiry *time.Timer
}

func (t *turnTaker) Write(p []byte) (int, error) {
	t.release()
	n, err := t.ResponseWriter.Write(p)
	if err == nil && len(p) >= longPiece {
		t.turns <- struct{}{}
		t.expiry = time.AfterFunc(longestTurn, func() { <-t.turns })
	}
	return n, err
}

func (t *turnTaker) release() {
	if t.expiry != nil && t.expiry.Stop() {
		<-t.turns
	}
}
