package embedbroker

import (
	"context"
	"errors"
	"time"
)

// These bound what one [Broker.Peek] returns.
const (
	MaxPeekMessages = 100_000
	MaxPeekBytes    = 256 << 20
)

// ErrPeekTooLarge is returned when the messages that were asked for are past those bounds.
var ErrPeekTooLarge = errors.New("a peek can return 100,000 messages and 256 MiB at most")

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
	return nil, errors.ErrUnsupported
}
