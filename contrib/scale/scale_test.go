package main

import (
	"strings"
	"sync"
	"testing"

	"gangway/contrib/internal/harness"
)

// At these sizes, and beside other tests, a ratio of times means nothing, so only
// the restart's goals must be met. But each scenario checks its own work.
func TestEachScenarioRunsAtATinySize(t *testing.T) {
	t.Parallel()
	o, _, err := parse(append(strings.Fields("-nodes 20 -jobs 50 -users 3 -pending 30 -history 40 -gang 4 -burst 20 -samples 1 -watch 20ms -soak 300ms -bin"), harness.Bin(t)))
	if err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup // more than t.Parallel would run, since several wait for a heartbeat
	for _, s := range scenarios {
		all.Go(func() {
			r := new(report)
			if err := s.run(t.Context(), o, r); err != nil || len(r.rows) < 3 || s.name == "restart" && r.missed() != nil {
				t.Errorf("%s: %v\n%s", s.name, err, r)
			}
		})
	}
	all.Wait()
}

func TestAMissedGoalShowsAndFails(t *testing.T) {
	var r report
	r.head("Measure", "Small", "Large", "Ratio")
	compare(&r, "good", count(1000), count(12_000), 12)
	if err := r.missed(); err != nil {
		t.Error(err)
	}
	compare(&r, "bad", size(1e6), size(13e6), 12)
	const want = `| Measure | Small | Large | Ratio | Goal |
| --- | --- | --- | --- | --- |
| good | 1,000 | 12,000 | 12.00 | at most 12: met |
| bad | 1,000 kB | 13 MB | 13.00 | at most 12: **missed** |
`
	if r.String() != want || r.missed() == nil {
		t.Errorf("missed: %v, in\n%s", r.missed(), &r)
	}
}

func TestOnlyARiseAfterTheWarmUpIsALeak(t *testing.T) {
	for _, c := range []struct {
		goroutines []count
		leaks      bool
	}{
		{[]count{10, 200, 400, 500, 490, 510, 505, 900, 500}, false},
		{[]count{500, 520, 540, 560, 580, 600, 620, 640, 660}, true},
	} {
		var r report
		var samples []vitals
		for _, n := range c.goroutines {
			samples = append(samples, vitals{goroutines: n})
		}
		r.head("", "", "", "")
		if judge(&r, "gctld", samples); (r.missed() != nil) != c.leaks {
			t.Errorf("%v:\n%s", c.goroutines, &r)
		}
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"restrat":           `no scenario "restrat"`,
		"restart -nodes 50": "put the flags first",
		"-nodes 0":          "use 20 or more",
		"-soak 0s":          "above zero",
	} {
		if _, _, err := parse(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", args, err)
		}
	}
}
