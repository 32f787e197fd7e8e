package client

import (
	"context"
	"math"
)

// Ping returns nil once the broker has answered a PINGREQ, and so has read all that was sent
// before. It waits for a connection first. If that is lost, [ErrConnectionLost] is in the
// chain of the error. The answer comes behind unread deliveries, as [Client.Receive] says.
func (c *Client) Ping(ctx context.Context) error {
	conn, err := c.awaitConnection(ctx, func(*connection) bool { return true })
	if err != nil {
		return err
	}
	c.mu.Update(func() { c.requestRuns++ })
	defer c.mu.Update(func() { c.requestRuns-- })
	ping := conn.pahoConn.Ping()
	conn.pahoConn.AwaitAnswer(ctx, ping, math.MaxInt64/2)
	switch {
	case conn.pahoConn.Answered(ping):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return conn.lossError()
}
