//go:build ui

package dashboard

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"gangway/contrib/internal/harness"
	"gangway/proto"
)

// testScale grows the lab to 1,000 played nodes and 100,000 jobs. Sizes are
// held to bounds. Times are only logged, as they depend on the machine.
func testScale(t *testing.T, b *tab, l *lab) {
	const mostElements, mostBytes = 4000, 100 << 10
	b.open("about:blank")
	l.addNodes("rack%03d", 991, "h100:8")
	var group errgroup.Group
	for _, user := range []proto.UserName{"alice", "bob", "carol", "dave", "erin"} {
		var jobs []proto.Submission
		for i := range 20_000 {
			w := work{user, fmt.Sprintf("sweep-%s-%d", user, i), 1, 8 >> (i % 3), proto.Duration(60 + 30*(i%4))}
			jobs = append(jobs, w.submission())
		}
		api := l.as(user).WithPatience(proto.Duration(harness.Patience))
		group.Go(func() error {
			for batch := range slices.Chunk(jobs, proto.MaxBatch) {
				if _, err := api.SubmitBatch(t.Context(), proto.BatchSubmission{Jobs: batch}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(0, group.Wait())
	for _, n := range l.fleet.Nodes() {
		n.Read()
	}
	b.open(l.Run("gangway", "ui"))
	b.see(".figure", "of 1,000", "of 7,992")

	for _, page := range []struct{ name, address, selector, text string }{
		{"map", "cluster", ".pager", "1–60 of 1,000"},
		{"queue", "queue", ".pager", "1–50 of 100,0"},
		{"last", "queue?offset=99950", ".queue", "waiting"},
		{"search", "queue?search=sweep-bob-7777", ".pager, .heading", "1 job"},
		{"timeline", "timeline?offset=25", ".pager", "26–50 of 1,000"},
		{"usage", "usage?period=month", ".legend", "alice"},
		{"job", "jobs/99999", ".card", "Why it waits"},
	} {
		b.await("(performance.clearResourceTimings(), true)")
		began := time.Now()
		b.visit(page.address)
		took := time.Since(began)
		b.see(page.selector, page.text)
		type transfer struct{ Bytes, Millis float64 }
		most := value[transfer](b, `(all => ({bytes: Math.max(...all.map(r => r.transferSize)), millis: Math.max(...all.map(r => r.duration))}))
			(performance.getEntriesByType('resource').filter(r => !r.name.includes('/v1/events')))`)
		elements := b.count("*")
		if elements > mostElements || most.Bytes == 0 || most.Bytes > mostBytes {
			t.Errorf("%s has %d elements, and an answer of %.0f bytes", page.address, elements, most.Bytes)
		}
		t.Logf("%-26s drawn in %4d ms; %4d elements; slowest answer %4.0f ms, largest %5.0f bytes", page.address, took.Milliseconds(), elements, most.Millis, most.Bytes)
		b.shoot("large-" + page.name)
	}

	b.visit("cluster")
	b.click(".pager button", "Next")
	b.see(".pager", "61–120")
	b.click(".pager button", "Previous")
	b.see(".pager", "1–60")
	b.click("canvas", "")
	b.see("dialog", "Node rack")
}
