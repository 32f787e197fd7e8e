package simulation

import (
	"bytes"
	"encoding/binary"
	"slices"

	"example.com/mq/internal/mqtt/wire"
)

// A job is an acknowledgement that the client has yet to send.
type job struct {
	*receipt // nil for a PUBCOMP
	ack      wire.Ack
}

// subscriptionFor returns the index of the subscription that a topic matches, or -1.
func (r role) subscriptionFor(topic string) int {
	return slices.IndexFunc(r.subscriptions, func(s wire.Subscription) bool { return matches(s.Filter, topic) })
}

// identify returns the message that p carries intact, or nil.
func (c *client) identify(p *wire.Publish) *message {
	all := c.driver.messages
	if len(p.Payload) < numberSize || binary.BigEndian.Uint32(p.Payload) >= uint32(len(all)) {
		return nil
	}
	m := all[binary.BigEndian.Uint32(p.Payload)]
	if m.topic != p.Topic || !bytes.Equal(p.Payload[numberSize:], m.filling()) {
		return nil
	}
	return m
}

func (c *client) receive(p *wire.Publish) {
	d, l := c.driver, c.link
	m := c.identify(p)
	if m == nil {
		d.fault(d.now(), c.id, "it gets %d bytes on %q that nobody published", len(p.Payload), p.Topic)
		return
	}
	if at := c.subscriptionFor(m.topic); at < 0 || p.QoS != min(m.qos, c.subscriptions[at].QoS) {
		d.fault(d.now(), c.id, "it gets %v at QoS %d, which it has not asked for", m, p.QoS)
		return
	}
	r := &receipt{message: m, connection: l.connection, at: d.now(), ackedAt: never, handledBy: never}
	c.receipts = append(c.receipts, r)
	if p.QoS == 0 {
		return
	}
	ack := wire.Ack{Type: wire.TypePuback, PacketID: p.PacketID}
	r.rejected = c.rejects && m.number%7 == 0
	if r.rejected {
		ack.Code = wire.UnspecifiedError
	}
	if p.QoS == 2 {
		ack.Type = wire.TypePubrec
		r.isRepeat = c.unreleased[p.PacketID]
		c.unreleased[p.PacketID] = !r.rejected
	}
	l.jobs = append(l.jobs, job{r, ack})
}

func (c *client) handlePubrel(p *wire.Ack) {
	delete(c.unreleased, p.PacketID)
	c.link.jobs = append(c.link.jobs, job{ack: wire.Ack{Type: wire.TypePubcomp, PacketID: p.PacketID}})
}

// doJobs acknowledges as many deliveries as the client has had time for.
func (c *client) doJobs() {
	d, l := c.driver, c.link
	for len(l.jobs) > 0 && (d.draining || d.now() >= max(l.nextJobAt, c.hangsUntil)) {
		j := l.jobs[0]
		l.jobs = l.jobs[1:]
		c.send(&j.ack)
		l.nextJobAt = d.now() + c.jobTime
		if j.receipt != nil {
			j.ackedAt = d.now()
			l.acks = append(l.acks, j.receipt)
		}
	}
}

// markHandled records that the broker has handled the first n acknowledgements.
func (l *link) markHandled(n int, at moment) {
	for ; l.handled < n; l.handled++ {
		l.acks[l.handled].handledBy = at
	}
}
