package embedbroker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/mqtt/wire"
)

// These bound what one [Broker.Peek] reads, the expired messages that it passes over included.
const (
	MaxPeekMessages = 100_000
	MaxPeekBytes    = 256 << 20
)

// ErrPeekTooLarge is returned when the messages that were asked for are past those bounds.
var ErrPeekTooLarge = errors.New("a peek can read 100,000 messages and 256 MiB at most")

// A Message is a copy of one that waits in a queue.
type Message struct {
	Topic   string
	Payload []byte
	// QoS and Retain are as the client will get them. In a group they are as published.
	QoS       byte
	Retain    bool
	Publisher string // its client id
	Published time.Time
	Properties
}

// Properties are those of MQTT 5 that travel with a message.
type Properties struct {
	PayloadFormat   *byte
	MessageExpiry   *uint32 // the seconds that are left
	ContentType     string
	ResponseTopic   string
	CorrelationData []byte
	User            []UserProperty
	SubscriptionIDs []int
}

// A UserProperty is one of a message's. Names may repeat.
type UserProperty struct{ Name, Value string }

// Peek returns the first n messages that wait in a queue, and takes none of them. It leaves
// out those that have expired, and those that were sent and await an acknowledgement.
func (b *Broker) Peek(ctx context.Context, q Queue, n int) ([]Message, error) {
	if n < 1 {
		return nil, fmt.Errorf("cannot peek at %d messages; ask for at least 1", n)
	}
	var peek *routing.Peek
	var began time.Duration
	var clockZero time.Time
	err := b.operate(ctx, func() error {
		owner, err := b.findQueue(ctx, q)
		if err != nil {
			return err
		}
		began = b.clock.Now()
		clockZero = time.Now().Round(0).Add(-began)
		peek = owner.Peek(routing.PeekLimits{Count: n, MaxRead: MaxPeekMessages, MaxBytes: MaxPeekBytes})
		err = b.awaitPeek(ctx, peek)
		switch {
		case err != nil:
			return err
		case peek.Failed:
			return b.journal.Err()
		case peek.TooLarge:
			return ErrPeekTooLarge
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	messages := make([]Message, len(peek.Found))
	for i, d := range peek.Found {
		flags := d.Flags
		if q.IsGroup {
			flags = d.Message.Flags
		}
		messages[i] = Message{
			Topic: d.Topic, Payload: bytes.Clone(d.Payload), QoS: flags.QoS, Retain: flags.Retain,
			Publisher: d.PublisherID, Published: clockZero.Add(d.Arrived), Properties: propertiesOf(d, max(began, d.Arrived)),
		}
	}
	return messages, nil
}

// awaitPeek gives up the lock for as long as the disk is being read.
func (b *Broker) awaitPeek(ctx context.Context, peek *routing.Peek) (err error) {
	if peek.IsDone() {
		b.mu.yield()
	} else {
		b.mu.pause(func() { err = b.mu.await(ctx, func() bool { return peek.IsDone() || b.stopping }) })
		peek.Cancel()
	}
	return cmp.Or(err, b.checkRunning(ctx))
}

func propertiesOf(d message.Delivery, now time.Duration) Properties {
	var p Properties
	if d.HasExpiry {
		p.MessageExpiry = new(d.SecondsLeft(now))
	}
	for id, v := range d.Properties.All() {
		switch id {
		case wire.PayloadFormat:
			p.PayloadFormat = new(byte(v.Int))
		case wire.ContentType:
			p.ContentType = string(v.Bytes)
		case wire.ResponseTopic:
			p.ResponseTopic = string(v.Bytes)
		case wire.CorrelationData:
			p.CorrelationData = bytes.Clone(v.Bytes)
		case wire.UserProperty:
			p.User = append(p.User, UserProperty{string(v.Name), string(v.Bytes)})
		}
	}
	for _, v := range d.IDs.Encoded().All() {
		p.SubscriptionIDs = append(p.SubscriptionIDs, int(v.Int))
	}
	return p
}
