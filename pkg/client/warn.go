package client

import (
	"fmt"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// This file tells [Config.OnWarning] of long waits for the broker.

// warnAgain is the time between warnings about one wait.
const warnAgain = time.Minute

// warnAfter is how long a wait lasts before OnWarning hears of it.
func (c *Config) warnAfter() time.Duration { return min(c.replyTimeout(), DefaultReplyTimeout) / 2 }

func (c *Client) warn(warning error) {
	if c.config.OnWarning != nil {
		c.config.OnWarning(warning)
	}
}

func (c *Client) warnOfWait(wait error) { c.warn(fmt.Errorf("%w; still waiting", wait)) }

// A publishWait is what publishing is waiting for, or zero if it is not waiting for the broker.
// As long as it stays the same, publishing has made no progress.
type publishWait struct {
	oldest *Receipt  // the oldest publish that awaits a verdict
	awaits wire.Type // the reply that is due for it
	// If no publish awaits a verdict, writingSince is when the write that is under way began.
	writingSince time.Duration
}

// watchPublishing warns of a broker that holds publishes up, until the connection
// ends. It fails nothing: a broker may do so for as long as a subscriber is behind.
func (c *Client) watchPublishing(conn *connection) {
	ticks := time.NewTicker(max(c.config.warnAfter()/5, time.Millisecond))
	defer ticks.Stop()
	var known publishWait
	var since, due time.Duration
	for {
		select {
		case <-conn.pahoConn.Writable().Done():
			return
		case <-ticks.C:
		}
		now := conn.pahoConn.Age()
		current := c.publishWaitOn(conn)
		if current != known {
			known = current
			since = now
			due = now + c.config.warnAfter()
		}
		if current == (publishWait{}) || now < due {
			continue
		}
		due = now + warnAgain
		c.warnOfWait(current.describe(conn.address(), now-since))
	}
}

func (c *Client) publishWaitOn(conn *connection) publishWait {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := conn.pahoConn.Status()
	if status.Paused && c.inbox.isFull() { // the delay is the application's own
		return publishWait{}
	}
	if oldest := c.receipts.oldest(); oldest != nil {
		return publishWait{oldest: oldest, awaits: oldest.awaits}
	}
	return publishWait{writingSince: status.WritingSince}
}

func (w publishWait) describe(address string, waited time.Duration) error {
	if w.oldest == nil {
		return fmt.Errorf("%s has read nothing for %v", address, roughly(waited))
	}
	qos := byte(2)
	if w.awaits == wire.TypePuback {
		qos = 1
	}
	return &NoReplyError{Op: OpPublish, Address: address, Reply: w.awaits.String(), Subject: w.oldest.topic, QoS: qos, Waited: waited}
}
