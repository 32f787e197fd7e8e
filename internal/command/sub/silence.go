package sub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/process/wait"
	"example.com/mq/pkg/client"
)

// This file waits for the silence of --idle and --expect-none.

// errQuiet ends a run with success, when the silence of --idle or --expect-none has lasted.
var errQuiet = errors.New("no message came")

// awaitQuiet returns errQuiet a while after the --on-ready command has succeeded, unless ctx ends first.
func (r *run) awaitQuiet(ctx context.Context, quiet time.Duration) error {
	select {
	case <-r.hook.Succeeded():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return cmp.Or(wait.For(ctx, quiet), errQuiet)
}

// catchUpTime is how long --expect-none goes on with a backlog, once its time is up.
const catchUpTime = 10 * time.Second

// silenceHasTraffic reports whether messages may come during the silence, and be left out.
func (r *run) silenceHasTraffic() bool {
	if r.ExpectNone {
		return r.Content.CanSkip() || r.SkipRetained || len(r.Skip) > 0
	}
	return r.Idle > 0 && (r.Content.CanSkip() || r.DryRun)
}

// printUntilQuiet is the loop's Run for a silence that only a kept message ends. When the time is up,
// it first judges what is on its way, since mq may be behind and one of those may be kept.
func (r *run) printUntilQuiet(ctx context.Context, quiet time.Duration) error {
	loop := &r.printer.Loop
	var began time.Time
	onKept(loop, func() { began = time.Now() })

	err := r.runUntilReady(ctx)
	began = time.Now()
	for errors.Is(err, errQuiet) {
		if time.Since(began) < quiet {
			timed, cancel := context.WithDeadlineCause(ctx, began.Add(quiet), errQuiet)
			err = loop.Run(timed)
			cancel()
			continue
		}
		before := began
		err = r.catchUp(ctx)
		if began.Equal(before) {
			break
		}
	}
	return err
}

// onKept calls f after each batch with a kept message, so that a blocked output is no part of a silence.
func onKept(loop *consume.Loop, f func()) {
	handle, afterBatch := loop.Handle, loop.AfterBatch
	kept := false
	loop.Handle = func(m consume.Message) consume.Ack {
		kept = true
		return handle(m)
	}
	loop.AfterBatch = func() {
		if afterBatch != nil {
			afterBatch()
		}
		if kept {
			kept = false
			f()
		}
	}
}

// runUntilReady returns errQuiet once the --on-ready command has succeeded, and else the loop's result.
func (r *run) runUntilReady(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(r.awaitQuiet(ctx, 0)) }()
	return r.printer.Loop.Run(ctx)
}

// catchUp returns errQuiet once the loop has caught up, and else the loop's result.
func (r *run) catchUp(ctx context.Context) error {
	loop := &r.printer.Loop
	limit := max(r.Target.Config.ReplyTimeout, client.DefaultReplyTimeout)
	loop.WhileIdle = func(ctx context.Context) error {
		if err := wait.For(ctx, limit); err != nil {
			return err
		}
		return fmt.Errorf("%w to a ping within %v, so the silence proves nothing", target.ErrNoAnswer, limit)
	}
	defer func() { loop.WhileIdle = nil }()
	done, err := loop.CatchUp(ctx, int(r.Target.Config.ReceiveMaximum), min(cmp.Or(r.Idle, catchUpTime), catchUpTime))
	isBehind := errors.Is(err, consume.ErrStillBehind)
	switch {
	case isBehind && r.ExpectNone:
		return fmt.Errorf("--expect-none cannot see the end of its time: %w; use -q 0, or a narrower filter", err)
	case isBehind:
		r.Stderr.Warn("--idle has run out, but %v", err)
	case done || err != nil:
		return err
	}
	return errQuiet
}
