package client

import (
	"context"
	"fmt"
	"time"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
)

// This file confirms QoS 0 on a broker that refuses a publish by hanging up. After a
// DISCONNECT, such a hang-up would look like a clean close. So a PINGREQ goes first: a broker
// that has hung up cannot answer it. The DISCONNECT waits for the answer, because RabbitMQ
// drops a PINGRESP that it has not yet written when it closes.

// lastPingTimeout is how long after the last write a broker has to answer. It is short,
// because a broker that ignores pings must still get its DISCONNECT.
const lastPingTimeout = time.Second

// needsConfirming reports whether QoS 0 went to a broker that gives no reason when
// it refuses. On MQTT 5 others send a DISCONNECT, but RabbitMQ does not.
func (conn *connection) needsConfirming() bool {
	guess := dialect.GuessFrom(wire.Version(conn.version), byte(conn.maxQoS), !conn.allows(wire.SharedAvailable))
	return conn.pahoConn.Status().SentQoS0 && (conn.version != V5 || guess == dialect.LikeRabbitMQ)
}

// confirmAndDisconnect sends a ping, and the DISCONNECT once that is answered or has timed out.
func (c *Client) confirmAndDisconnect(ctx context.Context, conn *connection, disconnect *wire.Disconnect) error {
	pahoConn := conn.pahoConn
	ping := pahoConn.Ping()
	c.awaitLastPing(ctx, conn, ping)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// An answer confirms as much as the broker's close would, so that round trip can be saved.
	maySkipClose := pahoConn.Answered(ping) && !c.needsClose(conn, disconnect)
	pahoConn.SendLast(disconnect)
	if maySkipClose {
		briefly, cancel := context.WithTimeout(ctx, lastPingTimeout)
		written := pahoConn.AwaitLastWritten(briefly)
		cancel()
		if written {
			pahoConn.ConfirmQoS0()
			return nil
		}
	}
	err := c.awaitClose(ctx, conn)
	if err == nil && !pahoConn.Answered(ping) && pahoConn.Status().ClosedCleanly {
		c.warn(fmt.Errorf("%s closed the connection without answering the last ping, so only the close confirms the messages at QoS 0",
			conn.address()))
	}
	return err
}

// awaitLastPing waits for the ping's answer, but leaves half of the time that ctx has for the DISCONNECT.
func (c *Client) awaitLastPing(ctx context.Context, conn *connection, ping uint64) {
	limit := c.closeTimeout(conn)
	if deadline, bounded := ctx.Deadline(); bounded {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	conn.pahoConn.AwaitAnswer(ctx, ping, lastPingTimeout)
}

// needsClose reports whether the broker's close matters even after a ping's answer. The close
// confirms any acknowledgements and properties that follow the ping. And if the client closed
// first with deliveries unread, the DISCONNECT could be lost, and the broker would send the will.
func (c *Client) needsClose(conn *connection, disconnect *wire.Disconnect) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	mayReceive := conn.resumed || len(c.subscriptions) > 0
	return len(disconnect.Properties) > 0 || mayReceive && (c.config.Will != nil || conn.acknowledged.Load())
}
