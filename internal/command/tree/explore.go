package tree

import (
	"context"
	"errors"
	"sync"

	"example.com/mq/internal/command/tree/explorer"
	"example.com/mq/internal/payload/codec"
	"example.com/mq/internal/process/child"
)

func (c *collector) explore(ctx context.Context) error {
	if c.Content.Decoder == nil {
		c.autoDecoder = codec.NewAutoDecoder()
	}
	changes := &explorer.Changes{}
	notices := c.Stderr.HoldNotices()
	report := sync.OnceFunc(func() {
		notices.Release()
		c.failures.report()
		c.warnOfLimits()
		changes.Report(c.Stderr)
	})
	defer report()

	// An expression that is stuck keeps this function from returning, so the screen closes without it.
	ctx, abort := context.WithCancel(ctx)
	var screen sync.Mutex
	c.AtExit(func() {
		abort()
		screen.Lock() // for good, so that the screen cannot open after this
		report()
	})
	if err := c.start(ctx); err != nil {
		return err
	}
	filters := c.joinFilters(" ")
	if c.Content.Where != nil {
		filters += " --where"
	}
	screen.Lock()
	err := explorer.Run(c.ctx, explorer.Options{
		Tree: c.tree, Title: func() string { return c.address() + " " + filters }, In: c.Stdin, Out: c.Stdout,
		Notices: notices, Failures: c.failures, Broker: c, Changes: changes,
	})
	screen.Unlock()
	unseen := changes.Wait()
	cause := c.finish()
	if _, interrupted := errors.AsType[child.Interruption](cause); interrupted {
		cause = nil
	}
	return errors.Join(err, cause, unseen)
}
