package wire

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
)

// Properties are MQTT 5 properties in their encoded form, without the length
// in front. That lets the broker forward them, in order, with one copy.
type Properties []byte

// A Property is the identifier of a property.
type Property byte

// The properties of MQTT 5.
const (
	PayloadFormat            Property = 0x01
	MessageExpiry            Property = 0x02
	ContentType              Property = 0x03
	ResponseTopic            Property = 0x08
	CorrelationData          Property = 0x09
	SubscriptionID           Property = 0x0B
	SessionExpiry            Property = 0x11
	AssignedClientID         Property = 0x12
	ServerKeepAlive          Property = 0x13
	AuthenticationMethod     Property = 0x15
	AuthenticationData       Property = 0x16
	RequestProblemInfo       Property = 0x17
	WillDelay                Property = 0x18
	RequestResponseInfo      Property = 0x19
	ResponseInfo             Property = 0x1A
	ServerReference          Property = 0x1C
	ReasonString             Property = 0x1F
	ReceiveMaximum           Property = 0x21
	TopicAliasMaximum        Property = 0x22
	TopicAlias               Property = 0x23
	MaximumQoS               Property = 0x24
	RetainAvailable          Property = 0x25
	UserProperty             Property = 0x26
	MaximumPacketSize        Property = 0x27
	WildcardsAvailable       Property = 0x28
	SubscriptionIDsAvailable Property = 0x29
	SharedAvailable          Property = 0x2A
)

type valueKind byte

const (
	kindFlag valueKind = iota + 1 // one byte, 0 or 1
	kindUint16
	kindUint32
	kindVarint
	kindText
	kindBinary
	kindPair
)

// Sets of packet types, one bit each.
const (
	inConnect    = 1 << TypeConnect
	inConnack    = 1 << TypeConnack
	inDisconnect = 1 << TypeDisconnect
	inMessages   = 1<<TypePublish | 1<<TypeWill
	inAcks       = 1<<TypePuback | 1<<TypePubrec | 1<<TypePubrel | 1<<TypePubcomp
	inReplies    = inConnack | inDisconnect | inAcks | 1<<TypeSuback | 1<<TypeUnsuback
)

// propertyRules is the table in section 2.2.2.2 of the specification.
var propertyRules = [256]struct {
	kind      valueKind
	allowedIn uint32
	nonZero   bool
}{
	PayloadFormat:            {kindFlag, inMessages, false},
	MessageExpiry:            {kindUint32, inMessages, false},
	ContentType:              {kindText, inMessages, false},
	ResponseTopic:            {kindText, inMessages, false},
	CorrelationData:          {kindBinary, inMessages, false},
	SubscriptionID:           {kindVarint, 1<<TypePublish | 1<<TypeSubscribe, true},
	SessionExpiry:            {kindUint32, inConnect | inConnack | inDisconnect, false},
	AssignedClientID:         {kindText, inConnack, false},
	ServerKeepAlive:          {kindUint16, inConnack, false},
	AuthenticationMethod:     {kindText, inConnect | inConnack, false},
	AuthenticationData:       {kindBinary, inConnect | inConnack, false},
	RequestProblemInfo:       {kindFlag, inConnect, false},
	WillDelay:                {kindUint32, 1 << TypeWill, false},
	RequestResponseInfo:      {kindFlag, inConnect, false},
	ResponseInfo:             {kindText, inConnack, false},
	ServerReference:          {kindText, inConnack | inDisconnect, false},
	ReasonString:             {kindText, inReplies, false},
	ReceiveMaximum:           {kindUint16, inConnect | inConnack, true},
	TopicAliasMaximum:        {kindUint16, inConnect | inConnack, false},
	TopicAlias:               {kindUint16, 1 << TypePublish, false},
	MaximumQoS:               {kindFlag, inConnack, false},
	RetainAvailable:          {kindFlag, inConnack, false},
	UserProperty:             {kindPair, inConnect | inMessages | inReplies | 1<<TypeSubscribe | 1<<TypeUnsubscribe, false},
	MaximumPacketSize:        {kindUint32, inConnect | inConnack, true},
	WildcardsAvailable:       {kindFlag, inConnack, false},
	SubscriptionIDsAvailable: {kindFlag, inConnack, false},
	SharedAvailable:          {kindFlag, inConnack, false},
}

// A Value is the value of one property. Its kind decides which fields are set.
type Value struct {
	Int   uint32
	Bytes []byte
	Name  []byte // of a user property
}

