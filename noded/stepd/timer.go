package stepd

import (
	"time"

	"gangway/proto"
)

// timer calls a function in the loop. Cancelling it, in the loop, is final.
type timer struct{ pending *time.Timer }

func (t *timer) set(s *supervisor, after proto.Duration, f func()) {
	if t.cancel(); after == proto.Unlimited {
		return
	}
	var this *time.Timer
	this = time.AfterFunc(after.Std(), func() {
		s.post(func() {
			if t.pending == this {
				t.pending = nil
				f()
			}
		})
	})
	t.pending = this
}

func (t *timer) cancel() {
	if t.pending != nil {
		t.pending.Stop()
		t.pending = nil
	}
}

// filePatience is how long the loop waits for one of the job's files.
const filePatience = 5 * proto.Second

// withoutHanging calls f, which touches the job's files. A file system that
// hangs must not keep the loop from stopping the job, so f may be left behind.
func withoutHanging(f func()) {
	within(filePatience, func() bool { f(); return true })
}

// within returns what f does, or nothing if that takes too long.
func within[T any](limit proto.Duration, f func() T) (result T) {
	done := make(chan T, 1)
	go func() { done <- f() }()
	select {
	case result = <-done:
	case <-time.After(limit.Std()):
	}
	return result
}
