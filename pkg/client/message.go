package client

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// A Message is what is published and delivered.
type Message struct {
	Topic      string
	Payload    []byte
	QoS        byte
	Retain     bool
	Properties Properties
	// DefaultContentType is published if Properties has none. On MQTT 3 it is left out, where a
	// property is an error, so it suits a client that may fall back. A delivery never has it.
	DefaultContentType string
}

// Properties travel with a message from publisher to subscriber. MQTT 5 only.
type Properties struct {
	PayloadFormat   *byte   // 1 says that the payload is UTF-8
	MessageExpiry   *uint32 // in seconds
	ContentType     string
	ResponseTopic   string
	CorrelationData []byte
	User            []UserProperty
	// TopicAlias, unless zero, belongs to one connection and is not passed on. The
	// client always sends the topic along with it, and fills it in on receiving.
	TopicAlias uint16
}

// A UserProperty is a name and a value. Names can repeat, and order is kept.
type UserProperty struct{ Name, Value string }

func (p *Properties) isZero() bool {
	return p.PayloadFormat == nil && p.MessageExpiry == nil && p.ContentType == "" &&
		p.ResponseTopic == "" && len(p.CorrelationData) == 0 && len(p.User) == 0 && p.TopicAlias == 0
}

// Check reports what makes a message unfit to publish, on any broker.
func (m *Message) Check() error {
	if m.QoS > 2 {
		return errQoS(m.QoS)
	}
	p := &m.Properties
	if err := match.CheckPublish(m.Topic); err != nil || p.isZero() && m.DefaultContentType == "" {
		return err
	}
	if p.PayloadFormat != nil && *p.PayloadFormat > 1 {
		return fmt.Errorf("the payload format is %d, but must be 0 or 1", *p.PayloadFormat)
	}
	if p.ResponseTopic != "" {
		if err := match.CheckPublish(p.ResponseTopic); err != nil {
			return fmt.Errorf("response topic: %w", err)
		}
	}
	return cmp.Or(
		checkText("content type", cmp.Or(p.ContentType, m.DefaultContentType)),
		checkBinary("correlation data", p.CorrelationData),
		checkUserProperties(p.User),
	)
}

func errQoS(qos byte) error { return fmt.Errorf("the QoS is %d, but must be 0, 1 or 2", qos) }

func checkUserProperties(properties []UserProperty) error {
	for _, p := range properties {
		if err := cmp.Or(checkText("name of a user property", p.Name), checkText("value of a user property", p.Value)); err != nil {
			return err
		}
	}
	return nil
}

// clone returns a message that has no memory in common with m.
func (m *Message) clone() *Message {
	copied := *m
	copied.Payload = slices.Clone(m.Payload)
	p := &copied.Properties
	p.CorrelationData = slices.Clone(p.CorrelationData)
	p.User = slices.Clone(p.User)
	if p.PayloadFormat != nil {
		p.PayloadFormat = new(*p.PayloadFormat)
	}
	if p.MessageExpiry != nil {
		p.MessageExpiry = new(*p.MessageExpiry)
	}
	return &copied
}

func (m *Message) packet() wire.Publish {
	properties := m.Properties.encode()
	if m.DefaultContentType != "" && m.Properties.ContentType == "" { // MQTT 3 writes no properties
		properties = properties.WithText(wire.ContentType, m.DefaultContentType)
	}
	return wire.Publish{Topic: m.Topic, Payload: m.Payload, QoS: m.QoS, Retain: m.Retain, Properties: properties}
}

func (p *Properties) encode() (encoded wire.Properties) {
	if p.PayloadFormat != nil {
		encoded = encoded.WithInt(wire.PayloadFormat, uint32(*p.PayloadFormat))
	}
	if p.MessageExpiry != nil {
		encoded = encoded.WithInt(wire.MessageExpiry, *p.MessageExpiry)
	}
	if p.ContentType != "" {
		encoded = encoded.WithText(wire.ContentType, p.ContentType)
	}
	if p.ResponseTopic != "" {
		encoded = encoded.WithText(wire.ResponseTopic, p.ResponseTopic)
	}
	if len(p.CorrelationData) > 0 {
		encoded = encoded.With(wire.CorrelationData, wire.Value{Bytes: p.CorrelationData})
	}
	if p.TopicAlias != 0 {
		encoded = encoded.WithInt(wire.TopicAlias, uint32(p.TopicAlias))
	}
	return withUserProperties(encoded, p.User)
}

// set is the reverse of encode, for one property.
func (p *Properties) set(id wire.Property, v wire.Value) {
	switch id {
	case wire.PayloadFormat:
		p.PayloadFormat = new(byte(v.Int))
	case wire.MessageExpiry:
		p.MessageExpiry = new(v.Int)
	case wire.ContentType:
		p.ContentType = string(v.Bytes)
	case wire.ResponseTopic:
		p.ResponseTopic = string(v.Bytes)
	case wire.CorrelationData:
		p.CorrelationData = bytes.Clone(v.Bytes)
	case wire.TopicAlias:
		p.TopicAlias = uint16(v.Int)
	case wire.UserProperty:
		p.User = append(p.User, UserProperty{string(v.Name), string(v.Bytes)})
	}
}

func withUserProperties(encoded wire.Properties, properties []UserProperty) wire.Properties {
	for _, user := range properties {
		encoded = encoded.With(wire.UserProperty, wire.Value{Name: []byte(user.Name), Bytes: []byte(user.Value)})
	}
	return encoded
}

// checkBinary refuses a field that is too long for its two-byte length. Encoding does not check that.
func checkBinary(name string, value []byte) error {
	if len(value) > wire.MaxFieldLength {
		return fmt.Errorf("the %s has %d bytes, and MQTT allows 65,535", name, len(value))
	}
	return nil
}

func checkText(name, value string) error {
	if err := checkBinary(name, []byte(value)); err != nil || wire.ValidText([]byte(value)) {
		return err
	}
	return fmt.Errorf("the %s holds NUL or is not UTF-8", name)
}
