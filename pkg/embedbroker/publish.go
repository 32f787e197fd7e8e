package embedbroker

import (
	"cmp"
	"strings"
	"unsafe"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/outbox"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// maxPropertiesSize bounds the part of a message that is copied for each subscriber.
const maxPropertiesSize = 256 << 10

// maxCopyUnderLock is the largest payload that borrows the read buffer. A larger one is copied beforehand.
const maxCopyUnderLock = 512 << 10

// An inboundPublish is a client's PUBLISH, checked and ready to route.
type inboundPublish struct {
	message   message.Message
	kept      *message.Message // a copy to route in its place, or nil
	packetID  uint16
	duplicate bool
	refusal   *wire.Error // why it will not be routed
}

// decodePublish runs outside the lock. Its error ends the connection.
func (c *conn) decodePublish(frame wire.Frame, in *inboundPublish) *wire.Error {
	var p wire.Publish
	if fault := p.Decode(frame, c.version()); fault != nil {
		return fault
	}
	if len(p.Properties) > 0 {
		if fault := c.resolveAlias(&p); fault != nil {
			return fault
		}
	}
	p.Topic = c.broker.deliveredTopic(p.Topic)
	in.packetID, in.duplicate = p.PacketID, p.Duplicate
	in.refusal = c.broker.checkPublish(&p)
	in.message.Set(&p, c.id)
	if len(p.Payload) > maxCopyUnderLock {
		in.kept = in.message.Keep()
	}
	return nil
}

// resolveAlias fills in the topic from its alias, or remembers the alias for a topic.
func (c *conn) resolveAlias(p *wire.Publish) *wire.Error {
	v, aliased := p.Properties.Get(wire.TopicAlias)
	if !aliased {
		return nil
	}
	alias := uint16(v.Int)
	if alias == 0 || alias > maxAliases { // [MQTT-3.3.2-8], [MQTT-3.3.2-9]
		return wire.Errorf(wire.TopicAliasInvalid, "%d is not between 1 and %d", alias, maxAliases)
	}
	if p.Topic != "" {
		return c.setAlias(alias, p.Topic)
	}
	p.Topic = c.aliases[alias]
	if p.Topic == "" {
		return wire.Errorf(wire.ProtocolError, "topic alias %d has not been set", alias)
	}
	return nil
}

func (c *conn) setAlias(alias uint16, topic string) *wire.Error {
	old := c.aliases[alias]
	if old == topic {
		return nil
	}
	c.aliasBytes += len(topic) - len(old)
	if c.aliasBytes > outbox.MaxAliasBytes {
		return wire.Errorf(wire.QuotaExceeded, "the topics of its aliases are over the limit of %d bytes", outbox.MaxAliasBytes)
	}
	if c.aliases == nil {
		c.aliases = map[uint16]string{}
	}
	c.aliases[alias] = strings.Clone(topic)
	return nil
}

// checkPublish returns why a message or a will cannot be accepted.
func (b *Broker) checkPublish(p *wire.Publish) *wire.Error {
	c := &b.config
	if err := b.like.CheckPublish(p.Topic); err != nil {
		return wire.Errorf(topicFaultCode(p.Topic), "%v", err)
	}
	switch {
	case c.tooDeep(p.Topic):
		return wire.Errorf(wire.TopicNameInvalid, "%.120q has more than %d levels", p.Topic, c.MaxLevels)
	case b.like.MaxPayload > 0 && len(p.Payload) > b.like.MaxPayload:
		return wire.Errorf(wire.PacketTooLarge, "%s allows %d bytes in a payload, and this has %d", b.like.Title, b.like.MaxPayload, len(p.Payload))
	case c.MaxPayloadSize > 0 && len(p.Payload) > c.MaxPayloadSize:
		return wire.Errorf(wire.PacketTooLarge, "a payload of %d bytes is over the limit of %d", len(p.Payload), c.MaxPayloadSize)
	case p.QoS > c.maxQoS(): // [MQTT-3.2.2-11], [MQTT-3.2.2-12]
		return wire.Errorf(wire.QoSNotSupported, "the highest QoS here is %d", c.maxQoS())
	case p.Retain && b.like.CheckRetain(p.Topic) != nil:
		return wire.Errorf(wire.RetainNotSupported, "%v", b.like.CheckRetain(p.Topic))
	case p.Retain && c.NoRetain: // [MQTT-3.2.2-13], [MQTT-3.2.2-14]
		return wire.Errorf(wire.RetainNotSupported, "this broker keeps no retained messages")
	case len(p.Properties) == 0:
		return nil
	case len(p.Properties) > maxPropertiesSize:
		return wire.Errorf(wire.PacketTooLarge, "%d bytes of properties are over the limit of %d", len(p.Properties), maxPropertiesSize)
	case p.Properties.Has(wire.SubscriptionID): // [MQTT-3.3.4-6]
		return wire.Errorf(wire.ProtocolError, "only a broker puts a subscription identifier in a PUBLISH")
	}
	if topic, found := p.Properties.Get(wire.ResponseTopic); found {
		if err := match.CheckTopic(unsafe.String(unsafe.SliceData(topic.Bytes), len(topic.Bytes))); err != nil { // [MQTT-3.3.2-14]
			return wire.Errorf(wire.ProtocolError, "response topic: %v", err)
		}
	}
	return nil
}

func topicFaultCode(topic string) wire.Code {
	switch {
	case topic == "":
		return wire.ProtocolError
	case !wire.ValidText([]byte(topic)):
		return wire.MalformedPacket
	}
	return wire.TopicNameInvalid
}

// handlePublish routes a message and acknowledges it. Its error ends the connection.
func (c *conn) handlePublish(p *inboundPublish) *wire.Error {
	s, m := c.session, cmp.Or(p.kept, &p.message)
	ack := wire.Ack{Type: wire.TypePuback, PacketID: p.packetID}
	if m.QoS == 2 {
		ack.Type = wire.TypePubrec
		if s.IsRepeat(p.packetID, p.duplicate) {
			s.AwaitRelease(p.packetID)
			c.Publisher.Acknowledge(ack)
			return nil
		}
	}
	refusal := p.refusal
	if m.QoS > 0 && c.version() == wire.V5 && c.Unacknowledged() >= int(c.receiveMaximum) { // [MQTT-3.3.4-7]
		refusal = wire.Errorf(wire.ReceiveMaximumExceeded, "more than %d publishes are unacknowledged", c.receiveMaximum)
	}
	if refusal == nil {
		ack.Code, refusal = c.broker.router.Publish(m, s)
	}
	if refusal != nil {
		return c.refusePublish(m, ack, refusal)
	}
	if m.QoS == 2 {
		s.AwaitRelease(p.packetID)
	}
	if m.QoS > 0 {
		c.Publisher.Acknowledge(ack)
	}
	return nil
}

// refusePublish tells the publisher in the acknowledgement if it can, and otherwise
// returns the error that ends the connection. The acknowledgement has no reason
// string, because some clients cannot parse properties there.
func (c *conn) refusePublish(m *message.Message, ack wire.Ack, refusal *wire.Error) *wire.Error {
	b := c.broker
	b.countRefusal(OpPublish, report.ReasonFor(refusal.Code))
	ack.Code = refusal.Code
	denied := ack.Code == wire.NotAuthorized
	fitsInAck := denied || ack.Code == wire.QuotaExceeded ||
		ack.Code == wire.TopicNameInvalid && match.CheckTopic(m.Topic) == nil && !b.like.DisconnectsOver(m.Topic)
	switch {
	case denied && m.QoS == 0:
		// There is no way to tell the client, and closing would also lose what it may publish.
	case fitsInAck && m.QoS > 0 && c.version() == wire.V5:
		c.Publisher.Acknowledge(ack)
	case denied && b.config.WhenDenied == DropWhenDenied:
		// MQTT 3 has no code in its acknowledgement, so the client takes the message for accepted.
		b.report.CountDenied(1)
		c.Publisher.Acknowledge(ack)
	default:
		return refusal // End logs it
	}
	b.report.LogRefusedPublish(c.id, refusal)
	return nil
}

func (c *conn) handlePubrel(packetID uint16) {
	reply := wire.Ack{Type: wire.TypePubcomp, PacketID: packetID}
	found := c.session.HandlePubrel(packetID)
	if !found {
		reply.Code = wire.PacketIDNotFound
	}
	c.Outbox.ReplyAck(reply)
}
