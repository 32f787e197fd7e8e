package simulation

import (
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// sendBuffer is how much may wait in a socket before its client publishes no more.
const sendBuffer = 256 << 10

// An exchange is a QoS 2 publish that has had no PUBCOMP. The client finishes it on its next
// connection. It never repeats one at QoS 1, so that any duplicate is the broker's.
type exchange struct {
	*message
	packetID uint16
}

// publish sends the burst of this tick, if there is one.
func (c *client) publish() {
	d, l := c.driver, c.link
	if c.load == nil || d.now() > d.duration || c.random.Float64() > c.load.burstsPerSecond*tick.Seconds() {
		return
	}
	for range between(c.random, 1, c.load.burst) {
		_, unsent, _ := l.socket.state()
		if unsent > sendBuffer || c.load.window > 0 && len(l.unanswered) >= c.load.window || d.inLockstep && l.open.to != never {
			return
		}
		m, packetID := c.newMessage(), c.nextPacketID()
		if m.qos == 2 {
			c.unfinished = append(c.unfinished, &exchange{m, packetID})
		}
		c.attempt(m, packetID)
		if d.inLockstep {
			c.flush()
		}
	}
}

func (c *client) newMessage() *message {
	d := c.driver
	m := &message{
		number: len(d.messages), publisher: c, acceptedAt: never, confirmedAt: never,
		topic: pick(c.random, c.load.topics...),
		qos:   pick(c.random, c.load.levels...),
		size:  between(c.random, c.load.minSize, c.load.maxSize),
	}
	if c.load.expires && c.version == wire.V5 {
		m.expiry = pick(c.random, 0, time.Second, 3*time.Second)
	}
	for d.byLine[publishLine{c.id, m.topic, m.size}] != nil {
		m.size++
	}
	d.byLine[publishLine{c.id, m.topic, m.size}] = m
	d.messages = append(d.messages, m)
	return m
}

func (c *client) attempt(m *message, packetID uint16) {
	l := c.link
	p := &wire.Publish{Topic: m.topic, QoS: m.qos, PacketID: packetID, Payload: m.payload(), Duplicate: len(m.attempts) > 0}
	if m.expiry > 0 {
		p.Properties = p.Properties.WithInt(wire.MessageExpiry, uint32(m.expiry/time.Second))
	}
	c.send(p)
	a := &attempt{message: m, connection: l.connection, sentAt: c.driver.now(), answeredAt: never, isRepeat: m.acceptedAt != never, acksBefore: len(l.acks)}
	m.attempts, l.attempts = append(m.attempts, a), append(l.attempts, a)
	if m.qos > 0 {
		l.unanswered[packetID] = a
	}
	if a.isRepeat {
		c.driver.met[repeatedAtQoS2]++
	}
}

func (c *client) repeatUnfinished() {
	for _, e := range c.unfinished {
		if e.confirmedAt == never {
			c.attempt(e.message, e.packetID)
		} else {
			c.send(&wire.Ack{Type: wire.TypePubrel, PacketID: e.packetID})
		}
	}
}

// wasAccepted is told of the log's line for a publish.
func (c *client) wasAccepted(m *message, at moment) {
	if m.acceptedAt != never {
		c.driver.fault(at, c.id, "%v is accepted for the second time", m)
	}
	a := m.attempts[len(m.attempts)-1]
	m.acceptedAt, a.accepted = at, true
	if l := c.link; l != nil && l.connection == a.connection {
		l.markHandled(a.acksBefore, at)
	}
}

// handleAnswer takes a PUBACK, PUBREC or PUBCOMP.
func (c *client) handleAnswer(ack *wire.Ack) {
	d, l := c.driver, c.link
	if ack.Type == wire.TypePubcomp || ack.Code.Failed() {
		c.unfinished = slices.DeleteFunc(c.unfinished, func(e *exchange) bool { return e.packetID == ack.PacketID })
	}
	if ack.Type == wire.TypePubcomp {
		return
	}
	a := l.unanswered[ack.PacketID]
	if a == nil {
		d.fault(d.now(), c.id, "it gets a %v for packet %d, which awaits none", ack.Type, ack.PacketID)
		return
	}
	delete(l.unanswered, ack.PacketID)
	a.answeredAt, a.refused = d.now(), ack.Code.Failed()
	if a.refused != (a.acceptedAt == never) || a.refused && ack.Code != wire.QuotaExceeded {
		d.fault(d.now(), c.id, "%v was %s, and is answered with %v", a.message, a.verdict(), ack.Code)
	}
	if a.refused {
		return
	}
	a.confirmedAt = d.now()
	if a.qos == 2 {
		c.send(&wire.Ack{Type: wire.TypePubrel, PacketID: ack.PacketID})
	}
}

// checkWaitIsLogged is for a client that has read all there is. Whatever it still waits for, the broker is holding back.
func (c *client) checkWaitIsLogged() {
	d, l := c.driver, c.link
	_, unsent, _ := l.socket.state()
	switch {
	case unsent > 0:
		d.met[notRead]++
	case len(l.unanswered) > 0:
		d.met[acksWithheld]++
	default:
		return
	}
	if !d.slowedInLog[c.id] {
		d.fault(d.now(), c.id, "it waits with %d bytes unsent and %d publishes unanswered, and the log names no cause", unsent, len(l.unanswered))
	}
}
