package embedbroker

import (
	"time"
	"unsafe"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/store"
)

// A message starts out borrowing the publisher's read buffer. Whatever needs it
// past the end of the batch calls keep, so one that is sent at once at QoS 0
// costs no allocation.
type message struct {
	topic      string
	payload    []byte
	properties wire.Properties // those that are forwarded unchanged
	publisher  string          // a client id
	kept       *message        // the copy that owns its bytes; in that copy, itself
	arrived    time.Duration   // on the broker's clock
	lifetime   uint32          // the Message Expiry Interval, if mortal
	mortal     bool
	flags
	holders    int32 // deliveries that are charged for it
	references int32 // stored records that need it
	record     store.Number
}

// flags are what a subscription can lower.
type flags struct {
	qos    byte
	retain bool
}

// Estimates of the memory beyond a message's own bytes.
const (
	messageOverhead  = int(unsafe.Sizeof(message{}))
	deliveryOverhead = 64
)

// set fills in m from a PUBLISH or a will, and rewrites p's properties.
func (m *message) set(p *wire.Publish, publisher string) {
	*m = message{topic: p.Topic, payload: p.Payload, publisher: publisher, flags: flags{p.QoS, p.Retain}}
	if len(p.Properties) > 0 {
		expiry, mortal := p.Properties.Get(wire.MessageExpiry)
		m.lifetime, m.mortal = expiry.Int, mortal
		m.properties = p.Properties.Remove(wire.MessageExpiry, wire.TopicAlias, wire.WillDelay)
	}
}

// keep returns a copy that owns its bytes. All callers share one.
func (m *message) keep() *message {
	if m.kept == nil {
		topicEnd, propertiesEnd := len(m.topic), len(m.topic)+len(m.properties)
		kept, bytes := allocateMessage(propertiesEnd + len(m.payload))
		bytes = append(append(append(bytes, m.topic...), m.properties...), m.payload...)
		*kept = *m
		kept.topic = unsafe.String(unsafe.SliceData(bytes), topicEnd) // bytes never changes again
		kept.properties, kept.payload = bytes[topicEnd:propertiesEnd:propertiesEnd], bytes[propertiesEnd:len(bytes):len(bytes)]
		kept.kept, m.kept = kept, kept
	}
	return m.kept
}

// allocateMessage returns a message and room for its bytes, in one piece if they are few.
func allocateMessage(size int) (*message, []byte) {
	switch {
	case size <= 48:
		return allocateWith[[48]byte]()
	case size <= 96:
		return allocateWith[[96]byte]()
	case size <= 160:
		return allocateWith[[160]byte]()
	case size <= 256:
		return allocateWith[[256]byte]()
	}
	return new(message), make([]byte, 0, size)
}

func allocateWith[ByteArray any]() (*message, []byte) {
	both := new(struct {
		message
		room ByteArray
	})
	return &both.message, unsafe.Slice((*byte)(unsafe.Pointer(&both.room)), unsafe.Sizeof(both.room))[:0]
}

func (m *message) size() int {
	return messageOverhead + len(m.topic) + len(m.properties) + len(m.payload) + len(m.publisher)
}

func (m *message) expired(now time.Duration) bool {
	return m.mortal && now-m.arrived > seconds(m.lifetime)
}

// secondsLeft is the expiry interval to forward [MQTT-3.3.2-6].
func (m *message) secondsLeft(now time.Duration) uint32 {
	return m.lifetime - uint32(min((now-m.arrived)/time.Second, time.Duration(m.lifetime)))
}

// A delivery is one subscriber's copy of a message. With no more than four words
// the compiler keeps it in registers.
type delivery struct {
	*message
	ids   subscriptionIDs
	slip  *slip // nil unless it is stored
	flags       // these shadow the message's own
}

// subscriptionIDs holds Subscription Identifier properties in one word.
type subscriptionIDs struct{ properties *wire.Properties }

func newSubscriptionIDs(encoded wire.Properties) subscriptionIDs {
	if len(encoded) == 0 {
		return subscriptionIDs{}
	}
	return subscriptionIDs{new(encoded)}
}

func (ids subscriptionIDs) encoded() wire.Properties {
	if ids.properties == nil {
		return nil
	}
	return *ids.properties
}

// unbound returns a group's copy as it is in the backlog, without a member's options.
func (d delivery) unbound() delivery { return delivery{message: d.message, slip: d.slip} }

func (d delivery) cost() int { return d.ownCost() + d.size() }

// ownCost is what the copy does not share with others of the message.
func (d delivery) ownCost() int { return deliveryOverhead + len(d.ids.encoded()) }

// charge makes d last, and counts it towards the sum of all queues. A message
// that waits in many queues is stored, and counted, once.
func (b *Broker) charge(d delivery) delivery {
	d.message = d.keep()
	b.stats.QueuedBytes += d.ownCost()
	if d.holders++; d.holders == 1 {
		b.stats.QueuedBytes += d.size()
		b.stats.Queued++
	}
	if d.slip != nil {
		b.holdSlip(d)
	}
	return d
}

func (b *Broker) refund(d delivery) {
	b.stats.QueuedBytes -= d.ownCost()
	if d.holders--; d.holders == 0 {
		b.stats.QueuedBytes -= d.size()
		b.stats.Queued--
	}
	if d.slip != nil {
		b.releaseSlip(d)
	}
}

func (b *Broker) overBudget() bool { return b.stats.QueuedBytes >= b.config.MaxTotalQueueBytes }
