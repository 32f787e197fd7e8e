package client

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/mq/internal/mqtt/pahoconn"
	"example.com/mq/internal/mqtt/wire"
)

// This file carries unconfirmed publishes over to a broker that knows nothing
// of them. A session that was resumed sends them again itself.

// continuesSession reports whether the session that a broker says is present is the
// one that the last connection left. Brokers that keep their sessions apart
// may each hold an old one, whose packet identifiers mean other messages.
func (c *Client) continuesSession(conn *connection, present bool) bool {
	last := c.last
	switch {
	case last == nil:
		return present
	case conn.server == last.server: // until its stale identifiers are released, it is still an old session
		return present && len(last.releasing) == 0
	}
	return !c.separateSessions && conn.version == last.version && conn.version != V31
}

// releaseStaleIDs ends the QoS 2 exchanges that an old session may still hold.
// The broker would take the next message with such an identifier for a repeat,
// and acknowledge it without delivering it.
func (c *Client) releaseStaleIDs(conn *connection) {
	conn.releasing = maps.Clone(c.receipts.staleIDs)
	for _, id := range slices.Sorted(maps.Keys(conn.releasing)) {
		conn.pahoConn.Send(&wire.Ack{Type: wire.TypePubrel, PacketID: id})
	}
}

// answersStaleRelease reports whether reply is the PUBCOMP for a PUBREL of releaseStaleIDs.
func (conn *connection) answersStaleRelease(reply pahoconn.Reply) bool {
	if reply.Type != wire.TypePubcomp {
		return false
	}
	_, awaited := conn.releasing[reply.PacketID]
	return awaited
}

// resend publishes what waits in the receipt table to be sent again, in its first order and within
// the broker's window. It reports whether the connection lasted.
func (c *Client) resend(ctx context.Context, conn *connection) bool {
	for {
		r, connected := c.nextToResend(ctx, conn)
		if r == nil {
			return connected
		}
		err := c.publishOn(ctx, conn, r.message, r)
		if errors.Is(err, pahoconn.ErrNoConnection) || ctx.Err() != nil {
			return false
		}
		if err != nil { // this broker has tighter limits than the one that the message was first sent to
			c.mu.Update(func() {
				c.receipts.removeFromResend(r)
				c.receipts.settle(r, err)
			})
		}
	}
}

// nextToResend waits until the window has room for the next publish. It returns nil
// when there is none left, or the connection has ended.
func (c *Client) nextToResend(ctx context.Context, conn *connection) (r *Receipt, connected bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	receipts := &c.receipts
	err := c.mu.Await(ctx, func() bool {
		return c.conn != conn || len(receipts.toResend) == 0 || c.windowHasRoom(conn, receipts.toResend[0].message.QoS)
	})
	if err != nil || c.conn != conn {
		return nil, false
	}
	if len(receipts.toResend) == 0 {
		return nil, true
	}
	return receipts.toResend[0], true
}
