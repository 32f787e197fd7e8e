package heap

import (
	"os"
	"runtime/debug"
)

// Limit has the collector work as hard as it takes to stay under so many bytes.
// A GOMEMLIMIT in the environment wins.
func Limit(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}
