package outbox

import (
	"slices"
	"strings"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

const (
	// MaxAliasBytes bounds the topics of one connection's aliases, in each direction.
	MaxAliasBytes = 128 << 10
	// aliasSize is the most that a Topic Alias adds: itself, and a byte on each of two lengths.
	aliasSize = 5
)

// Publish buffers d as a PUBLISH. It does not, and returns false, if that would be over the
// client's Maximum Packet Size [MQTT-3.1.2-24]. The outbox must have room.
func (o *Outbox) Publish(d message.Delivery, packetID uint16, duplicate bool) bool {
	p := wire.Publish{PacketID: packetID, Duplicate: duplicate}
	o.fillPacket(&p, d)
	size := p.Size(o.Version)
	if size > o.MaxPacketSize {
		return false
	}
	o.gateIfExactlyOnce(d)
	if o.MaxAliases > 0 && size+aliasSize <= o.MaxPacketSize {
		o.applyAlias(&p)
	}
	before := len(o.buffer)
	if before == 0 { // batches tend to repeat, and growing step by step would copy all twice
		o.buffer = netio.Grow(o.buffer, min(o.lastWrite, o.flusher.batchBytes))
	}
	o.buffer = netio.Grow(o.buffer, size+aliasSize-len(p.Payload))
	o.buffer = p.AppendHead(o.buffer, o.Version)
	o.flusher.traffic.Count(len(o.buffer)-before, len(p.Payload))
	if len(p.Payload) < bufferLimit {
		o.buffer = append(netio.Grow(o.buffer, len(p.Payload)), p.Payload...)
	} else {
		o.attach(d.Message)
	}
	o.scheduleFlush()
	return true
}

// Pubrel buffers the PUBREL of a QoS 2 delivery.
func (o *Outbox) Pubrel(d message.Delivery, packetID uint16) {
	o.gateIfExactlyOnce(d)
	o.ReplyAck(wire.Ack{Type: wire.TypePubrel, PacketID: packetID})
}

// gateIfExactlyOnce comes before each packet of a delivery. Exactly once rests on both
// sides knowing the same after a crash, so at QoS 2 the disk must know first.
func (o *Outbox) gateIfExactlyOnce(d message.Delivery) {
	if d.QoS == 2 && d.Stored != nil {
		o.GateOnChanges()
	}
}

// Fits reports whether d is within the client's Maximum Packet Size.
func (o *Outbox) Fits(d message.Delivery) bool {
	var p wire.Publish
	o.fillPacket(&p, d)
	return p.Size(o.Version) <= o.MaxPacketSize
}

// fillPacket sets up the PUBLISH for d. Its properties last until the next call, on any outbox.
func (o *Outbox) fillPacket(p *wire.Publish, d message.Delivery) {
	p.Topic, p.Payload, p.Properties, p.QoS, p.Retain = d.Topic, d.Payload, d.Properties, d.QoS, d.Retain
	addsProperties := !d.IDs.IsEmpty() || d.HasExpiry || o.MaxAliases > 0
	if o.Version != wire.V5 || !addsProperties {
		return
	}
	f := o.flusher
	f.properties = append(f.properties[:0], d.Properties...)
	f.properties = append(f.properties, d.IDs.Encoded()...)
	if d.HasExpiry {
		f.properties = f.properties.WithInt(wire.MessageExpiry, d.SecondsLeft(f.clock.Now()))
	}
	f.properties = slices.Grow(f.properties, aliasSize)
	p.Properties = f.properties
}

// applyAlias gives aliases to the first topics that the client gets, and never
// reassigns one: with more topics than aliases, that would only add bytes.
func (o *Outbox) applyAlias(p *wire.Publish) {
	alias, known := o.aliases[p.Topic]
	switch {
	case known:
		p.Topic = ""
	case len(o.aliases) < o.MaxAliases && o.aliasBytes+len(p.Topic) <= MaxAliasBytes:
		if o.aliases == nil {
			o.aliases = map[string]uint16{}
		}
		alias = uint16(len(o.aliases) + 1)
		o.aliases[strings.Clone(p.Topic)] = alias
		o.aliasBytes += len(p.Topic)
	default:
		return
	}
	p.Properties = p.Properties.WithInt(wire.TopicAlias, uint32(alias))
}
