package consume

import (
	"fmt"

	"example.com/mq/internal/payload/codec"
	"example.com/mq/internal/payload/record"
	"example.com/mq/pkg/client"
)

// A Message is a delivery, with what the loop's [Content] made of it.
type Message struct {
	*client.Delivery
	// Decoded is the zero value without --decode, and for a payload that auto has left alone.
	Decoded codec.Decoded
	// Selected has the results of --select, which may be none.
	Selected [][]byte
	// Err says why it could not be decoded, or why an expression failed on it. It does not name the topic.
	Err error
}

// Content returns the decoded payload if there is one, and else the payload.
func (m Message) Content() []byte {
	if m.Decoded.JSON != nil {
		return m.Decoded.JSON
	}
	return m.Payload
}

// Printable returns the delivery with its Content as the payload. It is only for printing.
func (m Message) Printable() *client.Delivery {
	if m.Decoded.JSON == nil {
		return m.Delivery
	}
	return m.WithPayload(m.Decoded.JSON)
}

// WithPayload returns a copy of the delivery that is only for printing.
func (m Message) WithPayload(payload []byte) *client.Delivery {
	d := *m.Delivery
	d.Payload = payload
	return &d
}

// Decoding returns what a line of --json says of --decode.
func (m Message) Decoding() record.Decoding {
	if m.Err != nil {
		return record.Decoding{Error: m.Err.Error()}
	}
	return record.Decoding{JSON: m.Decoded.JSON}
}

// Failure returns Err with the topic.
func (m Message) Failure() error { return fmt.Errorf("the message on %.200q: %w", m.Topic, m.Err) }
