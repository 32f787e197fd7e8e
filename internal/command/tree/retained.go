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
	rereadings              = 3
	// The long quiet is for a broker that sends many in a batch a second.
	shortQuiet, longQuiet = 300 * time.Millisecond, 1200 * time.Millisecond
)

func (f *feed) hasMany() bool {
	return f.stored.Load() >= manyMessages || f.storedBytes.Load() >= manyBytes
}

func (f *feed) quiet() time.Duration {
	if f.hasMany() {
		return longQuiet
	}
	return shortQuiet
}

// gatherRetained returns when the retained messages have all come, or it has said that they may not have.
func (c *Census) gatherRetained(f *feed) {
	err := f.settle(c.ctx, f.quiet)
	if err == nil && f.hasMany() {
		err = c.confirm(f)
	}
	switch {
	case err == nil:
	case c.ctx.Err() == nil:
		c.Warn("retained messages may be missing: %v", err)
	case c.Duration > 0 && f.hasMany() && errors.Is(context.Cause(c.ctx), errDone):
		c.Warn("retained messages may be missing: -W ran out before they had settled; give it longer, or leave it out")
	}
}

var errDropping = errors.New("the broker dropped some each time that they were read; narrow the filter, or raise its queue limit (max_queued_messages in mosquitto)")

// confirm reads the retained messages again until two readings agree, since a
// broker does not tell a client what it drops.
func (c *Census) confirm(f *feed) error {
	expected := f.stored.Load()
	for range rereadings {
		count, whole, err := c.reread(f, expected)
		if err != nil || whole && count >= expected {
			return err
		}
		expected = count
	}
	return errDropping
}

// reread fills the tree's gaps. The reading is whole if it found none, and was not cut off.
// Each part's filters fit in one SUBSCRIBE with the marker, which in a later one would prove nothing.
func (c *Census) reread(first *feed, expected int64) (count int64, whole bool, err error) {
	whole = true
	for filters := range slices.Chunk(first.filters, wire.FiltersAtOnce-1) {
		partCount, partWhole, err := c.rereadPart(filters, *first.firstStored.Load(), expected-count)
		if err != nil {
			return 0, false, err
		}
		count, whole = count+partCount, whole && partWhole
	}
	return count, whole, nil
}

func (c *Census) rereadPart(filters []match.Filter, marker string, expected int64) (count int64, whole bool, err error) {
	f, err := c.dial(c.ctx, filters, false)
	if err != nil {
		return 0, false, err
	}
	ctx, stop := context.WithCancelCause(c.ctx)
	var receiving sync.WaitGroup
	defer f.leave()
	defer receiving.Wait()
	defer stop(nil)

	// A last subscription asks for one topic again. That copy is at the very
	// end of the broker's queue, and is lost if the tail is.
	var ordinaryCopies int64
	if slices.ContainsFunc(filters, func(filter match.Filter) bool { return filter.Match(marker) }) {
		ordinaryCopies = 1
	}
	var markers, gaps atomic.Int64
	receiving.Go(func() {
		stop(f.receive(ctx, func(m *client.Message) bool {
			if m.Retain && m.Topic == marker && markers.Add(1) > ordinaryCopies {
				return false
			}
			if m.Retain && c.Tree.Fill(m) {
				gaps.Add(1)
			}
			return m.Retain
		}))
	})
	asking, cancel := context.WithTimeoutCause(ctx, mostSetup, errNoAnswer)
	defer cancel()
	grants, err := f.client.Subscribe(asking, append(f.subscriptions(0), client.Subscription{Filter: marker})...)
	if grants == nil {
		return 0, false, err
	}
	cutOff := func() bool { return markers.Load() == ordinaryCopies && grants[len(grants)-1].Err == nil }
	err = f.settle(ctx, func() time.Duration {
		if cutOff() || f.stored.Load() < expected {
			return longQuiet
		}
		return shortQuiet
	})
	return f.stored.Load(), gaps.Load() == 0 && !cutOff(), err
}
