// Package heap paces the garbage collector for a program whose data can be large.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is the amount of garbage to aim at.
	headroom = 16 << 20
	// The garbage stays within these percentages of the live heap.
	leastGarbage, mostGarbage = 20, 400
)

// Pace aims at a fixed amount of garbage between collections. By default the heap
// doubles, so a small one is collected too often, and a limit on what a large one
// holds says little about the process. A GOGC in the environment wins.
func Pace() {
	if os.Getenv("GOGC") == "" {
		afterCollection()
	}
}

// afterCollection sets the pace from the live heap, and arranges to run again after the next collection.
func afterCollection() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	liveBytes := max(live[0].Value.Uint64(), 1)
	percent := min(max(100*headroom/liveBytes, leastGarbage), mostGarbage)
	debug.SetGCPercent(int(percent))
	runtime.AddCleanup(new(*byte), func(struct{}) { afterCollection() }, struct{}{})
}