func (d *decoder) property() (id Property, v Value) {
	id = Property(d.byte())
	switch propertyRules[id].kind {
	case kindFlag:
		v.Int = uint32(d.byte())
	case kindUint16:
		v.Int = uint32(d.uint16())
	case kindUint32:
		high := d.uint16()
		low := d.uint16()
		v.Int = uint32(high)<<16 | uint32(low)
	case kindVarint:
		v.Int = d.varint()
	case kindText, kindBinary:
		v.Bytes = d.binary()
	case kindPair:
		v.Name = d.binary()
		v.Bytes = d.binary()
	default:
		d.fail(MalformedPacket, fmt.Sprintf("property 0x%02X is unknown", byte(id)))
	}
	return id, v
}

// properties reads and checks the properties that a packet of type t may have.
func (d *decoder) properties(t Type) Properties {
	if d.version != V5 {
		return nil
	}
	block := d.take(int(d.varint()))
	if len(block) == 0 {
		return nil
	}
	after := d.rest
	var seen uint64
	d.rest = block
	for d.more() {
		id, v := d.property()
		rule := propertyRules[id]
		repeatable := id == UserProperty || id == SubscriptionID && t == TypePublish
		switch {
		case rule.allowedIn&(1<<t) == 0:
			d.fail(MalformedPacket, fmt.Sprintf("property 0x%02X does not belong in %v", byte(id), t))
		case seen&(1<<id) != 0 && !repeatable:
			d.fail(ProtocolError, fmt.Sprintf("property 0x%02X is repeated", byte(id)))
		case rule.nonZero && v.Int == 0, rule.kind == kindFlag && v.Int > 1:
			d.fail(ProtocolError, fmt.Sprintf("property 0x%02X cannot be %d", byte(id), v.Int))
		case rule.kind != kindBinary && (!ValidText(v.Name) || !ValidText(v.Bytes)):
			d.fail(MalformedPacket, fmt.Sprintf("property 0x%02X holds NUL or is not UTF-8", byte(id)))
		}
		seen |= 1 << id
	}
	if d.err != nil {
		return nil
	}
	d.rest = after
	return block
}

// All yields the properties in order.
func (p Properties) All() iter.Seq2[Property, Value] {
	return func(yield func(Property, Value) bool) {
		for d := (decoder{rest: p}); d.more(); {
			if !yield(d.property()) {
				return
			}
		}
	}
}

// Get returns the first value of a property.
func (p Properties) Get(id Property) (Value, bool) {
	for d := (decoder{rest: p}); d.more(); {
		have, v := d.property()
		if have == id {
			return v, true
		}
	}
	return Value{}, false
}

// Has reports whether a property is present.
func (p Properties) Has(id Property) bool {
	_, found := p.Get(id)
	return found
}

// Int returns a numeric property, or absent when there is none.
func (p Properties) Int(id Property, absent uint32) uint32 {
	if v, found := p.Get(id); found {
		return v.Int
	}
	return absent
}

// Text returns a string property, or "".
func (p Properties) Text(id Property) string {
	v, _ := p.Get(id)
	return string(v.Bytes)
}

// With appends a property, in the manner of append.
func (p Properties) With(id Property, v Value) Properties {
	p = append(p, byte(id))
	switch propertyRules[id].kind {
	case kindFlag:
		return append(p, byte(v.Int))
	case kindUint16:
		return appendUint16(p, uint16(v.Int))
	case kindUint32:
		return binary.BigEndian.AppendUint32(p, v.Int)
	case kindVarint:
		return appendVarint(p, int(v.Int))
	case kindPair:
		return appendField(appendField(p, v.Name), v.Bytes)
	default:
		return appendField(p, v.Bytes)
	}
}

// WithInt appends a numeric property.
func (p Properties) WithInt(id Property, n uint32) Properties { return p.With(id, Value{Int: n}) }

// WithText appends a string property.
func (p Properties) WithText(id Property, s string) Properties {
	return p.With(id, Value{Bytes: []byte(s)})
}

// Remove deletes some properties in place, in the manner of slices.Delete.
func (p Properties) Remove(ids ...Property) Properties {
	kept := p[:0]
	for d := (decoder{rest: p}); d.more(); {
		from := d.rest
		id, _ := d.property()
		if !slices.Contains(ids, id) {
			kept = append(kept, from[:len(from)-len(d.rest)]...)
		}
	}
	return kept
}

func (p Properties) size(v Version) int {
	if v != V5 {
		return 0
	}
	return varintSize(len(p)) + len(p)
}

func (p Properties) appendTo(dst []byte, v Version) []byte {
	if v != V5 {
		return dst
	}
	return append(appendVarint(dst, len(p)), p...)
}
