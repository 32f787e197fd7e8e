package embedbroker

import (
	"strings"
	"unsafe"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/store"
	"example.com/mq/pkg/match"
)

// maxPropertiesSize bounds the part of a message that is copied for each subscriber.
const maxPropertiesSize = 256 << 10

// An inboundPublish is a client's PUBLISH, checked and ready to route.
type inboundPublish struct {
	message   message
	packetID  uint16
	duplicate bool
	refusal   *wire.Error // why it will not be routed
}

// decodePublish runs outside the lock. Its error ends the connection.
func (c *conn) decodePublish(frame wire.Frame, in *inboundPublish) *wire.Error {
	var p wire.Publish
	if fault := p.Decode(frame, c.version); fault != nil {
		return fault
	}
	if len(p.Properties) > 0 {
		if fault := c.resolveAlias(&p); fault != nil {
			return fault
		}
	}
	p.Topic = c.broker.deliveredTopic(p.Topic)
	in.packetID, in.duplicate, in.refusal = p.PacketID, p.Duplicate, c.broker.checkPublish(&p)
	in.message.set(&p, c.id)
	return nil
}

func (c *conn) resolveAlias(p *wire.Publish) *wire.Error {
	v, aliased := p.Properties.Get(wire.TopicAlias)
	switch alias := uint16(v.Int); {
	case !aliased:
	case alias == 0 || alias > maxAliases: // [MQTT-3.3.2-8], [MQTT-3.3.2-9]
		return wire.Errorf(wire.TopicAliasInvalid, "%d is not between 1 and %d", alias, maxAliases)
	case p.Topic == "":
		if p.Topic = c.inAliases[alias]; p.Topic == "" {
			return wire.Errorf(wire.ProtocolError, "topic alias %d has not been set", alias)
		}
	case c.inAliases[alias] != p.Topic:
		if c.inAliasBytes += len(p.Topic) - len(c.inAliases[alias]); c.inAliasBytes > maxAliasBytes {
			return wire.Errorf(wire.QuotaExceeded, "the topics of its aliases are over the limit of %d bytes", maxAliasBytes)
		}
		if c.inAliases == nil {
			c.inAliases = map[uint16]string{}
		}
		c.inAliases[alias] = strings.Clone(p.Topic)
	}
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

func (c *conn) handlePublish(p *inboundPublish) *wire.Error {
	b, s, m := c.broker, c.session, &p.message
	ack := wire.Ack{Type: wire.TypePuback, PacketID: p.packetID}
	if m.qos == 2 {
		ack.Type = wire.TypePubrec
		// A repeat on a new connection must have DUP set. Without it, the client
		// has lost its state, and this is another message.
		if u, found := s.unreleased[p.packetID]; found && (p.duplicate || u.sentOn == c.number) { // [MQTT-4.3.3-10]
			c.awaitRelease(p.packetID)
			c.acknowledge(ack)
			return nil
		}
	}
	if m.qos > 0 && c.version == wire.V5 && c.awaitingRelease+c.hold.qos1 >= int(c.receiveMaximum) { // [MQTT-3.3.4-7]
		p.refusal = wire.Errorf(wire.ReceiveMaximumExceeded, "more than %d publishes are unacknowledged", c.receiveMaximum)
	}
	if p.refusal == nil {
		p.refusal = b.checkPermission(s.id, s.permissions, m.topic)
	}
	if p.refusal == nil {
		ack.Code, p.refusal = b.publish(m, c)
	}
	if p.refusal != nil {
		return c.refuse(p, ack)
	}
	if m.qos == 2 {
		c.awaitRelease(p.packetID)
	}
	if m.qos > 0 {
		c.acknowledge(ack)
	}
	return nil
}

// refuse tells the publisher in the acknowledgement if it can, and otherwise
// returns the error that ends the connection. The acknowledgement has no reason
// string, because some clients cannot parse properties there.
func (c *conn) refuse(p *inboundPublish, ack wire.Ack) *wire.Error {
	b, m := c.broker, &p.message
	ack.Code = p.refusal.Code
	b.countRefusal(Refusal{OpPublish, reasonFor(ack.Code)})
	fitsInAck := ack.Code == wire.QuotaExceeded || ack.Code == wire.NotAuthorized ||
		ack.Code == wire.TopicNameInvalid && match.CheckTopic(m.topic) == nil && !b.like.DisconnectsOver(m.topic)
	switch {
	case m.qos == 0 && ack.Code == wire.NotAuthorized: // closing would also lose what it may publish
	case fitsInAck && m.qos > 0 && c.version == wire.V5:
		c.acknowledge(ack)
	case ack.Code == wire.NotAuthorized && b.config.WhenDenied == DropWhenDenied:
		b.stats.Dropped[DropDenied]++ // MQTT 3 leaves the code out, so the client takes it for accepted
		c.acknowledge(ack)
	default:
		return p.refusal // end logs it
	}
	b.noteRefusedPublish(c.session.queue.owner, p.refusal)
	return nil
}

// unreleased is a QoS 2 publish that awaits its PUBREL.
type unreleased struct {
	sentOn uint64 // the number of the connection that last sent it
	record store.Number
}

func (s *session) setUnreleased(id uint16, u unreleased) {
	if s.unreleased == nil {
		s.unreleased = map[uint16]unreleased{}
	}
	s.unreleased[id] = u
}

func (c *conn) awaitRelease(id uint16) {
	s := c.session
	u := s.unreleased[id]
	if s.record != 0 {
		if c.awaitDisk(); u.record == 0 {
			u.record = c.broker.journal.add(&store.Unreleased{Session: s.record, PacketID: id})
		}
	}
	if u.sentOn != c.number {
		c.awaitingRelease++
	}
	s.setUnreleased(id, unreleased{c.number, u.record})
}

func (c *conn) handlePubrel(id uint16) {
	s, reply := c.session, wire.Ack{Type: wire.TypePubcomp, PacketID: id}
	u, found := s.unreleased[id]
	if !found {
		reply.Code = wire.PacketIDNotFound
	} else if u.sentOn == c.number {
		c.awaitingRelease--
	}
	delete(s.unreleased, id)
	if s.record != 0 { // or else, after a crash, the next message with this id would pass for a repeat
		c.broker.journal.remove(store.Unreleaseds, u.record)
		c.awaitDisk()
	}
	c.replyAck(reply)
}
