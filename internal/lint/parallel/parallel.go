// Package parallel spreads the work on many files over the processors.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// For calls do with each number below n, and returns when all calls have.
// It has one goroutine for each processor, so that a stack grows once for many small files.
// A panic in do is raised again in the caller, where the guard around a reader can catch it.
func For(n int, do func(int)) {
	if n == 1 {
		do(0)
		return
	}
	var next atomic.Int64
	var firstPanic atomic.Pointer[any]
	var group sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					firstPanic.CompareAndSwap(nil, &cause)
				}
			}()
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	group.Wait()
	if cause := firstPanic.Load(); cause != nil {
		panic(*cause)
	}
}

// Each is [For] over the items of a list.
func Each[T any](items []T, do func(T)) {
	For(len(items), func(i int) { do(items[i]) })
}
