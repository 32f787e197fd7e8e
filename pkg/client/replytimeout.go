package client

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"example.com/mq/internal/mqtt/wire"
)

// This file watches for replies that do not come. One that waits behind deliveries
// which the application has not received is not the broker's fault, so nothing is
// judged while the link is gated.

// DefaultReplyTimeout is what a zero [Config.ReplyTimeout] stands for.
const DefaultReplyTimeout = 10 * time.Second

const (
	// warnAgain is the time between warnings about one wait.
	warnAgain = time.Minute
	// A broker whose queue for a client is full may drop its replies too, as mosquitto does
	// under a flood of retained messages. So a request that is overtaken after floodBytes
	// have come is repeated, up to maxRepeats times.
	floodBytes = 32 << 10
	maxRepeats = 3
)

func (c *Config) replyTimeout() time.Duration { return cmp.Or(c.ReplyTimeout, DefaultReplyTimeout) }

// warnAfter is how long a wait lasts before OnWarning hears of it.
func (c *Config) warnAfter() time.Duration { return min(c.replyTimeout(), DefaultReplyTimeout) / 2 }

func (c *Client) warn(warning error) {
	if c.config.OnWarning != nil {
		c.config.OnWarning(warning)
	}
}

func (c *Client) warnOfWait(overdue error) { c.warn(fmt.Errorf("%w; still waiting", overdue)) }

// awaitReply waits for a SUBACK or an UNSUBACK. Time alone cannot show that it is
// missing, since it may be behind a long backlog. The answer to a later ping can,
// because that comes behind the backlog too. It takes two such pings, the second
// a while after the first is answered: a broker that was not reading finds the
// request and the first ping together, and may answer the ping first.
func (c *Client) awaitReply(ctx context.Context, conn *connection, r *request) (none packets.ControlPacket, err error) {
	l, timeout := conn.link, c.config.replyTimeout()
	_, hasDeadline := ctx.Deadline()
	givesUp := c.config.ReplyTimeout != 0 || !hasDeadline
	began := l.age()
	ticks := time.NewTicker(max(min(timeout, DefaultReplyTimeout)/40, time.Millisecond))
	defer ticks.Stop()
	var ping uint64 // the number of the one that is on its way, if any is
	lastAnswer, answers, warned := began, 0, false
	for {
		select {
		case reply := <-r.reply:
			if reply.Type == 0 { // how paho says that the connection has ended
				return none, c.lastLoss()
			}
			return reply, nil
		case <-ctx.Done():
			return none, context.Cause(ctx)
		case <-ticks.C:
		}
		now := l.age()
		if ping != 0 && l.answered(ping) {
			ping, lastAnswer = 0, now
			answers++
		}
		if len(r.reply) > 0 || l.gated.Load() {
			continue
		}
		overdue := &NoReplyError{Op: r.op, Address: l.address, Reply: r.replyType().String(), Subject: r.filters[0], QoS: r.qos, Waited: now - began}
		silence := now - max(began, time.Duration(l.lastHeard.Load()))
		mayBeDropped := l.in.Total()-r.readBefore >= floodBytes && r.repeats < maxRepeats
		switch {
		case mayBeDropped && answers > 0:
			r.repeat(l)
			answers = 0
		case mayBeDropped && silence < timeout/2: // so may a ping's answer, for which a later one then stands in
			latest := l.ping()
			ping = cmp.Or(ping, latest)
		case givesUp && answers >= 2:
			return none, overdue
		case givesUp && silence/2 >= timeout && !conn.mayBeHeldBack():
			l.fail(overdue)
			return none, conn.lossError()
		case ping == 0 && now-lastAnswer >= timeout/2:
			ping = l.ping()
		}
		if !warned && overdue.Waited >= c.config.warnAfter() {
			warned = true
			c.warnOfWait(overdue)
		}
	}
}

func (c *Client) lastLoss() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lostBecause
}

// mayBeHeldBack reports whether the broker may have stopped reading on purpose,
// which is one way to slow a publisher down.
func (conn *connection) mayBeHeldBack() bool {
	conn.link.mu.Lock()
	defer conn.link.mu.Unlock()
	return conn.link.published || conn.resent > 0
}

// An obstacle is what publishing waits for. While it stays the same, nothing moves.
type obstacle struct {
	oldest *Receipt // of those that await a verdict
	awaits wire.Type
	qos    byte
	// With no such receipt, this is when a write began that has not ended.
	writingSince int64
}

// watchPublishing warns of a broker that holds publishes up, until the connection
// ends. It fails nothing: a broker may do so for as long as a subscriber is behind.
func (c *Client) watchPublishing(conn *connection) {
	l := conn.link
	ticks := time.NewTicker(max(c.config.warnAfter()/5, time.Millisecond))
	defer ticks.Stop()
	var known obstacle
	var since, due time.Duration
	for {
		select {
		case <-l.writable.Done():
			return
		case <-ticks.C:
		}
		now, current := l.age(), c.obstacleOn(conn)
		if current != known {
			known, since, due = current, now, now+c.config.warnAfter()
		}
		if current == (obstacle{}) || now < due {
			continue
		}
		due = now + warnAgain
		if current.oldest == nil {
			c.warnOfWait(fmt.Errorf("%s has read nothing for %v", l.address, roughly(now-since)))
			continue
		}
		c.warnOfWait(&NoReplyError{Op: OpPublish, Address: l.address, Reply: current.awaits.String(), Subject: current.oldest.topic, QoS: current.qos, Waited: now - since})
	}
}

func (c *Client) obstacleOn(conn *connection) obstacle {
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn.link.gated.Load() && c.inbox.unreadBytes >= inboxLimit {
		return obstacle{}
	}
	var oldest *Receipt
	for _, r := range c.outbox.pending {
		if oldest == nil || r.sequence < oldest.sequence {
			oldest = r
		}
	}
	switch {
	case oldest == nil:
		return obstacle{writingSince: conn.link.writingSince.Load()}
	case oldest.awaits == wire.TypePuback:
		return obstacle{oldest: oldest, awaits: oldest.awaits, qos: 1}
	}
	return obstacle{oldest: oldest, awaits: oldest.awaits, qos: 2}
}
