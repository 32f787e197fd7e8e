package client

import (
	"context"
	"fmt"
	"time"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
)

// This file confirms QoS 0 on a broker that refuses a publish by hanging up. After a
// DISCONNECT that looks like a clean close, so a PINGREQ goes first: a broker that has
// hung up cannot answer it. The DISCONNECT waits for the answer, because RabbitMQ
// drops a PINGRESP that it has not yet written when it closes.

// pingPatience is how long after the last write a broker has to answer. One that
// ignores pings must still get its DISCONNECT.
const pingPatience = time.Second

// needsConfirming reports whether QoS 0 went to a broker that gives no reason when
// it refuses. On MQTT 5 others send a DISCONNECT, but RabbitMQ does not.
func (conn *connection) needsConfirming() bool {
	guess := dialect.GuessFrom(wire.Version(conn.version), byte(conn.maxQoS), !conn.allows(wire.SharedAvailable))
	conn.link.mu.Lock()
	defer conn.link.mu.Unlock()
	return conn.link.sentQoS0 && (conn.version != V5 || guess == dialect.LikeRabbitMQ)
}

// awaitPong returns when a ping has been answered, the link has ended, or it has
// waited long enough. That is at most limit, and half of the time that ctx has left.
func (l *link) awaitPong(ctx context.Context, ping uint64, limit time.Duration) {
	deadline, bounded := ctx.Deadline()
	if bounded {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for left := pingPatience; left > 0 && ctx.Err() == nil; {
		period, cancel := context.WithTimeout(ctx, left)
		l.mu.Lock()
		err := l.await(period, func() bool { return l.closed || l.answered(ping) })
		l.mu.Unlock()
		cancel()
		if err == nil {
			return
		}
		left = pingPatience
		if l.writingSince.Load() == 0 {
			left -= l.age() - time.Duration(l.lastSent.Load())
		}
	}
}

// confirmAndDisconnect takes the place of a plain DISCONNECT.
func (c *Client) confirmAndDisconnect(ctx context.Context, conn *connection, farewell *wire.Disconnect) error {
	l := conn.link
	ping := l.ping()
	l.awaitPong(ctx, ping, c.closePatience(conn))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	mayLeave := l.answered(ping) && !c.needsClose(conn, farewell)
	l.send(farewell, true)
	// The ping has taken the round trip that the wait for the close would.
	if mayLeave && l.awaitFinished(ctx, pingPatience) {
		l.update(func() { l.sentQoS0 = false })
		return nil
	}
	err := c.awaitClose(ctx, conn)
	if err == nil && !l.answered(ping) && conn.closedCleanly() {
		c.warn(fmt.Errorf("%s closed the connection without answering the last ping, so only the close confirms the messages at QoS 0", l.address))
	}
	return err
}

// needsClose reports whether the broker's close matters even after a ping's answer.
// It confirms any acknowledgements and properties that follow the ping. And to close
// first on a session's unread deliveries could lose the DISCONNECT, and so send the will.
func (c *Client) needsClose(conn *connection, farewell *wire.Disconnect) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	mayReceive := conn.resumed || len(c.subscriptions) > 0
	return len(farewell.Properties) > 0 || mayReceive && (c.config.Will != nil || conn.acknowledged.Load())
}

// awaitFinished reports whether the last packet was written within limit.
func (l *link) awaitFinished(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.await(ctx, func() bool { return l.finished || l.closed })
	return l.finished
}
