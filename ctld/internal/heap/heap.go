// Package heap paces the garbage collector for a heap that may be of any size.
//
// By default the heap doubles between collections, which is too much for a long
// queue and too little for an empty one. A long queue has few pointers, so
// collecting it more often costs little.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Pace takes over for the rest of the process, unless GOGC is set.
func Pace() {
	if os.Getenv("GOGC") == "" {
		adjust(struct{}{})
	}
}

// adjust runs again after the next collection.
func adjust(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), adjust, struct{}{})
}

// percent lets a heap grow by a fifth, but by 32 MiB if that is more, and at most double.
func percent(live uint64) int {
	const leastGrowth = 32 << 20
	return int(max(20, 100*leastGrowth/max(live, leastGrowth)))
}
