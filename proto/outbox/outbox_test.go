package outbox

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAMessageWaitsForCompanyOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, sent := New[int](), make(chan int, 9)
		go func() { _ = o.Deliver(t.Context(), func(n int) error { sent <- n; return nil }) }()
		expect := func(want ...int) {
			t.Helper()
			var got []int
			for synctest.Wait(); len(sent) > 0; {
				got = append(got, <-sent)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("sent %v, want %v", got, want)
			}
		}
		o.PutLater(time.Second, 1)
		expect()
		o.Put(2)
		expect(1, 2)
		o.PutLater(time.Second, 3)
		time.Sleep(time.Second / 2)
		o.PutLater(time.Second, 4)
		expect()
		time.Sleep(time.Second / 2)
		expect(3, 4)
	})
}
