package api

import (
	"net/http"
	"strings"
	"testing"
)

func TestProfiles(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const gzip = "\x1f\x8b"
	for path, want := range map[string]string{
		"heap": gzip, "goroutine": gzip,
		"block": "ask for cpu, heap or goroutine", "heap?seconds=3": "only the profile cpu", "cpu?seconds=0": "use 1 to 600", "cpu?seconds=x": "use 1 to 600",
	} {
		w := s.request("ops", "GET /v1/profiles/"+path)
		if !strings.Contains(w.Body.String(), want) || (w.Code == http.StatusOK) != (want == gzip) {
			t.Errorf("%s: %d %.200q", path, w.Code, w.Body)
		}
	}
}
