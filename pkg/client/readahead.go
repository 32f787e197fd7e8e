package client

import (
	"context"
	"fmt"
	"time"

	"example.com/mq/internal/mqtt/pahoconn"
)

// This file decides how far the client reads ahead of Receive. To stop reading slows
// the broker down, but its replies come on the same stream as its deliveries. So the
// client stops early while nothing is awaited, and reads further to find a reply.

const (
	// inboxLimit is how much may be unread while nothing is awaited.
	inboxLimit = 1 << 20
	// inboxLimitWhileAsking applies while a reply from the broker is awaited.
	inboxLimitWhileAsking = 32 << 20
	// inboxLimitMidSubscribe makes room for the retained messages of a split subscribe's first
	// packets. Its last SUBACK is behind them, and its caller may not be receiving yet.
	inboxLimitMidSubscribe = 256 << 20
)

// awaitInboxRoom runs before each read from the network. Its error ends the connection.
// It gives up when a write has failed, so that a full inbox does not keep the client
// from reconnecting.
func (c *Client) awaitInboxRoom(conn *connection) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	writable := conn.pahoConn.Writable()
	hasRoom := func() bool {
		return c.conn != conn || c.closing || c.inbox.unreadBytes < c.unreadLimit(conn)
	}
	err := c.mu.Await(writable, func() bool { return hasRoom() || c.mustReadOn(conn) })
	switch {
	case err != nil || hasRoom():
		return err
	case writable.Err() != nil:
		return context.Cause(writable)
	}
	return fmt.Errorf("%w: the broker's reply is behind more than %d MiB of messages", ErrInboxFull, c.config.MaxUnread>>20)
}

// unreadLimit returns how many bytes may be unread at present.
func (c *Client) unreadLimit(conn *connection) int {
	if c.mustReadOn(conn) {
		return c.config.MaxUnread
	}
	limit := inboxLimit
	// After a failed write, the reply that is awaited is the broker's reason.
	if c.requestRuns > 0 || len(c.receipts.pending) > 0 || conn.pahoConn.Writable().Err() != nil {
		limit = inboxLimitWhileAsking
	}
	if len(conn.splitSubscribes) > 0 {
		limit = inboxLimitMidSubscribe
	}
	if c.config.MaxUnread > 0 {
		limit = min(limit, c.config.MaxUnread)
	}
	return limit
}

// mustReadOn reports whether the application waits for the broker, and has said with
// MaxUnread that it may not receive meanwhile. To stop reading could then hang it.
// The client's own subscribe after a reconnect counts only if it holds up a call.
func (c *Client) mustReadOn(conn *connection) bool {
	if c.config.MaxUnread == 0 {
		return false
	}
	return c.receipts.unsettled() > 0 || c.blockedPublishes > 0 || c.requestCalls > 0 && len(conn.unanswered) > 0
}

// countRequestCall has the client read on for a Subscribe or an Unsubscribe, until stop is called.
func (c *Client) countRequestCall() (stop func()) {
	c.mu.Update(func() { c.requestCalls++ })
	return func() {
		c.mu.Update(func() { c.requestCalls-- })
	}
}

// watchIfBlocked counts a Publish as blocked once it has waited for a while, until
// stop is called. Even at QoS 0, which has no reply, it may be waiting for a broker that
// reads no more until its own writes get through.
func (c *Client) watchIfBlocked() (stop func()) {
	timer := time.AfterFunc(pahoconn.SlowWrite, func() {
		c.mu.Update(func() { c.blockedPublishes++ })
	})
	return func() {
		fired := !timer.Stop()
		if fired {
			c.mu.Update(func() { c.blockedPublishes-- })
		}
	}
}
