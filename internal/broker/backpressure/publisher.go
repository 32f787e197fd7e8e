package embedbroker

import "example.com/mq/internal/mqtt/wire"

const (
	// maxWithheldBytes bounds what one publisher adds to full queues before the
	// broker stops reading from it, whatever its protocol version.
	maxWithheldBytes = 16 << 20
	// maxTakeoverBytes is that bound with all of the client's takeovers counted in.
	maxTakeoverBytes = 2 * maxWithheldBytes
)

// A hold is the back-pressure on one publisher.
type hold struct {
	queues map[*queue]struct{} // full queues that it has added to
	bytes  int                 // what it has added since
	paused bool                // whether its reader must wait
	acks   []wire.Ack          // withheld, in order
	qos1   int                 // how many of acks are PUBACKs
}

// slowDown is called when m went into a full queue. Withholding the
// acknowledgement is gentler than pausing, since the publisher may also be a
// subscriber whose own acknowledgements must still be read. But only Receive
// Maximum makes that slow a publisher down.
func (c *conn) slowDown(m *message) {
	c.hold.bytes += m.size()
	if m.qos == 0 || c.version != wire.V5 || c.hold.bytes > maxWithheldBytes || c.broker.overBudget() {
		c.pause()
	}
}

// acknowledge sends a PUBACK or PUBREC, now or when the hold ends. Those behind
// a withheld one wait too [MQTT-4.6.0-2], [MQTT-4.6.0-3].
func (c *conn) acknowledge(ack wire.Ack) {
	if len(c.hold.queues) == 0 || c.version != wire.V5 {
		c.replyAck(ack)
		return
	}
	c.hold.acks = append(c.hold.acks, ack)
	if ack.Type == wire.TypePuback {
		c.hold.qos1++
	}
	// A client that repeats one QoS 2 packet stays under Receive Maximum.
	if len(c.hold.acks) > wire.MaxInFlight {
		c.pause()
	}
}

// pause lets a connection that is being taken over read on, within a bound, since the
// wait would fall on the new one.
func (c *conn) pause() { c.hold.paused = c.takeover == nil || c.hold.bytes > maxTakeoverBytes }

// inheritHold keeps a client from escaping back-pressure by connecting again and again.
func (c *conn) inheritHold(from hold) {
	for q := range from.queues {
		if q.watch != nil { // it is still full
			q.holdUp(c)
			c.hold.bytes = from.bytes
		}
	}
}

// resume ends the hold. No queue keeps a connection that has ended in memory.
func (c *conn) resume() {
	for q := range c.hold.queues {
		delete(q.publishers, c)
	}
	for _, ack := range c.hold.acks {
		c.replyAck(ack)
	}
	c.hold = hold{}
	c.resumed.Signal()
}

// waitWhilePaused blocks the reader. The keep-alive clock does not run
// meanwhile, because it is the deadline of the next read.
func (c *conn) waitWhilePaused() {
	c.broker.mu.Lock()
	defer c.broker.mu.Unlock()
	for c.hold.paused {
		c.resumed.Wait()
	}
}
