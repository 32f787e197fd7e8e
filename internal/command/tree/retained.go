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
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

const (
	// A broker may drop some of so many retained messages: mosquitto does when the
	// socket is full and 1000 more are waiting.
	manyMessages, manyBytes = 1000, 1 << 20
	maxRereads              = 3
	// Initial messages have settled after this much silence. The longer time is for a
	// broker that sends many of them in batches, one each second.
	shortQuiet, longQuiet = 300 * time.Millisecond, 1200 * time.Millisecond
)

func (conn *connection) hasMany() bool {
	return conn.initial.Load() >= manyMessages || conn.initialBytes.Load() >= manyBytes
}

func (conn *connection) quietTime() time.Duration {
	if conn.hasMany() {
		return longQuiet
	}
	return shortQuiet
}

// gatherRetained returns when the retained messages have all come, or it has said that they may not have.
func (c *collector) gatherRetained(conn *connection) {
	err := conn.settle(c.ctx, conn.quietTime)
	if err == nil && conn.hasMany() {
		err = c.confirm(conn)
	}
	if err == nil {
		return
	}
	switch {
	case c.ctx.Err() == nil:
		c.Stderr.Warn("retained messages may be missing: %v", err)
	case c.Duration > 0 && conn.hasMany() && errors.Is(context.Cause(c.ctx), errDone):
		c.Stderr.Warn("retained messages may be missing: -W ran out before they had settled; give it longer, or leave it out")
	}
}

var errDropping = errors.New("the broker dropped some each time that they were read; " +
	"narrow the filter, or raise its queue limit (max_queued_messages in mosquitto)")

// confirm reads the retained messages again until two readings agree, since a
// broker does not tell a client what it drops.
func (c *collector) confirm(conn *connection) error {
	expected := conn.initial.Load()
	for range maxRereads {
		count, whole, err := c.reread(conn, expected)
		if err != nil || whole && count >= expected {
			return err
		}
		expected = count
	}
	return errDropping
}

// reread fills the tree's gaps. The reading is whole if it found none, and was not cut off.
// It goes in parts, so that each part's filters fit in one SUBSCRIBE with the marker.
// A marker in a later SUBSCRIBE could arrive although the tail of the earlier one was dropped.
func (c *collector) reread(first *connection, expected int64) (count int64, whole bool, err error) {
	whole = true
	for filters := range slices.Chunk(first.filters, wire.FiltersAtOnce-1) {
		partCount, partWhole, err := c.rereadPart(filters, *first.firstInitial.Load(), expected-count)
		if err != nil {
			return 0, false, err
		}
		count += partCount
		whole = whole && partWhole
	}
	return count, whole, nil
}

// rereadPart reads the initial messages of some filters on a new connection. The marker is
// a topic that is known to be retained, and that a last subscription asks for again. That
// copy is at the very end of the broker's queue, and is lost if the tail is.
func (c *collector) rereadPart(filters []match.Filter, marker string, expected int64) (count int64, whole bool, err error) {
	var ordinaryCopies int64
	if slices.ContainsFunc(filters, func(filter match.Filter) bool { return filter.Match(marker) }) {
		ordinaryCopies = 1
	}
	var markers, gaps atomic.Int64
	fill := func(m consume.Message, kept bool) (initial bool) {
		if !m.Retain {
			return false
		}
		if m.Topic == marker {
			copies := markers.Add(1)
			if copies > ordinaryCopies {
				return false
			}
		}
		filled := c.fill(m, kept)
		if filled {
			gaps.Add(1)
		}
		return true
	}
	var markerGranted bool
	cutOff := func() bool { return markers.Load() == ordinaryCopies && markerGranted }
	count, err = c.readAgain(c.ctx, filters, fill, func(ctx context.Context, conn *connection) error {
		grants, err := conn.subscribeAgain(ctx, client.Subscription{Filter: marker})
		if grants == nil {
			return err
		}
		markerGranted = grants[len(grants)-1].Err == nil
		return conn.settle(ctx, func() time.Duration {
			if cutOff() || conn.initial.Load() < expected {
				return longQuiet
			}
			return shortQuiet
		})
	})
	return count, gaps.Load() == 0 && !cutOff(), err
}

// readAgain passes the messages of a new connection to take, for as long as read runs.
// It returns how many were initial ones.
func (c *collector) readAgain(ctx context.Context, filters []match.Filter, take taker,
	read func(context.Context, *connection) error,
) (count int64, err error) {
	conn, err := c.dial(ctx, filters, false)
	if err != nil {
		return 0, err
	}
	defer conn.disconnect()
	ctx, stop := context.WithCancelCause(ctx)
	var receiving sync.WaitGroup
	receiving.Go(func() { stop(conn.receive(ctx, nil, take)) })
	err = read(ctx, conn)
	stop(nil)
	receiving.Wait() // an expression may still be at work on the last message
	return conn.initial.Load(), err
}

func (conn *connection) subscribeAgain(ctx context.Context, more ...client.Subscription) ([]client.Grant, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxSetupTime, errNoAnswer)
	defer cancel()
	return conn.client.Subscribe(ctx, append(conn.subscriptions(0), more...)...)
}

// readScope returns the topics of a scope that the broker has retained now, whatever --where
// makes of them. It also brings their marks up to date, which MQTT 3 and an outage leave behind.
func (c *collector) readScope(ctx context.Context, scope topictree.Scope) (*topictree.TopicSet, error) {
	began := time.Now()
	var retained topictree.TopicSet
	filters := narrowed(c.Filters, scope)
	if len(filters) == 0 {
		return &retained, nil
	}
	fill := func(m consume.Message, kept bool) (initial bool) {
		if m.Retain {
			retained.Add(m.Topic)
			c.fill(m, kept)
		}
		return m.Retain
	}
	_, err := c.readAgain(ctx, filters, fill, func(ctx context.Context, conn *connection) error {
		if _, err := conn.subscribeAgain(ctx); err != nil {
			return err
		}
		return conn.settle(ctx, conn.quietTime)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the retained messages on a second connection: %w", err)
	}
	for topic := range c.tree.Each(c.tree.Names().In(scope)) {
		if topic.Retained && topic.Arrived.Before(began) && !retained.Has(topic.Name) {
			c.tree.Unmark(topic.Name)
		}
	}
	return &retained, nil
}
