package embedbroker

import (
	"net"
	"slices"
	"sync"

	"example.com/mq/internal/mqtt/wire"
)

const (
	// These bound how long one connection holds the lock: in packets, and in the
	// subscriptions that they match.
	maxBatch   = 1024
	maxMatched = 16 << 10
	// maxRequestSize bounds every packet but PUBLISH, since a list of short filters takes
	// ten times its size once it is decoded.
	maxRequestSize = 4 << 20
	// prefetchSize is how many packets' routes are fetched from memory at once.
	prefetchSize = 32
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

// batches are cleared before they come back, so an element needs no zeroing when it is used again.
var batches = sync.Pool{New: func() any { return new([]inbound) }}

// handleBuffered handles every whole packet that has been read. It decodes a batch
// outside the lock, and then handles all of it without giving the lock up.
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

// decodeBatch refills batch. It stops at a faulty packet, and those before it are still good.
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
		n := len(*batch)
		*batch = slices.Grow(*batch, 1)[:n+1]
		p := &(*batch)[n]
		p.kind, p.size = frame.Type(), size
		switch p.kind {
		case wire.TypePublish:
			fault = c.decodePublish(frame, &p.publish)
		case wire.TypePuback, wire.TypePubrec, wire.TypePubrel, wire.TypePubcomp:
			fault = p.ack.Decode(frame, c.version())
		default:
			p.other, fault = c.decodeRequest(frame, size)
		}
		if fault != nil {
			*p = inbound{}
			*batch = (*batch)[:n]
			return fault
		}
	}
	return nil
}

func (c *conn) decodeRequest(frame wire.Frame, size int) (wire.Packet, *wire.Error) {
	if fault := checkExpected(frame.Type(), size); fault != nil {
		return nil, fault
	}
	return wire.Decode(frame, c.version())
}

// checkIncomplete turns a packet down by its header, before its body is buffered.
func (c *conn) checkIncomplete(start []byte) *wire.Error {
	if len(start) == 0 {
		return nil
	}
	if fault := checkExpected(wire.TypeOf(start[0]), wire.AnnouncedSize(start)); fault != nil {
		return fault
	}
	return wire.CheckHeader(start, c.version())
}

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
		// The pause that cut the batch short may be over already, if it was for the client's own queue.
		if err != nil || !paused && handled == len(batch) {
			return err
		}
		c.waitWhilePaused()
		batch = batch[handled:]
	}
}

// handleUntilPaused stops early when a full queue pauses the connection.
func (c *conn) handleUntilPaused(batch []inbound) (handled int, paused bool, err error) {
	b := c.broker
	b.mu.Lock()
	defer b.mu.Unlock() // this also writes what the batch has put in outboxes; see lock.go
	if c.ended() {
		return 0, false, net.ErrClosed
	}
	b.flusher.ExpectBytes(c.in.Discarded())
	for ; handled < len(batch) && !c.Publisher.Paused(); handled++ {
		if handled%prefetchSize == 0 {
			c.prefetchRoutes(batch[handled:])
		}
		err := c.handle(&batch[handled])
		if err == nil && b.router.Matched() > maxMatched {
			b.router.ResetMatched()
			err = c.yieldLock()
		}
		if err != nil {
			c.End(err)
			return handled, false, err
		}
	}
	if c.Outbox.HasTooManyReplies() {
		return handled, false, wire.Errorf(wire.QuotaExceeded, "the client does not read the broker's replies")
	}
	c.session.SendWaiting() // the batch's acknowledgements may have made room
	c.resetReadDeadline()
	paused = c.Publisher.Paused()
	if paused {
		c.keepClientAlive()
	}
	return handled, paused, nil
}

// keepClientAlive is for a connection that the broker has stopped reading. The client's ping is
// stuck behind its publishes, and it would give up on the broker if no answer came. So it gets
// an answer unasked, for as long as it is not read.
func (c *conn) keepClientAlive() {
	if c.pingTimer != nil || c.keepAlive == 0 {
		return
	}
	c.pingTimer = c.broker.clock.After(c.keepAlive/3, func() {
		c.pingTimer = nil
		if c.Publisher.Paused() || c.broker.partial.isWaiting(c) {
			c.Outbox.Reply(&wire.Ping{Type: wire.TypePingresp})
			c.keepClientAlive()
		}
	})
}

// waitWhilePaused blocks the reader. The keep-alive clock does not run
// meanwhile, because it is the deadline of the next read.
func (c *conn) waitWhilePaused() {
	c.mayRead.L.Lock()
	defer c.mayRead.L.Unlock()
	for c.Publisher.Paused() {
		c.mayRead.Wait()
	}
}

func (c *conn) prefetchRoutes(batch []inbound) {
	router := c.broker.router
	if !router.WantsPrefetch() || len(batch) < prefetchSize/8 {
		return
	}
	topics := make([]string, 0, prefetchSize)
	for i := range min(len(batch), prefetchSize) {
		if p := &batch[i]; p.kind == wire.TypePublish {
			topics = append(topics, p.publish.message.Topic)
		}
	}
	router.Prefetch(topics)
}

// handle acts on one packet. Its error ends the connection.
func (c *conn) handle(p *inbound) error {
	payload := len(p.publish.message.Payload)
	c.broker.report.In.Count(p.size-payload, payload)
	var refusal *wire.Error
	switch p.kind {
	case wire.TypePublish:
		refusal = c.handlePublish(&p.publish)
	case wire.TypePubrel:
		c.handlePubrel(p.ack.PacketID)
	case wire.TypePuback, wire.TypePubrec, wire.TypePubcomp:
		refusal = c.session.HandleAck(&p.ack)
	case wire.TypeSubscribe:
		return c.handleSubscribe(p.other.(*wire.Subscribe))
	case wire.TypeUnsubscribe:
		return c.handleUnsubscribe(p.other.(*wire.Unsubscribe))
	case wire.TypePingreq:
		c.Outbox.Reply(&wire.Ping{Type: wire.TypePingresp})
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
	expiry := p.Properties.Int(wire.SessionExpiry, s.Expiry())
	if s.Expiry() == 0 && expiry != 0 {
		return wire.Errorf(wire.ProtocolError, "DISCONNECT cannot extend a session whose expiry interval was zero")
	}
	s.SetExpiry(c.broker.config.limitExpiry(expiry))
	if p.Code == wire.Success { // [MQTT-3.14.4-3]
		s.CancelWill()
	}
	return errDisconnect
}
