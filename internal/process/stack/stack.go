// Package stack grows the main goroutine's stack once, before other packages are initialised.
//
// To grow a stack, the runtime looks up every function on it, in tables that are not yet in
// memory when a program starts. That costs a few page faults now, and dozens in the middle of a dial.
//
// The package must import nothing, which puts it among the first to be initialised.
package stack

// A frame makes the stack 32 KiB, which is enough for a command to start and connect.
type frame [24 << 10]byte

func init() { reserve(false) }

// reserve has a large frame, whose pages stay untouched unless fill is set.
//
//go:noinline
func reserve(fill bool) {
	if fill {
		use(&frame{})
	}
}

//go:noinline
func use(*frame) {}
