package expr

import (
	"context"
	"fmt"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// A run may take baseTime and baseMemory, and more for each MiB of its input.
	baseTime, timePerMiB     = 2 * time.Second, time.Second
	baseMemory, memoryPerMiB = 256 << 20, 64 << 20

	// Time is counted in ticks, so that a machine that sleeps or a process that is stopped uses none.
	tick = 20 * time.Millisecond
	// A run is stuck if it goes on for so long after it was told to stop, or its heap grows by so many bytes.
	stuckTime, stuckMemory = 5 * time.Second, 1 << 30
)

// A guard stops one run at a time, when that has taken too much. Its timer stays set
// from one run to the next, since to set and stop it would add much to a run of microseconds.
type guard struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	onStuck func(error)

	mu         sync.Mutex
	running    bool
	timerIsSet bool
	inputMiB   int
	elapsed    time.Duration
	// heapAtStart is from the first tick, since reading it for every run would cost more than most runs.
	heapAtStart int64
	// These are from when it was told to stop.
	stoppedAt  time.Duration
	heapAtStop int64
}

func (e *Expr) startGuard(inputSize int) *guard {
	g, found := e.idleGuards.Get().(*guard)
	if !found {
		g = &guard{onStuck: e.reportStuck}
		g.ctx, g.cancel = context.WithCancelCause(context.Background())
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running, g.inputMiB, g.elapsed = true, inputSize>>20, 0
	if !g.timerIsSet {
		g.timerIsSet = true
		time.AfterFunc(tick, g.check)
	}
	return g
}

// excess returns the limit that the run has passed, or nil.
func (g *guard) excess() error {
	if g.ctx.Err() == nil { // this is much quicker than Cause
		return nil
	}
	return context.Cause(g.ctx)
}

func (e *Expr) stopGuard(g *guard) {
	g.mu.Lock()
	g.running = false
	g.mu.Unlock()
	if g.ctx.Err() == nil {
		e.idleGuards.Put(g)
	}
}

func (g *guard) check() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.running {
		g.timerIsSet = false
		return
	}
	live, withGarbage := heapSize()
	if g.elapsed == 0 {
		g.heapAtStart = live
	}
	g.elapsed += tick
	timeLimit := baseTime + time.Duration(g.inputMiB)*timePerMiB
	memoryLimit := baseMemory + int64(g.inputMiB)*memoryPerMiB
	switch {
	case g.excess() != nil:
		if g.elapsed-g.stoppedAt > stuckTime || withGarbage-g.heapAtStop > stuckMemory {
			g.onStuck(g.excess())
			return
		}
	case live-g.heapAtStart > memoryLimit:
		g.interrupt(fmt.Errorf("it took more than %d MiB of memory for one message, which is mq's limit", memoryLimit>>20))
	case g.elapsed > timeLimit:
		g.interrupt(fmt.Errorf("it ran for more than %v on one message, which is mq's limit", timeLimit))
	}
	time.AfterFunc(tick, g.check)
}

func (g *guard) interrupt(excess error) {
	g.stoppedAt = g.elapsed
	_, g.heapAtStop = heapSize()
	g.cancel(excess)
}

// heapSize returns what the last collection found in use, and all that is allocated now.
func heapSize() (live, withGarbage int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
}
