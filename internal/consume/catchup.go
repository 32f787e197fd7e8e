package consume

import (
	"cmp"
	"context"
	"errors"
)

var errAnswered = errors.New("the ping was answered")

// CatchUp runs the loop until it has dealt with all that the broker had sent when it was called.
// Those messages are ahead of the answer to a ping. It reports whether Count or a [Stop] came first.
func (l *Loop) CatchUp(ctx context.Context) (done bool, err error) {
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
