// Package heap paces the garbage collector for a program whose data can be large.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	headroom = 16 << 20
	// As shares of the live heap, in percent.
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

func afterCollection() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/max(live[0].Value.Uint64(), 1), leastGarbage), mostGarbage)))
	runtime.AddCleanup(new(*byte), func(struct{}) { afterCollection() }, struct{}{})
}
