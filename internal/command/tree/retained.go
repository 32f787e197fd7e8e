package tree

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
	conn, err := c.dial(c.ctx, filters, false)
	if err != nil {
		return 0, false, err
	}
	ctx, stop := context.WithCancelCause(c.ctx)
	var receiving sync.WaitGroup
	defer conn.disconnect()
	defer receiving.Wait()
	defer stop(nil)

	var ordinaryCopies int64
	if slices.ContainsFunc(filters, func(filter match.Filter) bool { return filter.Match(marker) }) {
		ordinaryCopies = 1
	}
	var markers, gaps atomic.Int64
	fill := func(m *client.Message) (initial bool) {
		if !m.Retain {
			return false
		}
		if m.Topic == marker {
			copies := markers.Add(1)
			if copies > ordinaryCopies {
				return false
			}
		}
		filled := c.tree.Fill(m)
		if filled {
			gaps.Add(1)
		}
		return true
	}
	receiving.Go(func() { stop(conn.receive(ctx, nil, fill)) })
	asking, cancel := context.WithTimeoutCause(ctx, maxSetupTime, errNoAnswer)
	defer cancel()
	grants, err := conn.client.Subscribe(asking, append(conn.subscriptions(0), client.Subscription{Filter: marker})...)
	if grants == nil {
		return 0, false, err
	}
	cutOff := func() bool { return markers.Load() == ordinaryCopies && grants[len(grants)-1].Err == nil }
	err = conn.settle(ctx, func() time.Duration {
		if cutOff() || conn.initial.Load() < expected {
			return longQuiet
		}
		return shortQuiet
	})
	return conn.initial.Load(), gaps.Load() == 0 && !cutOff(), err
}
