// Package tree is the work of mq tree: it subscribes, counts each message once,
// and knows when the retained messages have all come.
package tree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// Options says what to count, and for how long.
type Options struct {
	Target         *target.Target
	Filters        []match.Filter
	SubscriptionID int
	Tree           *topictree.Tree
	// Live keeps the census going after the retained messages have settled.
	Live bool
	// Duration, unless zero, ends a live census.
	Duration time.Duration
	// Tap, if set, may wrap each connection's own copy of Target.
	Tap  func(*target.Target)
	Warn func(format string, args ...any)
}

const (
	// The time to connect and subscribe follows Duration, within these bounds.
	leastSetup, mostSetup = 3 * time.Second, 30 * time.Second
	parting               = 2 * time.Second
)

// errDone is the cause of an end that is a success.
var errDone = errors.New("done")

// A Census is under way from [Start] until [Census.Finish].
type Census struct {
	Options
	ctx         context.Context
	end         context.CancelCauseFunc
	feeds       []*feed
	connections atomic.Int32
	working     sync.WaitGroup
}

// Start returns once the broker has granted every subscription.
func Start(parent context.Context, options Options) (*Census, error) {
	c := &Census{Options: options}
	c.ctx, c.end = context.WithCancelCause(parent)
	limit := mostSetup
	if c.Duration > 0 {
		limit = min(max(c.Duration, leastSetup), mostSetup)
	}
	setup, cancel := context.WithTimeoutCause(c.ctx, limit, fmt.Errorf("%s did not answer within %v", c.Target.Config.Address, limit))
	defer cancel()
	filters := withoutCovered(c.Filters)
	for _, group := range disjointGroups(filters) {
		if err := c.startFeed(setup, group, filters); err != nil {
			c.end(err)
			c.leave()
			return nil, err
		}
	}
	if c.Duration > 0 {
		time.AfterFunc(c.Duration, func() { c.end(errDone) })
	}
	c.working.Go(func() {
		var settling sync.WaitGroup
		for _, f := range c.feeds {
			settling.Go(func() { c.gatherRetained(f) })
		}
		if settling.Wait(); !c.Live {
			c.end(errDone)
		}
	})
	return c, nil
}

func (c *Census) startFeed(setup context.Context, group, all []match.Filter) error {
	// After an outage nobody can say whether the retained messages have settled.
	f, err := c.dial(setup, group, c.Live)
	if err != nil {
		return err
	}
	c.feeds = append(c.feeds, f)
	// Of the filters that match a topic, the first one counts it.
	var owners match.Index[int]
	for i, filter := range all {
		owners.Set(filter, i)
	}
	var matches []int
	c.working.Go(func() {
		c.end(f.receive(c.ctx, func(m *client.Message) (stored bool) {
			if len(group) < len(all) {
				if matches = owners.AppendMatches(matches[:0], m.Topic); len(matches) > 0 && !slices.Contains(group, all[slices.Min(matches)]) {
					return m.Retain && !f.asPublished
				}
			}
			return (c.Tree.Add(m) || !f.asPublished) && m.Retain
		}))
	})
	_, err = f.client.Subscribe(setup, f.subscriptions(c.SubscriptionID)...)
	return err
}

// dial gives the session, the will and the client id to the first connection alone.
func (c *Census) dial(ctx context.Context, filters []match.Filter, live bool) (*feed, error) {
	own := *c.Target
	config := &own.Config
	config.NoReconnect = !live
	if n := c.connections.Add(1); n > 1 {
		config.Will, config.WillDelay, config.Persistent, config.SessionExpiry = nil, 0, false, 0
		own.Shutdown.SessionExpiry = 0
		if config.ClientID != "" {
			config.ClientID += fmt.Sprint("-", n)
		}
	}
	own.Wrap(newReadAhead)
	if c.Tap != nil {
		c.Tap(&own)
	}
	connected, err := own.Dial(ctx)
	if err != nil {
		return nil, err
	}
	// Another broker of a list may speak only MQTT 3.
	asPublished := live && connected.Version() == client.V5 && !own.FailsOver()
	return &feed{client: connected, farewell: own.Shutdown, filters: filters, asPublished: asPublished}, nil
}

// Done closes when the census has ended by itself, or with its context.
func (c *Census) Done() <-chan struct{} { return c.ctx.Done() }

// Guess is what the CONNACK of the broker in use suggests.
func (c *Census) Guess() dialect.Guess {
	first := c.feeds[0].client
	limits := first.Limits()
	return dialect.GuessFrom(wire.Version(first.Version()), limits.MaxQoS, limits.NoSharedSubscriptions)
}

// Address returns that of the broker in use.
func (c *Census) Address() string { return c.feeds[0].client.Address() }

// Finish stops counting and leaves the broker. It returns what cut the census short, if anything did.
func (c *Census) Finish() error {
	c.end(errDone)
	c.Tree.Stop()
	c.leave()
	if cause := context.Cause(c.ctx); !errors.Is(cause, errDone) {
		return cause
	}
	return nil
}

func (c *Census) leave() {
	for _, f := range c.feeds {
		c.working.Go(f.leave)
	}
	c.working.Wait()
}
