package consume

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mq/internal/process/child"
)

// ErrTimedOut is in the chain of a command's error when -W has run out.
var ErrTimedOut = errors.New("timed out")

// TimedOut returns the cause with which a command ends its context when -W runs out.
func TimedOut(limit time.Duration) error {
	return fmt.Errorf("%w after %v (-W)", ErrTimedOut, limit)
}

// AwaitHook waits for the --on-ready command once the messages are done. If -W runs
// out meanwhile, the error says that only this command was left.
func AwaitHook(ctx context.Context, hook *child.Hook) error {
	err := hook.Wait(ctx)
	if errors.Is(err, ErrTimedOut) {
		return fmt.Errorf("the --on-ready command has not ended: %w", err)
	}
	return err
}
