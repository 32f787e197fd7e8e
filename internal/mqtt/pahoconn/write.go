package pahoconn

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// This file is the writing half of a Conn. Packets are appended to one buffer, and one
// goroutine writes all that has gathered there.
//
// Sending never blocks and never fails, because paho writes while it holds its locks, and
// after an error would close the connection before the broker's reason was read. A publisher
// waits in AwaitRoom instead, and a failed write shows as an error in reading.

const (
	// outputLimit is how much may wait for the network before AwaitRoom blocks.
	outputLimit = 256 << 10
	// SlowWrite is how long a write must take to show that it waited for the broker, and
	// was not just taken by the kernel.
	SlowWrite = 100 * time.Millisecond
)

// Send queues a packet. Like the other Send methods, it does nothing after SendLast.
func (c *Conn) Send(p wire.Packet) { c.send(p, false) }

// SendLast queues the DISCONNECT. Once that is written, the sending side of the connection is closed.
func (c *Conn) SendLast(p *wire.Disconnect) { c.send(p, true) }

func (c *Conn) send(p wire.Packet, last bool) {
	c.mu.Update(func() {
		if c.lastQueued {
			return
		}
		encoded := p.Append(nil, c.version)
		c.output = append(netio.Grow(c.output, len(encoded)), encoded...)
		c.lastQueued = last
	})
}

// SendAck is Send for a plain acknowledgement, and does not allocate.
func (c *Conn) SendAck(kind wire.Type, id uint16) {
	const size = 4
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.takesPackets() {
		return
	}
	c.reserve(size)
	ack := wire.Ack{Type: kind, PacketID: id}
	c.output = ack.Append(c.output, c.version)
}

// SendPublish is Send for a PUBLISH, and does not allocate. Call AwaitRoom first, and at
// QoS 1 and 2 also [Session.AddPublish].
func (c *Conn) SendPublish(p *wire.Publish) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.takesPackets() {
		return
	}
	c.reserve(p.Size(c.version))
	c.output = p.Append(c.output, c.version)
}

func (c *Conn) takesPackets() bool { return !c.closed && !c.lastQueued }

// reserve makes room in the output, and wakes the writer if that is idle.
func (c *Conn) reserve(size int) {
	if len(c.output) == 0 {
		c.mu.Broadcast()
	}
	c.output = netio.Grow(c.output, size)
}

// AwaitRoom waits until a publish at this QoS may be sent, and from then on counts it as
// sent in the [Status]. It returns [ErrNoConnection] if the connection takes no more packets.
// A limit, unless zero, lowers how many bytes may wait.
func (c *Conn) AwaitRoom(ctx context.Context, qos byte, limit int) error {
	limit = min(cmp.Or(limit, outputLimit), outputLimit)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.mu.Await(ctx, func() bool { return len(c.output) < limit || c.closed }); err != nil {
		return err
	}
	if !c.takesPackets() {
		return ErrNoConnection
	}
	c.published = true
	c.sentQoS0 = c.sentQoS0 || qos == 0
	return nil
}

// ConfirmQoS0 records that the publishes at QoS 0 are known to have arrived.
func (c *Conn) ConfirmQoS0() {
	c.mu.Update(func() { c.sentQoS0 = false })
}

// AwaitLastWritten waits for the packet of SendLast to be written, and reports whether it was.
func (c *Conn) AwaitLastWritten(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.mu.Await(ctx, func() bool { return c.lastWritten || c.closed })
	return c.lastWritten
}

// Lock starts a packet. If its net.Conn is a sync.Locker, paho holds that lock over the several Writes of each packet.
func (a *adapter) Lock() {
	a.c.mu.Lock()
	a.c.packetStart = len(a.c.output)
}

// Write takes part of a packet, between Lock and Unlock.
func (a *adapter) Write(b []byte) (int, error) {
	a.c.output = append(netio.Grow(a.c.output, len(b)), b...)
	return len(b), nil
}

// Unlock ends a packet.
func (a *adapter) Unlock() {
	err := a.c.finishPahoPacket()
	a.c.mu.Unlock()
	if err != nil {
		a.c.Fail(err)
	}
}

// finishPahoPacket makes the packet that paho has just written fit to send, or drops it.
func (c *Conn) finishPahoPacket() error {
	written := c.output[c.packetStart:]
	if len(written) == 0 || !c.takesPackets() {
		c.output = c.output[:c.packetStart]
		return nil
	}
	if c.version != wire.V5 || wire.TypeOf(written[0]) == wire.TypeConnect {
		c.output = c.output[:c.packetStart]
		translated, err := c.translate(written)
		if err != nil {
			return err
		}
		c.output = append(c.output, translated...)
		netio.Recycle(translated)
	}
	if c.packetStart == 0 { // the writer may be idle
		c.mu.Broadcast()
	}
	return nil
}

// translate encodes a packet of paho's again, in the connection's version and with its will.
// The result is in a pooled buffer of its own, since the decoded packet points into the original.
func (c *Conn) translate(original []byte) ([]byte, error) {
	frame, _, fault := wire.Split(original, wire.MaxPacketSize)
	var packet wire.Packet
	if fault == nil {
		packet, fault = wire.Decode(frame, wire.V5)
	}
	if fault != nil {
		return nil, fmt.Errorf("paho wrote a packet that does not decode: %w", fault)
	}
	if connect, ok := packet.(*wire.Connect); ok {
		connect.Will, connect.Bridge = c.connect.Will, c.connect.Bridge
	}
	return packet.Append(netio.Grow(nil, len(original)), c.version), nil
}

// writeLoop writes the output to the network, until the connection ends or the last packet is written.
func (c *Conn) writeLoop() {
	defer close(c.writerDone)
	for {
		batch, last, closed := c.takeOutput()
		if closed {
			return
		}
		if err := c.writeAll(batch); err != nil {
			c.mu.Update(func() { c.closed = true })
			c.stopWriting(err)
			// The reader may still find the broker's reason, but must not wait long for it.
			_ = c.network.SetReadDeadline(time.Now().Add(time.Second))
			return
		}
		netio.Recycle(batch)
		if last {
			c.mu.Update(func() { c.lastWritten = true })
			netio.CloseWrite(c.network)
			return
		}
	}
}

// takeOutput waits for something to write, and takes all of it.
func (c *Conn) takeOutput() (batch []byte, last, closed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.output) == 0 && !c.closed {
		c.mu.Wait()
	}
	batch = c.output
	c.output = nil
	c.mu.Broadcast() // a publisher may be waiting for room
	return batch, c.lastQueued, c.closed
}

// writeAll writes in pieces, so that progress shows while a large batch goes out.
func (c *Conn) writeAll(batch []byte) error {
	for len(batch) > 0 {
		began := c.Age()
		c.writingSince.Store(int64(max(began, 1)))
		n, err := c.network.Write(batch[:min(len(batch), outputLimit)])
		c.writingSince.Store(0)
		if err != nil {
			return err
		}
		now := c.Age()
		c.lastSent.Store(int64(now))
		if now-began > SlowWrite { // the broker has read something, so it is alive
			c.lastHeard.Store(int64(now))
		}
		batch = batch[n:]
	}
	return nil
}
