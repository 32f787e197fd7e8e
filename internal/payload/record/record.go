// Package record is the format of mq sub --json and mq pub --json: one message a
// line, with nothing lost.
package record

import (
	"encoding/json"
	"io"
	"time"
	"unicode/utf8"

	"example.com/mq/pkg/client"
)

// A line is stored by users, so its fields may be added to but never changed.
type line struct {
	Time          time.Time  `json:"time"`
	Topic         string     `json:"topic"`
	QoS           byte       `json:"qos"`
	Retain        bool       `json:"retain"`
	Properties    properties `json:"properties"`
	Payload       *string    `json:"payload,omitempty"`
	PayloadBase64 []byte     `json:"payload_base64,omitempty"`
	Decoding
}

// A Decoding is what --decode made of a payload. A replay ignores it.
type Decoding struct {
	JSON  json.RawMessage `json:"decoded,omitempty"`
	Error string          `json:"decode_error,omitempty"`
}

// properties have the same names as in -D.
type properties struct {
	PayloadFormat   *byte      `json:"payload-format-indicator,omitempty"`
	MessageExpiry   *uint32    `json:"message-expiry-interval,omitempty"`
	ContentType     string     `json:"content-type,omitempty"`
	ResponseTopic   string     `json:"response-topic,omitempty"`
	CorrelationData []byte     `json:"correlation-data,omitempty"`
	User            [][]string `json:"user-property,omitempty"`
	// These two belong to the subscriber's connection, so a replay ignores them.
	SubscriptionIDs any `json:"subscription-identifier,omitempty"`
	TopicAlias      any `json:"topic-alias,omitempty"`
}

// Write writes one line. It returns no error, so w must keep its own as a bufio.Writer does.
func Write(w io.Writer, d *client.Delivery, decoding Decoding, at time.Time) {
	l := line{Time: at, Topic: d.Topic, QoS: d.QoS, Retain: d.Retain, Properties: propertiesOf(d), Decoding: decoding}
	l.Payload, l.PayloadBase64 = TextOrBinary(d.Payload)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(l)
}

// Properties returns the JSON object that a line has as "properties".
func Properties(d *client.Delivery) string { return Compact(propertiesOf(d)) }

func propertiesOf(d *client.Delivery) properties {
	p := &d.Properties
	written := properties{
		PayloadFormat: p.PayloadFormat, MessageExpiry: p.MessageExpiry, ContentType: p.ContentType,
		ResponseTopic: p.ResponseTopic, CorrelationData: p.CorrelationData,
	}
	for _, user := range p.User {
		written.User = append(written.User, []string{user.Name, user.Value})
	}
	if len(d.SubscriptionIDs) > 0 {
		written.SubscriptionIDs = d.SubscriptionIDs
	}
	if p.TopicAlias != 0 {
		written.TopicAlias = p.TopicAlias
	}
	return written
}

// TextOrBinary returns a payload as the value of either "payload" or "payload_base64".
func TextOrBinary(payload []byte) (text *string, binary []byte) {
	if utf8.Valid(payload) {
		return new(string(payload)), nil
	}
	return nil, payload
}
