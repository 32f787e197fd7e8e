package embedbroker

import (
	"crypto/rand"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// The most topic aliases on a connection, and bytes in their topics, in each direction.
const (
	maxAliases    = 128
	maxAliasBytes = 128 << 10
)

const (
	// An id that the broker makes up has 23 bytes, or as few as 8 for a client
	// that takes only tiny packets. Those are 40 random bits.
	madeUpPrefix    = "auto-"
	madeUpLength    = 23
	minMadeUpLength = 8
)

// negotiate takes the client's limits, and returns the broker's for the CONNACK.
func (c *conn) negotiate(p *wire.Connect) wire.Properties {
	config := &c.broker.config
	c.keepAlive, c.window, c.groupWindow = seconds(uint32(p.KeepAlive)), legacyWindow, legacyGroupWindow
	c.isBridge, c.qos2Window = isBridge(p), wire.MaxInFlight
	if c.isBridge && !p.Properties.Has(wire.ReceiveMaximum) {
		c.qos2Window = bridgeQoS2Window
	}
	if c.version != wire.V5 {
		return nil
	}
	c.window = int(p.Properties.Int(wire.ReceiveMaximum, wire.MaxInFlight))
	c.groupWindow = c.window
	c.maxAliases = int(min(p.Properties.Int(wire.TopicAliasMaximum, 0), maxAliases))

	// A client can do without these, if its Maximum Packet Size has no room for them.
	terms := c.terms(p)
	var offers wire.Properties
	offer := func(id wire.Property, value int) {
		if more := offers.WithInt(id, uint32(value)); connackSize(more)+len(terms) <= c.maxPacketSize {
			offers = more
		}
	}
	offer(wire.ReceiveMaximum, config.ReceiveMaximum)
	offer(wire.MaximumPacketSize, config.MaxPacketSize)
	offer(wire.TopicAliasMaximum, maxAliases)

	c.receiveMaximum = uint16(offers.Int(wire.ReceiveMaximum, wire.MaxInFlight))
	c.keepAlive = seconds(terms.Int(wire.ServerKeepAlive, uint32(p.KeepAlive)))
	return append(offers, terms...)
}

// isBridge knows a mosquitto bridge by its flag or, on MQTT 5, which has none, by its will.
func isBridge(p *wire.Connect) bool {
	if p.Version != wire.V5 {
		return p.Bridge
	}
	return p.Will != nil && isStateTopicOf(p.ClientID, p.Will.Topic)
}

// terms returns the properties that an MQTT 5 client must be told.
func (c *conn) terms(p *wire.Connect) (terms wire.Properties) {
	config := &c.broker.config
	if config.maxQoS() < 2 { // [MQTT-3.2.2-9]
		terms = terms.WithInt(wire.MaximumQoS, uint32(config.maxQoS()))
	}
	if config.NoRetain {
		terms = terms.WithInt(wire.RetainAvailable, 0)
	}
	if asked := requestedExpiry(p); config.limitExpiry(asked) != asked {
		terms = terms.WithInt(wire.SessionExpiry, config.limitExpiry(asked))
	}
	if p.ClientID == "" { // [MQTT-3.2.2-16]
		terms = terms.WithText(wire.AssignedClientID, c.id)
	}
	if most := config.MaxKeepAlive; most > 0 && (p.KeepAlive == 0 || seconds(uint32(p.KeepAlive)) > most) {
		terms = terms.WithInt(wire.ServerKeepAlive, uint32(most/time.Second))
	}
	return terms
}

// connackSize holds for under 125 bytes of properties, where each length takes one byte.
func connackSize(properties wire.Properties) int { return 5 + len(properties) }

// makeUpID is for a connection that has no id yet.
func (c *conn) makeUpID(p *wire.Connect) string {
	room := c.maxPacketSize - connackSize(c.terms(p))
	if room < madeUpLength {
		return rand.Text()[:max(room, minMadeUpLength)]
	}
	return (madeUpPrefix + rand.Text())[:madeUpLength]
}

func (c *conn) checkConnackFits(p *wire.Connect) *wire.Error { // [MQTT-3.1.2-24]
	if size := connackSize(c.terms(p)); size > c.maxPacketSize {
		return wire.Errorf(wire.PacketTooLarge, "the CONNACK needs %d bytes, and the client allows %d", size, c.maxPacketSize)
	}
	return nil
}
