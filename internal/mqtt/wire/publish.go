package wire

import (
	"unsafe"
)

const (
	retainFlag = 1
	dupFlag    = 8
)

// Publish carries a message.
type Publish struct {
	// After Decode, Topic shares the frame's memory, and has not been checked.
	// Clone it to keep it.
	Topic      string
	Payload    []byte
	Properties Properties
	PacketID   uint16
	QoS        byte
	Retain     bool
	Duplicate  bool
}

// Decode fills in p without allocating.
func (p *Publish) Decode(f Frame, v Version) *Error {
	var d decoder
	d.open(f, v)
	p.QoS = f.first >> 1 & 3
	p.Retain = f.first&retainFlag != 0
	p.Duplicate = f.first&dupFlag != 0
	topic := d.binary()
	p.Topic = unsafe.String(unsafe.SliceData(topic), len(topic))
	p.PacketID = 0
	if p.QoS > 0 {
		p.PacketID = d.packetID()
	}
	p.Properties = d.properties(TypePublish)
	p.Payload = d.rest
	return d.err
}

func (p *Publish) bodySize(v Version) int {
	size := 2 + len(p.Topic) + p.Properties.size(v) + len(p.Payload)
	if p.QoS > 0 {
		size += 2
	}
	return size
}

// Size returns the length of the encoded packet.
func (p *Publish) Size(v Version) int {
	body := p.bodySize(v)
	return 1 + varintSize(body) + body
}

// Append implements [Packet].
func (p *Publish) Append(dst []byte, v Version) []byte {
	return append(p.AppendHead(dst, v), p.Payload...)
}

// AppendHead appends all of the packet that comes before its payload.
func (p *Publish) AppendHead(dst []byte, v Version) []byte {
	first := byte(TypePublish)<<4 | p.QoS<<1 | bit(p.Retain, retainFlag) | bit(p.Duplicate, dupFlag)
	body := p.bodySize(v)
	dst = append(dst, first)
	dst = appendVarint(dst, body)
	dst = appendField(dst, p.Topic)
	if p.QoS > 0 {
		dst = appendUint16(dst, p.PacketID)
	}
	return p.Properties.appendTo(dst, v)
}

func bit(set bool, mask byte) byte {
	if set {
		return mask
	}
	return 0
}

// Ack is a PUBACK, PUBREC, PUBREL or PUBCOMP.
type Ack struct {
	Type       Type
	Code       Code
	PacketID   uint16
	Properties Properties
}

// Decode fills in a without allocating.
func (a *Ack) Decode(f Frame, v Version) *Error {
	var d decoder
	d.open(f, v)
	a.Type = f.Type()
	a.PacketID = d.packetID()
	a.Code, a.Properties = d.outcome()
	return d.finish()
}

// Append implements [Packet].
func (a *Ack) Append(dst []byte, v Version) []byte {
	if v != V5 || a.Code == Success && len(a.Properties) == 0 {
		return appendUint16(append(dst, byte(a.Type)<<4|a.Type.flags(), 2), a.PacketID)
	}
	var scratch [8]byte
	body := appendUint16(scratch[:0], a.PacketID)
	body = appendOutcome(body, a.Code, a.Properties)
	return appendFrame(dst, a.Type, body)
}

// outcome reads the reason code and properties that may end an MQTT 5 packet.
func (d *decoder) outcome() (code Code, properties Properties) {
	if d.version == V5 && d.more() {
		code = Code(d.byte())
		if d.more() {
			properties = d.properties(d.packet)
		}
	}
	return code, properties
}

func appendOutcome(dst []byte, code Code, properties Properties) []byte {
	dst = append(dst, byte(code))
	if len(properties) == 0 {
		return dst
	}
	return properties.appendTo(dst, V5)
}
