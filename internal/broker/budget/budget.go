package embedbroker

import (
	"strings"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// Estimates of the memory that each of these takes beyond its own text.
const (
	sessionOverhead      = 1 << 10
	subscriptionOverhead = 256
	filterLevelOverhead  = 128
	topicLevelOverhead   = 224
	unreleasedOverhead   = 48
	// subscriptionReserve is what a client may subscribe to even when others have
	// used up the budget.
	subscriptionReserve = 16 << 10
)

func subscriptionCost(f match.Filter) int {
	return subscriptionOverhead + 2*len(f.String()) + filterLevelOverhead*(1+strings.Count(f.Pattern(), "/"))
}

func sessionCost(id, user string, will *message) int {
	cost := sessionOverhead + len(id) + len(user)
	if will != nil {
		cost += will.size()
	}
	return cost
}

// recharge brings the session's part of Stats.OfflineBytes up to date. One that can
// outlast its connection counts while it is connected too: there is no refusing it later.
func (s *session) recharge() {
	cost := 0
	if s.expiry != 0 && s.broker.sessions[s.id] == s {
		cost = sessionCost(s.id, s.user, s.will) + s.subscriptionBytes + unreleasedOverhead*len(s.unreleased)
	}
	s.broker.stats.OfflineBytes += cost - s.charged
	s.charged = cost
}

func (b *Broker) checkRoomOffline(more int) *wire.Error {
	if b.stats.OfflineBytes+more > b.config.MaxOfflineBytes {
		return wire.Errorf(wire.QuotaExceeded, "persistent sessions have used up their %d bytes", b.config.MaxOfflineBytes)
	}
	return nil
}

// checkRoomForSession lets one that takes the place of old have its room, or any small will.
func (b *Broker) checkRoomForSession(cost int, will *message, old *session) *wire.Error {
	if old != nil && old.charged > 0 {
		if cost -= sessionCost(old.id, old.user, old.will); cost <= 0 || will == nil || will.size() <= sessionOverhead {
			return nil
		}
	}
	return b.checkRoomOffline(cost)
}

// checkRoomFor returns why the session cannot have one more subscription.
func (s *session) checkRoomFor(f match.Filter) *wire.Error {
	b, cost := s.broker, subscriptionCost(f)
	switch {
	case len(s.subscriptions) >= b.config.MaxSubscriptions:
		return wire.Errorf(wire.QuotaExceeded, "%.120q is past the limit of %d subscriptions", f, b.config.MaxSubscriptions)
	case b.stats.SubscriptionBytes+cost > b.config.MaxSubscriptionBytes && s.subscriptionBytes+cost > subscriptionReserve:
		return wire.Errorf(wire.QuotaExceeded, "%.120q is past the %d bytes for all subscriptions", f, b.config.MaxSubscriptionBytes)
	case s.expiry != 0:
		return b.checkRoomOffline(cost)
	}
	return nil
}

// retainedCost allows for the allocator's rounding, and for the index's copy of the topic.
func retainedCost(m *message) int { return m.size() + m.size()/8 + len(m.topic) }

func (b *Broker) retainedBytes() int {
	return b.stats.RetainedBytes + topicLevelOverhead*b.retained.LevelCount()
}

// hasRoomToRetain always lets a topic's message be cleared, or replaced by one that is no larger.
func (b *Broker) hasRoomToRetain(m *message) bool {
	growth := retainedCost(m)
	if m.clearsRetained() || b.retainedBytes()+growth <= b.config.MaxRetainedBytes {
		return true
	}
	if old, found := b.retained.Get(m.topic); found {
		growth -= retainedCost(old.message)
	}
	return growth <= 0 || b.retainedBytes()+growth <= b.config.MaxRetainedBytes
}

// hasRoomToQueue is the hard edge of the queues' soft limits. Each queue takes one
// more message whatever its size, so large ones could otherwise add up without end.
func (b *Broker) hasRoomToQueue(bytes int) bool {
	return bytes <= reserve || b.stats.QueuedBytes-b.config.MaxTotalQueueBytes < b.queueMargin()
}

// overflowing is the last edge, where no full queue takes more. Slowing publishers does
// not stop wills, retained messages, or a client that connects again for each message.
// The bytes of a retained message are there whether or not it is queued.
func (b *Broker) overflowing() bool {
	return b.stats.QueuedBytes-b.stats.RetainedBytes-b.config.MaxTotalQueueBytes >= 2*b.queueMargin()
}

func (b *Broker) queueMargin() int {
	return max(b.config.MaxTotalQueueBytes/2, 2*b.config.MaxPacketSize)
}
