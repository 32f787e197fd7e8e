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
	"example.com/mq/internal/consume"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/payload/codec"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// The time to connect and subscribe follows Duration, within these bounds.
const minSetupTime, maxSetupTime = 3 * time.Second, 30 * time.Second

// errDone is the cause of an end that is a success.
var errDone = errors.New("done")

// A collector fills the tree from one or more connections, from start until finish.
type collector struct {
	Options
	tree     *topictree.Tree
	logs     packetLogs
	failures *failureLog
	// autoDecoder is set in the explorer without --decode. It is kept out of the loop, so
	// that --where gets the same input as in any other command.
	autoDecoder *codec.Decoder
	// watcher, if set, sees each message of the counting connections, once the tree has.
	watcher atomic.Pointer[func(*client.Message)]

	// ctx ends when the collector has ended by itself, or with the context of start.
	ctx         context.Context
	end         context.CancelCauseFunc
	connections []*connection
	dialled     atomic.Int32 // counts those that reread too
	goroutines  sync.WaitGroup
}

// start returns once the broker has granted every subscription.
func (c *collector) start(parent context.Context) error {
	c.ctx, c.end = context.WithCancelCause(parent)
	if err := c.subscribeAll(); err != nil {
		c.end(err)
		c.disconnect()
		return err
	}
	if c.Duration > 0 {
		time.AfterFunc(c.Duration, func() { c.end(errDone) })
	}
	c.goroutines.Go(func() {
		var settling sync.WaitGroup
		for _, conn := range c.connections {
			settling.Go(func() { c.gatherRetained(conn) })
		}
		settling.Wait()
		if !c.live() {
			c.end(errDone)
		}
	})
	if c.guess() == dialect.LikeRabbitMQ {
		c.Stderr.Warn("this broker looks like RabbitMQ, which sends no retained messages to a filter with a wildcard; " +
			"to see one, give its topic in full")
	}
	return nil
}

func (c *collector) subscribeAll() error {
	limit := maxSetupTime
	if c.Duration > 0 {
		limit = min(max(c.Duration, minSetupTime), maxSetupTime)
	}
	ctx, cancel := context.WithTimeoutCause(c.ctx, limit, fmt.Errorf("%s did not answer within %v", c.Target.Config.Address, limit))
	defer cancel()
	filters := withoutCovered(c.Filters)
	for _, group := range disjointGroups(filters) {
		if err := c.subscribe(ctx, group, filters); err != nil {
			return err
		}
	}
	return nil
}

// subscribe starts a connection for one group out of all the filters. Only the setup depends on ctx.
func (c *collector) subscribe(ctx context.Context, group, all []match.Filter) error {
	conn, err := c.dial(ctx, group, c.live())
	if err != nil {
		return err
	}
	c.connections = append(c.connections, conn)
	var filters []consume.MessageFilter
	if len(group) < len(all) {
		filters = append(filters, skipOtherGroups(group, all))
	}
	add := func(m consume.Message, kept bool) (initial bool) {
		first := c.add(m, kept, conn.asPublished)
		return m.Retain && (first || !conn.asPublished)
	}
	c.goroutines.Go(func() { c.end(conn.receive(c.ctx, filters, add)) })
	_, err = conn.client.Subscribe(ctx, conn.subscriptions(c.SubscriptionID)...)
	return err
}

// dial gives the session, the will and the client id to the first connection alone.
// Only a live connection is made again, since after an outage nobody can say whether
// the retained messages have settled.
func (c *collector) dial(ctx context.Context, filters []match.Filter, live bool) (*connection, error) {
	own := *c.Target
	config := &own.Config
	config.NoReconnect = !live
	number := c.dialled.Add(1)
	if number > 1 {
		config.Will, config.WillDelay = nil, 0
		config.Persistent, config.SessionExpiry = false, 0
		own.Shutdown.SessionExpiry = 0
		if config.ClientID != "" {
			config.ClientID += fmt.Sprint("-", number)
		}
	}
	own.Wrap(newReadAhead)
	if c.NewLog != nil {
		log := c.NewLog()
		own.Wrap(log.Tap)
		c.logs.add(log)
	}
	connected, err := own.Dial(ctx)
	if err != nil {
		return nil, err
	}
	// The option needs MQTT 5, and another broker of a list may speak only MQTT 3.
	asPublished := live && connected.Version() == client.V5 && !own.FailsOver()
	return &connection{client: connected, shutdown: own.Shutdown, filters: filters, content: c.Content, asPublished: asPublished}, nil
}

// guess names the brokers that would keep retained messages from these filters,
// as far as the CONNACK of the one in use tells.
func (c *collector) guess() dialect.Guess {
	if !slices.ContainsFunc(c.Filters, match.Filter.HasWildcard) {
		return dialect.NeitherRabbitMQNorAWS
	}
	first := c.connections[0].client
	limits := first.Limits()
	return dialect.GuessFrom(wire.Version(first.Version()), limits.MaxQoS, limits.NoSharedSubscriptions)
}

// address returns that of the broker in use.
func (c *collector) address() string { return c.connections[0].client.Address() }

// finish stops counting and leaves the broker. It returns what cut the counting short, if anything did.
func (c *collector) finish() error {
	c.end(errDone)
	c.tree.Stop()
	for _, conn := range c.connections {
		conn.unreadAtEnd = conn.client.Buffered()
	}
	c.disconnect()
	if cause := context.Cause(c.ctx); !errors.Is(cause, errDone) {
		return cause
	}
	return nil
}

func (c *collector) disconnect() {
	for _, conn := range c.connections {
		c.goroutines.Go(conn.disconnect)
	}
	c.goroutines.Wait()
}
