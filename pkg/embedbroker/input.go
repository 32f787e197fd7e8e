package embedbroker

import (
	"cmp"
	"net"
	"sync"

	"example.com/mq/internal/mqtt/wire"
)

// These bound how long one connection holds the lock: in packets, and in the
// subscriptions that they match.
const (
	maxBatch  = 1024
	maxEffort = 16 << 10
)

// An inbound is one decoded packet. The frequent kinds are held by value, so
// that a batch of them allocates nothing.
type inbound struct {
	kind    wire.Type
	size    int
	publish inboundPublish
	ack     wire.Ack
	other   wire.Packet
}

var batches = sync.Pool{New: func() any { return new([]inbound) }}

// handleBuffered handles every whole packet that has been read: it decodes a
// batch outside the lock, and then routes all of it under one.
func (c *conn) handleBuffered() error {
	batch := batches.Get().(*[]inbound)
	defer batches.Put(batch)
	for {
		fault := c.decodeBatch(batch)
		err := c.handleBatch(*batch)
		full := len(*batch) == maxBatch
		clear(*batch)
		switch {
		case err != nil:
			return err
		case fault != nil:
			return fault
		case !full:
			return nil
		}
	}
}

// decodeBatch stops at a faulty packet. Those before it are still good.
func (c *conn) decodeBatch(batch *[]inbound) *wire.Error {
	*batch = (*batch)[:0]
	for len(*batch) < maxBatch {
		frame, size, fault := wire.Split(c.in.Buffered(), c.broker.config.MaxPacketSize)
		if fault != nil {
			return fault
		}
		if size == 0 {
			return c.checkIncomplete(c.in.Buffered())
		}
		c.in.Discard(size)
		*batch = append(*batch, inbound{kind: frame.Type(), size: size})
		switch p := &(*batch)[len(*batch)-1]; p.kind {
		case wire.TypePublish:
			fault = c.decodePublish(frame, &p.publish)
		case wire.TypePuback, wire.TypePubrec, wire.TypePubrel, wire.TypePubcomp:
			fault = p.ack.Decode(frame, c.version)
		default:
			if fault = checkExpected(p.kind, size); fault == nil {
				p.other, fault = wire.Decode(frame, c.version)
			}
		}
		if fault != nil {
			*batch = (*batch)[:len(*batch)-1]
			return fault
		}
	}
	return nil
}

// checkIncomplete turns a packet down by its header, before its body is buffered.
func (c *conn) checkIncomplete(start []byte) *wire.Error {
	if len(start) == 0 {
		return nil
	}
	return cmp.Or(checkExpected(wire.TypeOf(start[0]), wire.AnnouncedSize(start)), wire.CheckHeader(start, c.version))
}

// maxRequestSize bounds every packet but PUBLISH, since a list of short filters takes
// ten times its size once it is decoded.
const maxRequestSize = 4 << 20

func checkExpected(kind wire.Type, size int) *wire.Error {
	if kind != wire.TypePublish && size > maxRequestSize {
		return wire.Errorf(wire.PacketTooLarge, "%v of %d bytes is over the limit of %d", kind, size, maxRequestSize)
	}
	switch kind {
	case wire.TypeConnect, wire.TypeConnack, wire.TypeSuback, wire.TypeUnsuback, wire.TypePingresp:
		return wire.Errorf(wire.ProtocolError, "unexpected %v", kind) // [MQTT-3.1.0-2]
	}
	return nil
}

func (c *conn) handleBatch(batch []inbound) error {
	for {
		handled, paused, err := c.handleUntilPaused(batch)
		if !paused {
			return err
		}
		c.waitWhilePaused()
		batch = batch[handled:]
	}
}

func (c *conn) handleUntilPaused(batch []inbound) (handled int, paused bool, err error) {
	c.broker.lock()
	defer c.broker.unlock()
	if c.ended() {
		return 0, false, net.ErrClosed
	}
	c.broker.deferred.batchBytes = c.in.Discarded()
	for ; handled < len(batch) && !c.hold.paused; handled++ {
		if handled%lookahead == 0 {
			c.broker.prefetchRoutes(batch[handled:])
		}
		err := c.handle(&batch[handled])
		if s := &c.broker.scratch; err == nil && s.effort > maxEffort {
			s.effort, err = 0, c.takeTurns()
		}
		if err != nil {
			c.end(err)
			return handled, false, err
		}
	}
	if c.replyBytes > maxUnreadReplies {
		return handled, false, wire.Errorf(wire.QuotaExceeded, "the client does not read the broker's replies")
	}
	c.session.pump()
	c.awaitPackets()
	return handled, c.hold.paused, nil
}

func (c *conn) handle(p *inbound) error {
	payload := len(p.publish.message.payload)
	c.broker.stats.In.count(p.size-payload, payload)
	var refusal *wire.Error
	switch p.kind {
	case wire.TypePublish:
		refusal = c.handlePublish(&p.publish)
	case wire.TypePubrel:
		c.handlePubrel(p.ack.PacketID)
	case wire.TypePuback, wire.TypePubrec, wire.TypePubcomp:
		refusal = c.session.handleAck(&p.ack)
	case wire.TypeSubscribe:
		return c.handleSubscribe(p.other.(*wire.Subscribe))
	case wire.TypeUnsubscribe:
		return c.handleUnsubscribe(p.other.(*wire.Unsubscribe))
	case wire.TypePingreq:
		c.reply(&wire.Ping{Type: wire.TypePingresp})
	case wire.TypeDisconnect:
		return c.handleDisconnect(p.other.(*wire.Disconnect))
	}
	if refusal != nil {
		return refusal
	}
	return nil
}

func (c *conn) handleDisconnect(p *wire.Disconnect) error {
	s := c.session
	expiry := p.Properties.Int(wire.SessionExpiry, s.expiry)
	if s.expiry == 0 && expiry != 0 {
		return wire.Errorf(wire.ProtocolError, "DISCONNECT cannot extend a session whose expiry interval was zero")
	}
	if s.expiry = c.broker.config.limitExpiry(expiry); p.Code == wire.Success { // [MQTT-3.14.4-3]
		s.cancelWill()
	}
	return errDisconnect
}
