package embedbroker

import (
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

const (
	// outputLimit is where deliveries start to wait in queues instead. It is
	// above one read, so that a whole batch normally passes straight through.
	outputLimit = 96 << 10
	// writeChunk is the step in which a blocked writer reports progress.
	writeChunk = 16 << 10
	// maxUnreadReplies bounds what a client that never reads can make the broker buffer.
	maxUnreadReplies = 4 << 20
)

// output is the sending half of a conn. Packets gather in pending, under the
// lock. One goroutine at a time, the one that set flushing, owns sending.
type output struct {
	pending     []byte
	attached    attachment
	gates       []gate
	lastBatch   int  // how much was last written at once
	replyBytes  int  // how much of pending is not deliveries
	congested   bool // a delivery has waited for pending to shrink
	broken      bool // a write has failed; the reader will soon find out too
	flushing    bool
	nextToFlush *conn

	writer  netio.Writer
	sending []byte
	trailer *message // its payload follows sending
	sent    int
	bulk    bool // sending holds a full buffer of deliveries, or a large one
}

func (c *conn) writable() bool {
	if len(c.pending) >= outputLimit || c.attached.message != nil {
		c.congested = true
		return false
	}
	return !c.broken
}

func (c *conn) reply(p wire.Packet) { c.replyWith(p.Append(nil, c.version)) }

// replyAck is reply without the allocations.
func (c *conn) replyAck(ack wire.Ack) {
	var buf [8]byte
	c.replyWith(ack.Append(buf[:0], c.version))
}

func (c *conn) replyWith(packet []byte) {
	if !c.ended() {
		c.pending = append(netio.Grow(c.pending, len(packet)), packet...)
		c.replyBytes += len(packet)
		c.broker.stats.Out.count(len(packet), 0)
		c.scheduleFlush()
	}
}

// packetFor fills in the PUBLISH for d. Its properties last until the next call.
func (c *conn) packetFor(p *wire.Publish, d delivery) {
	p.Topic, p.Payload, p.Properties, p.QoS, p.Retain = d.topic, d.payload, d.properties, d.qos, d.retain
	if c.version != wire.V5 || d.ids == (subscriptionIDs{}) && !d.mortal && c.maxAliases == 0 {
		return
	}
	b := c.broker
	p.Properties = append(append(b.scratch.properties[:0], d.properties...), d.ids.encoded()...)
	if d.mortal {
		p.Properties = p.Properties.WithInt(wire.MessageExpiry, d.secondsLeft(b.now))
	}
	p.Properties = slices.Grow(p.Properties, aliasSize)
	b.scratch.properties = p.Properties
}

func (c *conn) fits(d delivery) bool {
	var p wire.Publish
	c.packetFor(&p, d)
	return p.Size(c.version) <= c.maxPacketSize
}

// writePublish buffers d, unless it is over the client's Maximum Packet Size [MQTT-3.1.2-24].
func (c *conn) writePublish(d delivery, id uint16, duplicate bool) bool {
	p := wire.Publish{PacketID: id, Duplicate: duplicate}
	c.packetFor(&p, d)
	size := p.Size(c.version)
	if size > c.maxPacketSize {
		return false
	}
	c.awaitDiskFor(d)
	if c.maxAliases > 0 && size+aliasSize <= c.maxPacketSize {
		c.applyAlias(&p)
	}
	before := len(c.pending)
	if before == 0 { // batches tend to repeat, and growing step by step copies all twice
		c.pending = netio.Grow(c.pending, min(c.lastBatch, c.broker.deferred.batchBytes))
	}
	c.pending = p.AppendHead(netio.Grow(c.pending, size+aliasSize-len(p.Payload)), c.version)
	c.broker.stats.Out.count(len(c.pending)-before, len(p.Payload))
	if len(p.Payload) < outputLimit {
		c.pending = append(netio.Grow(c.pending, len(p.Payload)), p.Payload...)
	} else {
		c.attach(d.message)
	}
	c.scheduleFlush()
	return true
}

// aliasSize is the most that a Topic Alias adds: itself, and a byte on each of two lengths.
const aliasSize = 5

// applyAlias gives aliases to the first topics that the client gets, and never
// reassigns one: with more topics than aliases, that would only add bytes.
func (c *conn) applyAlias(p *wire.Publish) {
	alias, known := c.outAliases[p.Topic]
	switch {
	case known:
		p.Topic = ""
	case len(c.outAliases) < c.maxAliases && c.outAliasBytes+len(p.Topic) <= maxAliasBytes:
		if c.outAliases == nil {
			c.outAliases = map[string]uint16{}
		}
		alias, c.outAliasBytes = uint16(len(c.outAliases)+1), c.outAliasBytes+len(p.Topic)
		c.outAliases[strings.Clone(p.Topic)] = alias
	default:
		return
	}
	p.Properties = p.Properties.WithInt(wire.TopicAlias, uint32(alias))
}

func (c *conn) takeOutput() {
	netio.Recycle(c.sending)
	c.broker.detach(c.trailer)
	n := c.sendable()
	if c.trailer = nil; c.attached.message != nil && c.attached.at <= n {
		n, c.trailer, c.attached = c.attached.at, c.attached.message, attachment{}
	}
	c.sending, c.sent, c.bulk = nil, 0, n-c.replyBytes >= outputLimit || c.trailer != nil
	if n == 0 && len(c.pending) > 0 {
		return
	}
	if n > 0 {
		c.lastBatch = min(n, outputLimit)
	}
	rest := c.pending[n:]
	c.sending, c.pending = c.pending[:n], append(netio.Grow(nil, len(rest)), rest...)
	c.replyBytes, c.attached.at = min(c.replyBytes, len(rest)), c.attached.at-n
	for i := range c.gates {
		c.gates[i].at -= n
	}
}

// keepWriting writes, waiting as needed, until there is nothing left.
func (c *conn) keepWriting(s *session) {
	for {
		failed := c.writeRest(s) != nil
		c.broker.lock()
		c.broken = c.broken || failed
		c.takeOutput()
		if s = c.session; s != nil && c.congested {
			c.congested = false
			s.pump()
		}
		done, ended := len(c.sending)+c.sendable() == 0, c.ended() && len(c.gates) == 0
		c.flushing = !done || ended
		c.broker.unlock()
		if done {
			if ended {
				c.hangUp()
			}
			return
		}
	}
}

// writeRest credits the session's queue as it goes, so that one large message
// on a slow link does not look like a stall. A small write is not progress: its
// messages were counted when they left the queue.
func (c *conn) writeRest(s *session) error {
	err := c.write(c.sending[c.sent:], s)
	if err == nil && c.trailer != nil {
		err = c.write(c.trailer.payload, s)
	}
	return err
}

func (c *conn) write(b []byte, s *session) error {
	for chunk := range slices.Chunk(b, writeChunk) {
		if _, err := c.nc.Write(chunk); err != nil {
			return err
		}
		if s != nil && c.bulk {
			s.queue.freed.Add(int64(len(chunk)))
		}
	}
	return nil
}

func (c *conn) hangUp() {
	if netio.CloseWrite(c.nc) {
		_ = c.nc.SetReadDeadline(time.Now().Add(lingerTimeout))
	} else {
		_ = c.nc.Close()
	}
	close(c.hungUp)
}
