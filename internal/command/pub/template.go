package pub

import (
	"fmt"

	"example.com/mq/internal/payload/codec"
	"example.com/mq/internal/payload/expr"
	"example.com/mq/pkg/client"
)

// Variables returns the names that the expression of a [Template] may use.
func Variables() []string { return []string{"$client", "$n"} }

// A Template is a message, and how its payload is made.
type Template struct {
	Message client.Message
	// Generator, if set, gives each payload in place of that of Message.
	Generator *expr.Expr
	// Encoder, if set, converts each payload.
	Encoder *codec.Encoder
}

// TakesJSON reports whether payloads must be JSON.
func (t *Template) TakesJSON() bool { return t.Encoder != nil && t.Encoder.TakesJSON() }

// with returns the message for a payload that is yet to be encoded.
func (t *Template) with(payload []byte) (client.Message, error) {
	m := t.Message
	m.Payload = payload
	if t.Encoder == nil {
		return m, nil
	}
	encoded, err := t.Encoder.Encode(m.Topic, m.Properties.ContentType, payload)
	m.Payload, m.DefaultContentType = encoded.Payload, encoded.ContentType
	return m, err
}

// A sequence turns a client's last message into its nth, counted from 1. One that repeats a message so has nothing to copy.
type sequence func(n int, m *client.Message) error

// messages returns a client's sequence. A generated first message was only a
// trial, since the time that it holds would be old once the client has connected.
func (t *Template) messages(clientNumber int, first client.Message) sequence {
	if t.Generator == nil {
		return func(n int, m *client.Message) error {
			if n == 1 {
				*m = first
			}
			return nil
		}
	}
	return func(n int, m *client.Message) (err error) {
		*m, err = t.message(clientNumber, n)
		if err != nil {
			return fmt.Errorf("message %d: %w", n, err)
		}
		return nil
	}
}

// message returns the nth message of a client. Both count from 1.
func (t *Template) message(clientNumber, n int) (client.Message, error) {
	if t.Generator == nil {
		return t.with(t.Message.Payload)
	}
	results := t.Generator.Texts
	if t.TakesJSON() {
		results = t.Generator.JSON
	}
	texts, err := results(expr.Input{Variable: func(name string) any {
		if name == "$client" {
			return clientNumber
		}
		return n
	}})
	switch {
	case err != nil:
		return client.Message{}, err
	case len(texts) != 1:
		return client.Message{}, fmt.Errorf("--generate gave %d results, and a message needs exactly one; [ ] around it makes an array", len(texts))
	}
	return t.with(texts[0])
}
