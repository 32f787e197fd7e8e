package message

import "example.com/mq/internal/mqtt/wire"

// DeliveryOverhead estimates the memory that a delivery takes while it is kept.
const DeliveryOverhead = 64

// FixedCost is the part of [Delivery.Cost] that is the same for all.
const FixedCost = DeliveryOverhead + overhead

// A Delivery is one session's or group's copy of a message. It is passed by value:
// with no more than four words, the compiler keeps it in registers.
type Delivery struct {
	*Message
	IDs    SubscriptionIDs
	Stored *DeliveryRecord // nil unless the copy outlasts a restart
	Flags                  // these shadow the message's own
}

// A DeliveryRecord ties a delivery to storage. It goes with the delivery from backlog to
// flight and back. Its fields belong to package journal.
type DeliveryRecord struct {
	Number     uint64 // zero until the delivery is first kept
	Queue      uint64 // its session's or group's
	Cost       int32  // what it counts as on disk
	References int32  // the backlogs and flights that keep the delivery
}

// Unbound returns a group's copy as it waits in the backlog, without any member's options.
func (d Delivery) Unbound() Delivery { return Delivery{Message: d.Message, Stored: d.Stored} }

// Merge folds in the copy for an overlapping subscription [MQTT-3.3.4-2], [MQTT-3.3.4-4].
func (d *Delivery) Merge(other Delivery) {
	d.QoS = max(d.QoS, other.QoS)
	d.Retain = d.Retain || other.Retain
	d.IDs = NewSubscriptionIDs(append(d.IDs.Encoded(), other.IDs.Encoded()...))
}

// Cost estimates the memory of the copy and its message together.
func (d Delivery) Cost() int { return d.OwnCost() + d.Size() }

// OwnCost is the part of Cost that other copies of the message do not share.
func (d Delivery) OwnCost() int { return DeliveryOverhead + len(d.IDs.Encoded()) }

// SubscriptionIDs holds Subscription Identifier properties in one word.
type SubscriptionIDs struct{ properties *wire.Properties }

// NewSubscriptionIDs keeps encoded, and does not copy it.
func NewSubscriptionIDs(encoded wire.Properties) SubscriptionIDs {
	if len(encoded) == 0 {
		return SubscriptionIDs{}
	}
	return SubscriptionIDs{new(encoded)}
}

// IsEmpty reports whether there is no identifier.
func (ids SubscriptionIDs) IsEmpty() bool { return ids.properties == nil }

// Encoded returns the properties as they are in a packet.
func (ids SubscriptionIDs) Encoded() wire.Properties {
	if ids.IsEmpty() {
		return nil
	}
	return *ids.properties
}
