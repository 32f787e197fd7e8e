package embedbroker

import (
	"crypto/rand"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/sys"
	"example.com/mq/internal/mqtt/wire"
)

// maxAliases is the most topic aliases on a connection, in each direction.
const maxAliases = 128

// MQTT 3 has no Receive Maximum, so the broker picks the window. A group
// member's is small, so that one slow worker cannot hoard the backlog.
const (
	mqtt3Window      = 1024
	mqtt3GroupWindow = 64
	// bridgeQoS2Window is mosquitto's default max_inflight_messages. With so many QoS 2
	// messages unfinished, its bridge discards the next, though it has announced no limit.
	bridgeQoS2Window = 20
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
	c.keepAlive = clock.Seconds(uint32(p.KeepAlive))
	c.isBridge = isBridge(p)
	c.Window, c.GroupWindow, c.QoS2Window = mqtt3Window, mqtt3GroupWindow, wire.MaxInFlight
	if c.isBridge && !p.Properties.Has(wire.ReceiveMaximum) {
		c.QoS2Window = bridgeQoS2Window
	}
	if c.version() != wire.V5 {
		return nil
	}
	c.Window = int(p.Properties.Int(wire.ReceiveMaximum, wire.MaxInFlight))
	c.GroupWindow = c.Window
	c.Outbox.MaxAliases = int(min(p.Properties.Int(wire.TopicAliasMaximum, 0), maxAliases))

	required := c.requiredProperties(p)
	// A client can do without the offers, if its Maximum Packet Size has no room for them.
	var offers wire.Properties
	offer := func(id wire.Property, value int) {
		if more := offers.WithInt(id, uint32(value)); connackSize(more)+len(required) <= c.Outbox.MaxPacketSize {
			offers = more
		}
	}
	offer(wire.ReceiveMaximum, config.ReceiveMaximum)
	offer(wire.MaximumPacketSize, config.MaxPacketSize)
	offer(wire.TopicAliasMaximum, maxAliases)

	c.receiveMaximum = uint16(offers.Int(wire.ReceiveMaximum, wire.MaxInFlight))
	c.keepAlive = clock.Seconds(required.Int(wire.ServerKeepAlive, uint32(p.KeepAlive)))
	return append(offers, required...)
}

// isBridge recognises a mosquitto bridge by the flag in its CONNECT. MQTT 5 has no such flag, so
// there it goes by the will.
func isBridge(p *wire.Connect) bool {
	if p.Version != wire.V5 {
		return p.Bridge
	}
	return p.Will != nil && sys.IsStateTopicOf(p.ClientID, p.Will.Topic)
}

// requiredProperties returns what an MQTT 5 client must be told.
func (c *conn) requiredProperties(p *wire.Connect) (required wire.Properties) {
	config := &c.broker.config
	if config.maxQoS() < 2 { // [MQTT-3.2.2-9]
		required = required.WithInt(wire.MaximumQoS, uint32(config.maxQoS()))
	}
	if config.NoRetain {
		required = required.WithInt(wire.RetainAvailable, 0)
	}
	if asked := requestedExpiry(p); config.limitExpiry(asked) != asked {
		required = required.WithInt(wire.SessionExpiry, config.limitExpiry(asked))
	}
	if p.ClientID == "" { // [MQTT-3.2.2-16]
		required = required.WithText(wire.AssignedClientID, c.id)
	}
	if most := config.MaxKeepAlive; most > 0 && (p.KeepAlive == 0 || clock.Seconds(uint32(p.KeepAlive)) > most) {
		required = required.WithInt(wire.ServerKeepAlive, uint32(most/time.Second))
	}
	return required
}

// connackSize is right for under 125 bytes of properties, where each length takes one byte.
func connackSize(properties wire.Properties) int { return 5 + len(properties) }

// makeUpID returns an id for a client that sent none, short enough for its CONNACK.
func (c *conn) makeUpID(p *wire.Connect) string {
	room := c.Outbox.MaxPacketSize - connackSize(c.requiredProperties(p))
	if room < madeUpLength {
		return rand.Text()[:max(room, minMadeUpLength)]
	}
	return (madeUpPrefix + rand.Text())[:madeUpLength]
}

func (c *conn) checkConnackFits(p *wire.Connect) *wire.Error { // [MQTT-3.1.2-24]
	if size := connackSize(c.requiredProperties(p)); size > c.Outbox.MaxPacketSize {
		return wire.Errorf(wire.PacketTooLarge, "the CONNACK needs %d bytes, and the client allows %d", size, c.Outbox.MaxPacketSize)
	}
	return nil
}

// requestedExpiry returns for how many seconds the client wants its session to outlast the connection.
func requestedExpiry(p *wire.Connect) uint32 {
	if p.Version != wire.V5 && !p.CleanStart {
		return wire.NeverExpires
	}
	return p.Properties.Int(wire.SessionExpiry, 0)
}
