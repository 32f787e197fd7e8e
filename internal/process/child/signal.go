package child

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// An Interruption is the cause of a context that a signal ended.
type Interruption struct{ Signal syscall.Signal }

func (Interruption) Error() string { return "interrupted before the work was done" }

// Interruptible returns a context that SIGINT or SIGTERM ends. A second signal
// kills the process as usual.
func Interruptible() (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		select {
		case s := <-signals:
			cancel(Interruption{s.(syscall.Signal)})
			time.Sleep(repeatWindow)
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, cancel
}

// repeatWindow is how soon after a signal another counts as the same one. For example,
// timeout(1) signals both its command and the command's group.
const repeatWindow = 50 * time.Millisecond

// Drainable returns a context that the first SIGINT or SIGTERM ends, and one that
// the second ends. It calls between once a second one would count. A third kills
// the process as usual.
func Drainable(between func()) (drain, stop context.Context) {
	drain, first := context.WithCancelCause(context.Background())
	stop, second := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		sig := <-signals
		first(Interruption{sig.(syscall.Signal)})
		time.Sleep(repeatWindow)
		select {
		case <-signals:
		default:
		}
		between()
		sig = <-signals
		second(Interruption{sig.(syscall.Signal)})
		signal.Stop(signals)
	}()
	return drain, stop
}
