package client

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

const (
	// sendLimit is how much may wait for the network before Publish blocks.
	sendLimit = 256 << 10
	// slowWrite is how long a write must take to show that the broker, and not
	// just the kernel, is taking bytes.
	slowWrite = 100 * time.Millisecond
)

// A link is the net.Conn that paho sees. It always speaks MQTT 5 to paho, and
// the chosen version to the broker. This file is its writing half, which gathers
// many packets into one write.
//
// Writing never blocks and never fails, because paho writes while it holds its
// locks, and would close the connection before the broker's reason was read.
// Publish waits for room instead, and a failure shows in Read.
type link struct {
	net.Conn
	version wire.Version
	will    *wire.Publish // for the CONNECT
	born    time.Time
	// Times since born, for the pinger.
	lastSent, lastHeard      atomic.Int64
	writingSince             atomic.Int64 // zero between writes
	pingsSent, pingsAnswered atomic.Uint64
	linkReader
	// writable ends, with the reason, when nothing more can be written.
	writable    context.Context
	stopWriting context.CancelCauseFunc

	monitor
	pending     []byte
	packetStart int  // where, in pending, the packet that paho is writing starts
	finishing   bool // nothing follows what is pending
	finished    bool // all of it was written
	closed      bool
	published   bool
	sentQoS0    bool
	cause       error // the first reason for the end
	flusherDone chan struct{}
}

func newLink(nc net.Conn, c *Client, conn *connection) *link {
	l := &link{Conn: nc, version: wire.Version(conn.version), will: c.config.will(), born: time.Now(), flusherDone: make(chan struct{})}
	l.in, l.address, l.client, l.conn, l.aliases = netio.NewReader(nc), conn.server.config.Address, c, conn, map[uint32]string{}
	l.writable, l.stopWriting = context.WithCancelCause(context.Background())
	l.init()
	go l.flushAll()
	return l
}

func (l *link) age() time.Duration { return time.Since(l.born) }

// Lock and Unlock make a link a sync.Locker, which paho holds over each packet.
func (l *link) Lock() {
	l.mu.Lock()
	l.packetStart = len(l.pending)
}

func (l *link) Write(b []byte) (int, error) {
	l.pending = append(netio.Grow(l.pending, len(b)), b...)
	return len(b), nil
}

func (l *link) Unlock() {
	defer l.mu.Unlock()
	switch {
	case l.closed || l.finishing:
		l.pending = l.pending[:l.packetStart]
	case l.version != wire.V5 || wire.TypeOf(l.pending[l.packetStart]) == wire.TypeConnect:
		l.rewrite()
	}
	if l.packetStart == 0 {
		l.changed.Broadcast()
	}
}

// rewrite encodes the last packet again, in the link's version and with its will.
func (l *link) rewrite() {
	frame, _, err := wire.Split(l.pending[l.packetStart:], wire.MaxPacketSize)
	var packet wire.Packet
	if err == nil {
		packet, err = wire.Decode(frame, wire.V5)
	}
	if err != nil {
		panic("client: paho wrote a packet that does not decode: " + err.Error())
	}
	if connect, ok := packet.(*wire.Connect); ok {
		connect.Will = l.will
	}
	// The packet points into pending, so it is encoded elsewhere first.
	encoded := packet.Append(netio.Grow(nil, len(l.pending)-l.packetStart), l.version)
	l.pending = append(l.pending[:l.packetStart], encoded...)
	netio.Recycle(encoded)
}

// send writes a packet that does not come from paho.
func (l *link) send(p wire.Packet, last bool) {
	l.update(func() {
		if !l.finishing {
			encoded := p.Append(nil, l.version)
			l.pending, l.finishing = append(netio.Grow(l.pending, len(encoded)), encoded...), last
		}
	})
}

// sendAck and sendPublish are send without the allocations.
func (l *link) sendAck(kind wire.Type, id uint16) {
	const size = 4
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.makeRoom(size) {
		ack := wire.Ack{Type: kind, PacketID: id}
		l.pending = ack.Append(l.pending, l.version)
	}
}

func (l *link) sendPublish(p *wire.Publish) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.makeRoom(p.Size(l.version)) {
		l.pending = p.Append(l.pending, l.version)
	}
}

// makeRoom reports whether a packet can still be sent.
func (l *link) makeRoom(size int) bool {
	if l.finishing || l.closed {
		return false
	}
	if len(l.pending) == 0 {
		l.changed.Broadcast()
	}
	l.pending = netio.Grow(l.pending, size)
	return true
}

// awaitRoom comes before each publish. It returns early when the link has ended.
func (l *link) awaitRoom(ctx context.Context, qos byte) (open bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err = l.await(ctx, func() bool { return len(l.pending) < sendLimit || l.closed })
	open = err == nil && !l.closed && !l.finishing
	if open {
		l.published, l.sentQoS0 = true, l.sentQoS0 || qos == 0
	}
	return open, err
}

func (l *link) flushAll() {
	defer close(l.flusherDone)
	for {
		l.mu.Lock()
		for len(l.pending) == 0 && !l.closed {
			l.changed.Wait()
		}
		batch, last, closed := l.pending, l.finishing, l.closed
		l.pending = nil
		l.changed.Broadcast()
		l.mu.Unlock()
		if closed {
			return
		}
		if err := l.writeAll(batch); err != nil {
			l.update(func() { l.closed = true })
			l.stopWriting(err)
			// Read may still find the broker's reason, but must not wait long for it.
			_ = l.SetReadDeadline(time.Now().Add(time.Second))
			return
		}
		netio.Recycle(batch)
		if last {
			l.update(func() { l.finished = true })
			netio.CloseWrite(l.Conn)
			return
		}
	}
}

func (l *link) writeAll(batch []byte) error {
	for len(batch) > 0 {
		began := l.age()
		l.writingSince.Store(int64(max(began, 1)))
		n, err := l.Conn.Write(batch[:min(len(batch), sendLimit)])
		l.writingSince.Store(0)
		if err != nil {
			return err
		}
		now := l.age()
		l.lastSent.Store(int64(now))
		if now-began > slowWrite {
			l.lastHeard.Store(int64(now))
		}
		batch = batch[n:]
	}
	return nil
}

// fail ends the link, and records why unless that is known already.
func (l *link) fail(cause error) {
	l.update(func() {
		if l.closed = true; l.cause == nil {
			l.cause = cause
		}
	})
	l.stopWriting(cause)
	_ = l.Conn.Close()
}

// Close is for paho, which gives no reason.
func (l *link) Close() error {
	l.fail(nil)
	return nil
}
