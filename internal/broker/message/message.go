// Package message has the two values that every part of the broker passes around.
// A [Message] is what a client published, and a [Delivery] is one subscriber's copy of it.
package message

import (
	"time"
	"unsafe"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/mqtt/wire"
)

// A Message starts out borrowing the publisher's read buffer. Whatever needs it after
// the lock is given up calls Keep, so one that is sent at once at QoS 0 costs no allocation.
type Message struct {
	Topic       string
	Payload     []byte
	Properties  wire.Properties // those that are forwarded unchanged
	PublisherID string          // its client id
	kept        *Message        // the copy that owns its bytes; in that copy, itself
	Arrived     time.Duration   // on the broker's clock
	Lifetime    uint32          // the Message Expiry Interval in seconds, if HasExpiry
	HasExpiry   bool
	Flags

	// Charges belongs to package budget. It counts the deliveries that keep the message in memory.
	Charges int32
}

// Flags are the parts of a message that a subscription's options can lower.
type Flags struct {
	QoS    byte
	Retain bool
}

// overhead is the memory that a message takes beyond its own bytes.
const overhead = int(unsafe.Sizeof(Message{}))

// Set fills in m from a PUBLISH or a will. It rewrites p's properties in place.
func (m *Message) Set(p *wire.Publish, publisher string) {
	*m = Message{Topic: p.Topic, Payload: p.Payload, PublisherID: publisher, Flags: Flags{p.QoS, p.Retain}}
	if len(p.Properties) > 0 {
		expiry, hasExpiry := p.Properties.Get(wire.MessageExpiry)
		m.Lifetime, m.HasExpiry = expiry.Int, hasExpiry
		m.Properties = p.Properties.Remove(wire.MessageExpiry, wire.TopicAlias, wire.WillDelay)
	}
}

// Keep returns a copy that owns its bytes. All callers share one.
func (m *Message) Keep() *Message {
	if m.kept != nil {
		return m.kept
	}
	topicEnd := len(m.Topic)
	propertiesEnd := topicEnd + len(m.Properties)
	kept, bytes := allocate(propertiesEnd + len(m.Payload))
	bytes = append(bytes, m.Topic...)
	bytes = append(bytes, m.Properties...)
	bytes = append(bytes, m.Payload...)
	*kept = *m
	kept.Topic = unsafe.String(unsafe.SliceData(bytes), topicEnd) // bytes never changes again
	kept.Properties = bytes[topicEnd:propertiesEnd:propertiesEnd]
	kept.Payload = bytes[propertiesEnd:len(bytes):len(bytes)]
	kept.kept = kept
	m.kept = kept
	return kept
}

// MarkKept is for a message whose bytes never change. Keep then returns it as it is.
func (m *Message) MarkKept() { m.kept = m }

// allocate returns a message and room for its bytes, in one allocation if they are few.
func allocate(size int) (*Message, []byte) {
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
	return new(Message), make([]byte, 0, size)
}

func allocateWith[ByteArray any]() (*Message, []byte) {
	both := new(struct {
		Message
		room ByteArray
	})
	return &both.Message, unsafe.Slice((*byte)(unsafe.Pointer(&both.room)), unsafe.Sizeof(both.room))[:0]
}

// Size estimates the memory that a kept message takes.
func (m *Message) Size() int {
	return overhead + len(m.Topic) + len(m.Properties) + len(m.Payload) + len(m.PublisherID)
}

// ClearsRetained reports whether m removes its topic's retained message [MQTT-3.3.1-6].
func (m *Message) ClearsRetained() bool { return m.Retain && len(m.Payload) == 0 }

// ExpiresAt returns the last moment at which a message that has an expiry may be sent.
func (m *Message) ExpiresAt() time.Duration { return m.Arrived + clock.Seconds(m.Lifetime) }

// Expired reports whether it is too late to send m.
func (m *Message) Expired(now time.Duration) bool { return m.HasExpiry && now > m.ExpiresAt() }

// SecondsLeft returns the expiry interval to forward [MQTT-3.3.2-6].
func (m *Message) SecondsLeft(now time.Duration) uint32 {
	return m.Lifetime - uint32(min((now-m.Arrived)/time.Second, time.Duration(m.Lifetime)))
}
