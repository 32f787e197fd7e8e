package forward

import (
	"context"
	"errors"
	"time"

	"github.com/gammazero/deque"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/process/condlock"
	"example.com/mq/pkg/client"
)

const (
	// usualLimit is how many bytes of messages a pipeline holds before it takes no more.
	usualLimit = 8 << 20
	// highestLimit is how far that grows to get at a reply which is behind unread messages.
	highestLimit = 512 << 20
	// A message counts for its own bytes, and these.
	itemOverhead     = 512
	propertyOverhead = 32 // for each property
	// stallTime is how long a full pipeline waits before it asks whether to grow.
	stallTime = 250 * time.Millisecond
)

var errPipelineFull = errors.New("the pipeline is at its highest limit")

// An item is one message on its way.
type item struct {
	*client.Delivery
	// renamed is its topic at the target.
	renamed string
	size    int
	// fault, if set, says why its content keeps it from being sent.
	fault error
	// Once it is sent, it has a receipt or the reason that it could not be.
	receipt *client.Receipt
	err     error
}

func newItem(m consume.Message, renamed string) *item {
	d := m.Delivery
	size := consume.Size(d) + len(renamed) + itemOverhead + propertyOverhead*len(d.PropertyOrder)
	return &item{Delivery: d, renamed: renamed, size: size, fault: m.Err}
}

// A pipeline holds messages in their order. One goroutine adds them, a second sends
// them, and a third removes them.
type pipeline struct {
	mu           condlock.Mutex
	items        deque.Deque[*item]
	sent         int // how many, from the front, have been sent
	bytes, limit int
	closed       bool // no more will be added
	allSent      bool // no more will be sent
}

func (p *pipeline) add(it *item) {
	p.mu.Update(func() {
		p.items.PushBack(it)
		p.bytes += it.size
	})
}

func (p *pipeline) length() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.items.Len()
}

func (p *pipeline) close() { p.mu.Update(func() { p.closed = true }) }

// awaitRoom returns when another message may be added.
//
// A broker's replies come behind the messages that it has sent already. So a pipeline that
// waits for a reply from its own source would wait for ever, and so would two full ones that
// each wait for the other's source. If mustReadOn says so after a stall, the limit doubles.
func (p *pipeline) awaitRoom(ctx context.Context, mustReadOn func() bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	hasRoom := func() bool { return p.bytes < p.limit }
	for !hasRoom() {
		briefly, cancel := context.WithTimeout(ctx, stallTime)
		_ = p.mu.Await(briefly, hasRoom)
		cancel()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case hasRoom() || !mustReadOn():
		case p.limit >= highestLimit:
			return errPipelineFull
		default:
			p.limit *= 2
		}
	}
	return nil
}

// nextToSend waits for a message that has not been sent. It returns nil when there will be none.
func (p *pipeline) nextToSend(ctx context.Context) *item {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.mu.Await(ctx, func() bool { return p.sent < p.items.Len() || p.closed })
	if p.sent == p.items.Len() || ctx.Err() != nil {
		return nil
	}
	return p.items.At(p.sent)
}

func (p *pipeline) markSent() { p.mu.Update(func() { p.sent++ }) }

func (p *pipeline) endSending() { p.mu.Update(func() { p.allSent = true }) }

// oldestSent waits for the first message to have been sent. It returns nil when there will be none.
func (p *pipeline) oldestSent(ctx context.Context) *item {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.mu.Await(ctx, func() bool { return p.sent > 0 || p.allSent })
	if p.sent == 0 {
		return nil
	}
	return p.items.Front()
}

func (p *pipeline) removeOldest() {
	p.mu.Update(func() {
		p.bytes -= p.items.PopFront().size
		p.sent--
		if p.bytes < usualLimit {
			p.limit = usualLimit
		}
	})
}

// awaitSettled returns when every message that was sent has been removed.
func (p *pipeline) awaitSettled(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.mu.Await(ctx, func() bool { return p.sent == 0 })
}

func (p *pipeline) awaitEmpty(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.mu.Await(ctx, func() bool { return p.items.Len() == 0 })
}
