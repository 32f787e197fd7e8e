package target

import (
	"context"
	"errors"
	"time"

	"example.com/mq/pkg/client"
)

// The time that a command gives a broker as it disconnects, so that a dead one cannot hold up an exit.
const (
	// DisconnectTimeout applies when acknowledgements or messages depend on a clean close.
	DisconnectTimeout = 5 * time.Second
	// BriefDisconnectTimeout applies when nothing does, or the command has failed already.
	BriefDisconnectTimeout = 2 * time.Second
)

// ErrNoAnswer is in the chain of an error when a broker has used up such a time.
var ErrNoAnswer = errors.New("the broker did not answer")

// DisconnectOptions says how to leave a broker.
type DisconnectOptions struct {
	Shutdown client.ShutdownOptions
	Timeout  time.Duration
	// First, if set, runs before the DISCONNECT and within the same Timeout.
	First func(context.Context) error
}

// Disconnect ends c cleanly, or drops its connection when the time is up or ctx ends.
// The error of First is returned only if the close was clean.
func Disconnect(ctx context.Context, c *client.Client, options DisconnectOptions) error {
	ctx, cancel := context.WithTimeoutCause(ctx, options.Timeout, ErrNoAnswer)
	defer cancel()
	var firstErr error
	if options.First != nil {
		firstErr = options.First(ctx)
	}
	if err := c.ShutdownWith(ctx, options.Shutdown); err != nil {
		return err
	}
	return firstErr
}
