// Package budget counts the memory that the broker's state takes, and says whether
// there is room for more.
//
// Queued messages meet three limits in turn. Past [Limits.AllQueues] every queue
// counts as full at a small size, which slows publishers. One margin further, large
// messages are refused. Two margins further, no full queue takes anything.
package budget

import (
	"strings"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// Estimates of the memory that each of these takes beyond its own text.
const (
	SessionOverhead      = 1 << 10
	UnreleasedOverhead   = 48 // a client's QoS 2 publish that awaits its PUBREL
	subscriptionOverhead = 256
	filterLevelOverhead  = 128
)

// These keep one client working when others have used up the budget.
const (
	// queueReserve is what any queue that has a connected subscriber may hold.
	queueReserve = 64 << 10
	// subscriptionReserve is what any client may subscribe to.
	subscriptionReserve = 16 << 10
)

// Limits are in bytes.
type Limits struct {
	Queue         int // one session's or group's
	AllQueues     int // with the messages that are unacknowledged
	Subscriptions int
	Retained      int
	Offline       int // the sessions that can outlast their connections
	Packet        int
}

// Usage is what counts towards the limits.
type Usage struct {
	Queued int // messages, each counted once

	QueuedBytes, RetainedBytes, SubscriptionBytes, OfflineBytes int
}

// A Budget is guarded by the broker's lock.
type Budget struct {
	limits Limits
	used   Usage
}

// New returns a budget of which nothing is used.
func New(limits Limits) *Budget { return &Budget{limits: limits} }

// Limits returns what the budget was made with.
func (b *Budget) Limits() Limits { return b.limits }

// Used returns the present counts.
func (b *Budget) Used() Usage { return b.used }

// Charge counts d as queued until Refund, and returns it with a message that owns its
// bytes. A message that waits in many queues is in memory once, and so is counted once.
func (b *Budget) Charge(d message.Delivery) message.Delivery {
	d.Message = d.Keep()
	b.used.QueuedBytes += d.OwnCost()
	d.Charges++
	if d.Charges == 1 {
		b.used.QueuedBytes += d.Size()
		b.used.Queued++
	}
	return d
}

// Refund undoes Charge.
func (b *Budget) Refund(d message.Delivery) {
	b.used.QueuedBytes -= d.OwnCost()
	d.Charges--
	if d.Charges == 0 {
		b.used.QueuedBytes -= d.Size()
		b.used.Queued--
	}
}

// QueuesAreFull reports whether all queues together have reached their limit.
func (b *Budget) QueuesAreFull() bool { return b.used.QueuedBytes >= b.limits.AllQueues }

// QueueLimit returns the size at which one queue is full just now.
func (b *Budget) QueueLimit() int {
	if b.QueuesAreFull() {
		return min(b.limits.Queue, queueReserve)
	}
	return b.limits.Queue
}

// HasRoomToQueue reports whether so many bytes may be queued at once. A full queue takes
// one more message whatever its size, so without this large ones could add up without end.
func (b *Budget) HasRoomToQueue(bytes int) bool {
	return bytes <= queueReserve || b.used.QueuedBytes-b.limits.AllQueues < b.margin()
}

// Overflowing reports whether slowing publishers has failed to bound the queues. It does
// not stop wills, retained messages, or a client that connects again for each message.
// Retained bytes are left out, since they are in memory whether or not they are queued.
func (b *Budget) Overflowing() bool {
	return b.used.QueuedBytes-b.used.RetainedBytes-b.limits.AllQueues >= 2*b.margin()
}

func (b *Budget) margin() int { return max(b.limits.AllQueues/2, 2*b.limits.Packet) }

// AddRetained counts bytes of retained messages. A negative number gives them back.
func (b *Budget) AddRetained(bytes int) { b.used.RetainedBytes += bytes }

// SubscriptionCost estimates the memory of one subscription.
func SubscriptionCost(f match.Filter) int {
	return subscriptionOverhead + 2*len(f.String()) + filterLevelOverhead*(1+strings.Count(f.Pattern(), "/"))
}

// AddSubscriptions counts bytes of subscriptions. A negative number gives them back.
func (b *Budget) AddSubscriptions(bytes int) { b.used.SubscriptionBytes += bytes }

// CheckSubscription returns why there is no room for f, in a session whose
// subscriptions take sessionBytes so far.
func (b *Budget) CheckSubscription(f match.Filter, sessionBytes int) *wire.Error {
	cost := SubscriptionCost(f)
	if b.used.SubscriptionBytes+cost > b.limits.Subscriptions && sessionBytes+cost > subscriptionReserve {
		return wire.Errorf(wire.QuotaExceeded, "%.120q is past the %d bytes for all subscriptions", f, b.limits.Subscriptions)
	}
	return nil
}

// SessionCost estimates the memory of a session without its subscriptions and its queue.
func SessionCost(id, user string, will *message.Message) int {
	cost := SessionOverhead + len(id) + len(user)
	if will != nil {
		cost += will.Size()
	}
	return cost
}

// AddOffline counts bytes of persistent sessions. A negative number gives them back.
func (b *Budget) AddOffline(bytes int) { b.used.OfflineBytes += bytes }

// CheckOffline returns why persistent sessions cannot grow by so many bytes.
func (b *Budget) CheckOffline(bytes int) *wire.Error {
	if b.used.OfflineBytes+bytes > b.limits.Offline {
		return wire.Errorf(wire.QuotaExceeded, "persistent sessions have used up their %d bytes", b.limits.Offline)
	}
	return nil
}
