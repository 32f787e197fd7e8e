package child

import (
	"context"
	"fmt"
	"sync/atomic"
)

// A Hook is the command of --on-ready. Without a line it does nothing, and
// succeeds at once.
type Hook struct {
	line      string
	process   *Process
	succeeded chan struct{}
	stopped   atomic.Bool
}

// NewHook returns a hook that has not started.
func NewHook(line string) *Hook {
	return &Hook{line: line, succeeded: make(chan struct{})}
}

// Start runs the command, and calls fail if that does not succeed.
func (h *Hook) Start(env []string, fail func(error)) {
	if h.line == "" {
		close(h.succeeded)
		return
	}
	var err error
	h.process, err = Background(h.line, env)
	go func() {
		if err == nil {
			err = h.process.Wait()
		}
		if err == nil {
			close(h.succeeded)
			return
		}
		if !h.stopped.Load() {
			// The error is not wrapped, since the command's exit status must not become mq's.
			fail(fmt.Errorf("the --on-ready command failed: %s", err.Error()))
		}
	}()
}

// Succeeded returns a channel that closes when the command has ended well.
func (h *Hook) Succeeded() <-chan struct{} { return h.succeeded }

// Wait returns nil once the command has succeeded, and else the cause of ctx,
// which must be the context that Start's fail ends.
func (h *Hook) Wait(ctx context.Context) error {
	select {
	case <-h.succeeded:
	case <-ctx.Done():
	}
	select {
	case <-h.succeeded: // it wins when both have happened
		return nil
	default:
		return context.Cause(ctx)
	}
}

// Stop ends the command if it still runs, so that it does not outlive mq. Start's fail is not called for that.
func (h *Hook) Stop() {
	if h.process != nil {
		h.stopped.Store(true)
		h.process.Stop()
	}
}
