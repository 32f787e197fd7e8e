package bolt

import (
	"bytes"
	"encoding/binary"

	"example.com/mq/internal/store"
)

// Deliveries are too many for CBOR, so they have an encoding of their own, made of varints.

func appendNumber[N store.Number | int | int64 | uint16 | uint32 | byte](to []byte, n N) []byte {
	return binary.AppendUvarint(to, uint64(n))
}

func appendBytes[B string | []byte](to []byte, b B) []byte {
	return append(appendNumber(to, len(b)), b...)
}

// A decoder reads a body from its start. After an error it is at the end, and returns zeros.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail() { d.rest, d.err = nil, damaged("a record ends too soon") }

func (d *decoder) number() store.Number {
	if len(d.rest) > 0 && d.rest[0] < 0x80 { // most numbers are a single byte
		n := d.rest[0]
		d.rest = d.rest[1:]
		return store.Number(n)
	}
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return store.Number(n)
}

// bytes returns a part of the body, or nil for one that is empty.
func (d *decoder) bytes() []byte {
	size := d.number()
	if size > store.Number(len(d.rest)) {
		d.fail()
		return nil
	}
	if size == 0 {
		return nil
	}
	b := d.rest[:size:size]
	d.rest = d.rest[size:]
	return b
}

// The flags of an entry and of a message. The two lowest bits are the QoS.
const (
	qosMask      = 0x03
	retainFlag   = 0x04
	expiryFlag   = 0x08
	takenFlag    = 0x10
	receivedFlag = 0x20
)

func flagIf(isSet bool, flag byte) byte {
	if isSet {
		return flag
	}
	return 0
}

func appendMessage(to []byte, m *store.Message) []byte {
	to = appendNumber(to, m.QoS|flagIf(m.Retain, retainFlag)|flagIf(m.HasExpiry, expiryFlag))
	to = appendNumber(to, m.Arrived)
	to = appendNumber(to, m.Lifetime)
	to = appendBytes(to, m.Topic)
	to = appendBytes(to, m.Publisher)
	to = appendBytes(to, m.Properties)
	return appendBytes(to, m.Payload)
}

// A messageDecoder gives messages that follow one another the same strings where it can.
type messageDecoder struct{ topic, publisher string }

func (md *messageDecoder) decode(body []byte) (*store.Message, error) {
	d := decoder{rest: body}
	flags := byte(d.number())
	m := &store.Message{QoS: flags & qosMask, Retain: flags&retainFlag != 0, HasExpiry: flags&expiryFlag != 0}
	m.Arrived = int64(d.number())
	m.Lifetime = uint32(d.number())
	if topic := d.bytes(); string(topic) != md.topic {
		md.topic = string(topic)
	}
	if publisher := d.bytes(); string(publisher) != md.publisher {
		md.publisher = string(publisher)
	}
	m.Topic, m.Publisher = md.topic, md.publisher
	m.Properties = bytes.Clone(d.bytes())
	m.Payload = bytes.Clone(d.bytes())
	return m, d.err
}

// An entry is a delivery as it is stored. Its slices are only good during the transaction.
type entry struct {
	number store.Number
	store.State
	messageSize int
	hasExpiry   bool
	// The message is either in the messages bucket, under this key, or else encoded here.
	messageKey store.Number
	message    []byte
}

func (e *entry) appendTo(to []byte) []byte {
	flags := e.QoS | flagIf(e.Retain, retainFlag) | flagIf(e.hasExpiry, expiryFlag) | flagIf(e.Taken, takenFlag) | flagIf(e.Received, receivedFlag)
	to = appendNumber(to, e.number)
	to = appendNumber(to, flags)
	if e.Taken {
		to = appendNumber(to, e.PacketID)
		to = appendNumber(to, e.Session)
	}
	to = appendBytes(to, e.Identifiers)
	to = appendNumber(to, e.messageSize)
	to = appendNumber(to, e.messageKey)
	if e.messageKey == 0 {
		to = appendBytes(to, e.message)
	}
	return to
}

// entry reads the next entry into e, and returns its encoding.
func (d *decoder) entry(e *entry) (encoded []byte) {
	start := d.rest
	*e = entry{number: d.number()}
	flags := byte(d.number())
	e.QoS, e.Retain, e.hasExpiry = flags&qosMask, flags&retainFlag != 0, flags&expiryFlag != 0
	e.Taken, e.Received = flags&takenFlag != 0, flags&receivedFlag != 0
	if e.Taken {
		e.PacketID = uint16(d.number())
		e.Session = d.number()
	}
	e.Identifiers = d.bytes()
	e.messageSize = int(d.number())
	e.messageKey = d.number()
	if e.messageKey == 0 {
		e.message = d.bytes()
	}
	return start[:len(start)-len(d.rest)]
}

// eachEntry visits entries that follow one another, until the first error.
func eachEntry(entries []byte, visit func(e *entry, encoded []byte) error) error {
	var e entry
	for d := (decoder{rest: entries}); len(d.rest) > 0; {
		encoded := d.entry(&e)
		if d.err != nil {
			return d.err
		}
		if err := visit(&e, encoded); err != nil {
			return err
		}
	}
	return nil
}
