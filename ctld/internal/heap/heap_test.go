package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestThePaceFollowsTheHeap(t *testing.T) {
	await := func(want uint64) {
		t.Helper()
		pace := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); runtime.GC() {
			if metrics.Read(pace); pace[0].Value.Uint64() == want {
				return
			}
		}
		t.Fatalf("the heap may grow by %d%%, not %d%%", pace[0].Value.Uint64(), want)
	}
	t.Setenv("GOGC", "")
	Pace()
	large := make([]byte, 200<<20)
	await(20)
	runtime.KeepAlive(large)
	await(100)
}
