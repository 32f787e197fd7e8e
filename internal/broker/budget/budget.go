// Package budget counts the memory and the disk space that the broker's state takes, and says
// whether there is room for more.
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

// subscriptionReserve is what any client may subscribe to when others have used up the budget.
const subscriptionReserve = 16 << 10

// minDiskMargin is more than can arrive while room on disk is being reclaimed, which takes a commit or two.
const minDiskMargin = 32 << 20

// Limits are in bytes.
type Limits struct {
	Queue         int // one session's or group's
	AllQueues     int // with the messages that are unacknowledged
	Subscriptions int
	Retained      int
	Offline       int // the sessions that can outlast their connections
	Packet        int

	DiskQueue, Disk int64 // what Queue and AllQueues are for deliveries that are stored
}

// Usage is what counts towards the limits.
type Usage struct {
	Queued int // messages, each counted once, and the copies that are only on disk

	QueuedBytes, RetainedBytes, SubscriptionBytes, OfflineBytes int

	DiskBytes int64
}

// A Budget is guarded by the broker's lock.
type Budget struct {
	// Memory is the room of the deliveries that are in memory, and Disk of those that are stored.
	// The head of a stored backlog counts in both.
	Memory, Disk Pool

	limits Limits
	used   Usage // without what the pools count
}

// New returns a budget of which nothing is used.
func New(limits Limits) *Budget {
	all, twoPackets := int64(limits.AllQueues), 2*int64(limits.Packet)
	return &Budget{
		Memory: Pool{queueLimit: int64(limits.Queue), limit: all, margin: max(all/2, twoPackets)},
		Disk:   Pool{queueLimit: limits.DiskQueue, limit: limits.Disk, margin: max(limits.Disk/16, minDiskMargin)},
		limits: limits,
	}
}

// Limits returns what the budget was made with.
func (b *Budget) Limits() Limits { return b.limits }

// Used returns the present counts.
func (b *Budget) Used() Usage {
	used := b.used
	used.QueuedBytes, used.RetainedBytes, used.DiskBytes = int(b.Memory.used), int(b.Memory.retained), max(b.Disk.used, 0)
	return used
}

// Charge counts d as queued until Refund, and returns it with a message that owns its
// bytes. A message that waits in many queues is in memory once, and so is counted once.
func (b *Budget) Charge(d message.Delivery) message.Delivery {
	d.Message = d.Keep()
	b.Memory.used += int64(d.OwnCost())
	d.Charges++
	if d.Charges == 1 {
		b.Memory.used += int64(d.Size())
		b.used.Queued++
	}
	return d
}

// Refund undoes Charge.
func (b *Budget) Refund(d message.Delivery) {
	b.Memory.used -= int64(d.OwnCost())
	d.Charges--
	if d.Charges == 0 {
		b.Memory.used -= int64(d.Size())
		b.used.Queued--
	}
}

// AddOnDisk counts deliveries that are not in memory as queued. A negative number takes them off.
func (b *Budget) AddOnDisk(deliveries int) { b.used.Queued += deliveries }

// HasFullPool reports whether all queues together are full, in memory or on disk.
func (b *Budget) HasFullPool() bool { return b.Memory.IsFull() || b.Disk.IsFull() }

// HasRoomToQueue reports whether memory has room for so many bytes at once.
func (b *Budget) HasRoomToQueue(bytes int) bool { return b.Memory.HasRoomFor(bytes) }

// AddRetained counts bytes of retained messages. A negative number gives them back.
func (b *Budget) AddRetained(bytes int) { b.Memory.retained += int64(bytes) }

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
