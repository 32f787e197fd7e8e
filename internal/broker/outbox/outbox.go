// Package outbox is the sending half of the broker's connections.
//
// Under the broker's lock, packets are only encoded into a connection's [Outbox]. When the
// lock is given up, the [Flusher] makes a round of writes: one to each connection that got
// something, without waiting. A socket that does not take it all gets a goroutine (writer.go)
// for as long as it is behind, and so does any connection that is not a plain socket.
// A packet that promises a stored change first waits behind a gate (gate.go).
package outbox

import (
	"net"
	"sync/atomic"
	"time"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

const (
	// bufferLimit is where an outbox stops taking deliveries. It is above one read, so that
	// a whole batch normally passes straight through.
	bufferLimit = 96 << 10
	// maxUnreadReplies bounds what a client that never reads can make the broker buffer.
	maxUnreadReplies = 4 << 20
	// closeTimeout is how long a closed outbox has to write its last bytes.
	closeTimeout = 10 * time.Second
)

// An Owner is the connection that an outbox belongs to. It is called under the broker's lock.
type Owner interface {
	// Refill is called when an outbox that was full may have room again.
	Refill()
	// Progress returns the count that the writer adds to during a long write, or nil.
	Progress() *atomic.Int64
	// CommitFailed is called when the outbox waits for a commit that has failed.
	// It must call [Outbox.DiscardGated].
	CommitFailed()
}

// An Outbox is what one connection has yet to write.
type Outbox struct {
	// What the client can decode. These are set during the handshake.
	Version       wire.Version
	MaxPacketSize int
	MaxAliases    int

	flusher *Flusher
	owner   Owner
	conn    net.Conn

	// The broker's lock guards these.
	buffer      []byte // encoded packets
	attached    attachment
	gates       []gate
	aliases     map[string]uint16
	aliasBytes  int
	lastWrite   int           // the size of the last batch that was taken from buffer
	replyBytes  int           // how much of buffer is not deliveries
	wasFull     bool          // so deliveries may be waiting, and the owner must be asked to refill it
	broken      bool          // a write has failed; the reader will soon find out too
	flushing    bool          // it is listed for a round, or is being written
	nextToFlush *Outbox       // in that list
	done        chan struct{} // made by Close, and closed after the last write

	// While flushing is set, these belong to the one goroutine that writes.
	writer          netio.Writer
	sending         []byte
	sendingAttached *message.Message // an attachment, whose payload follows sending
	sent            int              // bytes of sending
	bulk            bool             // sending is a full buffer of deliveries, or has an attachment
}

// An attachment is a large payload that belongs in buffer. It is written from the
// message itself, so that many subscribers cost one copy.
type attachment struct {
	*message.Message     // nil for none
	at               int // in buffer
}

// Init must come before any other method.
func (o *Outbox) Init(f *Flusher, conn net.Conn, owner Owner) {
	o.flusher, o.conn, o.owner = f, conn, owner
	o.writer = netio.NewWriter(conn)
	o.MaxPacketSize = wire.MaxPacketSize
}

// HasRoom reports whether the outbox takes another delivery.
func (o *Outbox) HasRoom() bool { return !o.isFull() && !o.broken }

func (o *Outbox) isFull() bool { return len(o.buffer) >= bufferLimit || o.attached.Message != nil }

// Reply buffers a packet other than a PUBLISH. Unlike a delivery it cannot wait elsewhere,
// so it is taken even when the outbox is full.
func (o *Outbox) Reply(p wire.Packet) { o.addReply(p.Append(nil, o.Version)) }

// ReplyAck is Reply without the allocations.
func (o *Outbox) ReplyAck(ack wire.Ack) {
	var buf [8]byte
	o.addReply(ack.Append(buf[:0], o.Version))
}

func (o *Outbox) addReply(packet []byte) {
	if o.IsClosed() {
		return
	}
	o.buffer = append(netio.Grow(o.buffer, len(packet)), packet...)
	o.replyBytes += len(packet)
	o.flusher.traffic.Count(len(packet), 0)
	o.scheduleFlush()
}

// Buffered returns how many bytes wait, beyond those that are being written.
func (o *Outbox) Buffered() int { return len(o.buffer) }

// HasTooManyReplies reports whether the client goes on asking without reading the answers.
func (o *Outbox) HasTooManyReplies() bool { return o.replyBytes > maxUnreadReplies }

// Close takes no more replies. What is buffered is still written, within a time limit,
// and then the sending side of the socket is closed.
func (o *Outbox) Close() {
	o.done = make(chan struct{})
	_ = o.conn.SetDeadline(time.Now().Add(closeTimeout))
	o.scheduleFlush()
}

// IsClosed reports whether Close has been called.
func (o *Outbox) IsClosed() bool { return o.done != nil }

// AwaitLastWrite follows Close, and needs no lock.
func (o *Outbox) AwaitLastWrite() { <-o.done }

// takeOutput moves what may be written from buffer to sending, in place of what was there.
// It stops at the first gate, or after an attachment.
func (o *Outbox) takeOutput() {
	o.wasFull = o.wasFull || o.isFull()
	netio.Recycle(o.sending)
	o.refund(o.sendingAttached)
	o.sendingAttached = nil
	n := o.sendable()
	if o.attached.Message != nil && o.attached.at <= n {
		n = o.attached.at
		o.sendingAttached = o.attached.Message
		o.attached = attachment{}
	}
	o.sending, o.sent = nil, 0
	o.bulk = n-o.replyBytes >= bufferLimit || o.sendingAttached != nil
	if n == 0 && len(o.buffer) > 0 { // all of it is behind a gate
		return
	}
	if n > 0 {
		o.lastWrite = min(n, bufferLimit)
	}
	rest := o.buffer[n:]
	o.sending = o.buffer[:n]
	o.buffer = append(netio.Grow(nil, len(rest)), rest...)
	o.replyBytes = min(o.replyBytes, len(rest))
	o.attached.at -= n
	for i := range o.gates {
		o.gates[i].at -= n
	}
}

// attach counts the payload as queued, for as long as a slow reader keeps it in memory.
func (o *Outbox) attach(m *message.Message) {
	kept := o.flusher.budget.Charge(message.Delivery{Message: m})
	o.attached = attachment{kept.Message, len(o.buffer)}
}

// refund undoes the count of attach. It ignores nil.
func (o *Outbox) refund(m *message.Message) {
	if m != nil {
		o.flusher.budget.Refund(message.Delivery{Message: m})
	}
}
