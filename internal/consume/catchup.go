package consume

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// smallestWindow is the fewest unacknowledged messages at which a broker stops by default. It is RabbitMQ's.
const smallestWindow = 10

// ErrStillBehind is the error of a [Loop.CatchUp] that has used up its time.
var ErrStillBehind = errors.New("messages at QoS 1 or 2 keep coming, and the broker may be holding more back")

var errAnswered = errors.New("the ping was answered")

// CatchUp runs the loop until it has dealt with all that the broker had for it when it was called.
// It reports whether Count or a [Stop] came first. receiveMaximum is the client's own, or zero.
//
// What the broker has sent is ahead of the answer to a ping. But at QoS 1 and 2 it holds the rest back once its
// window is full, and may answer a ping before it refills that. So two rounds in a row must bring less than any window.
func (l *Loop) CatchUp(ctx context.Context, receiveMaximum int, limit time.Duration) (done bool, err error) {
	window := min(cmp.Or(receiveMaximum, smallestWindow), smallestWindow)
	began := time.Now()
	for calmRounds := 0; calmRounds < 2; {
		before := l.windowed
		done, err = l.runPastPing(ctx)
		switch {
		case done || err != nil:
			return done, err
		case l.windowed == 0: // no window is in use
			return false, nil
		case l.windowed-before < window:
			calmRounds++
		case time.Since(began) > limit:
			return false, ErrStillBehind
		default:
			calmRounds = 0
		}
	}
	return false, nil
}

// runPastPing runs the loop until it has dealt with all that came before the answer to a ping.
func (l *Loop) runPastPing(ctx context.Context) (done bool, err error) {
	pinging, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(cmp.Or(l.Client.Ping(pinging), errAnswered)) }()
	err = l.Run(pinging)
	if !errors.Is(err, errAnswered) {
		return err == nil, err
	}
	for left := l.Client.Buffered(); left > 0 && !done; left-- {
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		d, err := l.receive(ctx)
		if err != nil {
			return false, err
		}
		done = l.process(d)
		if err := l.finishBatch(); err != nil {
			return false, err
		}
	}
	return done, nil
}
