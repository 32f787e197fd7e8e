package client

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho/session"

	"example.com/mq/internal/mqtt/wire"
)

// This file carries unconfirmed publishes over to a broker that knows nothing
// of them. Within a session that was resumed, paho sends them again itself.

// continuesSession reports whether the session that a broker says it has is the
// one that the last connection left. Brokers that do not share their sessions
// may each hold an old one, whose packet identifiers mean other messages.
func (c *Client) continuesSession(conn *connection, present bool) bool {
	last := c.last
	switch {
	case last == nil:
		return present
	case conn.server == last.server:
		return present && len(last.releasing) == 0
	}
	c.separateSessions = c.separateSessions || !present
	return !c.separateSessions && conn.version == last.version && conn.version != V31
}

// orphan keeps a publish whose session has gone, for the next one.
func (o *outbox) orphan(id uint16) {
	r := o.pending[id]
	delete(o.pending, id)
	if o.orphans = append(o.orphans, r); r.message.QoS == 2 {
		o.leftOpen[id] = struct{}{}
	}
}

// releaseLeftOpen ends the QoS 2 exchanges that an old session may still hold.
// The broker would take the next message with such an identifier for a repeat,
// and acknowledge it without delivering it.
func (c *Client) releaseLeftOpen(conn *connection) {
	conn.releasing = maps.Clone(c.outbox.leftOpen)
	for _, id := range slices.Sorted(maps.Keys(conn.releasing)) {
		conn.link.send(&wire.Ack{Type: wire.TypePubrel, PacketID: id}, false)
	}
}

// answersRelease reports whether ack is the reply to releaseLeftOpen, which paho must not see.
func (conn *connection) answersRelease(ack *packets.ControlPacket) bool {
	if ack.Type != packets.PUBCOMP {
		return false
	}
	_, awaited := conn.releasing[ack.PacketID()]
	delete(conn.releasing, ack.PacketID())
	return awaited
}

// resend publishes the orphans in their first order, within the broker's window.
// It reports whether the connection lasted.
func (c *Client) resend(life context.Context, conn *connection) bool {
	for {
		r, connected := c.nextOrphan(life, conn)
		if r == nil {
			return connected
		}
		err := c.publishOn(life, conn, r.message, r)
		if errors.Is(err, session.ErrNoConnection) || life.Err() != nil {
			return false
		}
		if err != nil { // this broker has tighter limits
			c.update(func() {
				c.outbox.adopt(r)
				c.outbox.close(r, err)
			})
		}
	}
}

func (c *Client) nextOrphan(life context.Context, conn *connection) (r *Receipt, connected bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := &c.outbox
	err := c.await(life, func() bool {
		return c.conn != conn || len(out.orphans) == 0 || len(out.pending) < conn.window(out.orphans[0].message.QoS, c.config.MaxInFlight)
	})
	if connected = err == nil && c.conn == conn; connected && len(out.orphans) > 0 {
		r = out.orphans[0]
	}
	return r, connected
}

// adopt takes r out of the orphans, and reports whether it was one.
func (o *outbox) adopt(r *Receipt) bool {
	at := slices.Index(o.orphans, r)
	if at >= 0 {
		o.orphans = slices.Delete(o.orphans, at, at+1)
	}
	return at >= 0
}

func (o *outbox) sortOrphans() {
	slices.SortFunc(o.orphans, func(a, b *Receipt) int { return cmp.Compare(a.sequence, b.sequence) })
}

// clone returns a message that shares no memory with m.
func (m *Message) clone() *Message {
	copied := *m
	p := &copied.Properties
	copied.Payload, p.CorrelationData, p.User = slices.Clone(m.Payload), slices.Clone(p.CorrelationData), slices.Clone(p.User)
	if p.PayloadFormat != nil {
		p.PayloadFormat = new(*p.PayloadFormat)
	}
	if p.MessageExpiry != nil {
		p.MessageExpiry = new(*p.MessageExpiry)
	}
	return &copied
}
