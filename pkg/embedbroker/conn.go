package embedbroker

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// sendBuffer replaces the megabytes that the kernel would allow. Behind those, a slow
// reader's progress would not show in time, and its queue would count as stalled.
const sendBuffer = 128 << 10

// A conn is one network connection. It has one goroutine, which reads packets and handles
// them. What it is sent goes through its Outbox.
type conn struct {
	broker *Broker
	nc     net.Conn

	// Only the reading goroutine uses these.
	in               *netio.Reader
	aliases          map[uint16]string // the topic aliases that the client has set
	aliasBytes       int
	needsReservation bool // a large packet has arrived in part

	// The handshake sets these, under the lock.
	id             string
	keepAlive      time.Duration
	receiveMaximum uint16 // as announced to the client
	isBridge       bool
	// accepted is set once a CONNACK has accepted the client, though that may
	// still wait in the outbox for connackCommit.
	accepted      bool
	connackCommit journal.Commit

	// The broker's lock guards the rest.
	routing.Client
	session      *routing.Session // nil before the handshake and after the end
	attempt      *attempt         // nil once it is accepted; only the reading goroutine changes it
	takeover     *takeover        // nil unless a new connection wants its session
	pendingEntry pendingEntry
	reservation  reservation
	pingTimer    *clock.Timer // see keepClientAlive
	mayRead      sync.Cond    // wakes the reader, when it is paused or waits for a reservation
}

func newConn(b *Broker, nc net.Conn) *conn {
	if tcp, ok := netio.Innermost(nc).(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBuffer)
	}
	_ = nc.SetDeadline(time.Now().Add(b.config.ConnectTimeout)) // a TLS handshake writes too
	c := &conn{broker: b, nc: nc, in: netio.NewReader(nc), attempt: newAttempt(nc)}
	c.mayRead.L = &b.mu.bare
	c.Conn = c
	c.Publisher.Conn = c
	c.Outbox.Init(b.flusher, nc, c)
	return c
}

// version is zero until the CONNECT has named one.
func (c *conn) version() wire.Version { return c.Outbox.Version }

func (c *conn) ended() bool { return c.Outbox.IsClosed() }

// serve is the connection's goroutine.
func (c *conn) serve() {
	defer c.broker.goroutines.Done()
	err := c.handshake()
	if err == nil {
		err = c.readPackets()
	}
	c.endAfterReading(err)
	c.close()
}

// readPackets handles packets until the connection fails or must end, and returns why.
func (c *conn) readPackets() error {
	for {
		before := len(c.in.Buffered())
		if err := c.handleBuffered(); err != nil {
			return err
		}
		finishedPacket := len(c.in.Buffered()) < before
		c.awaitReservation(finishedPacket)
		if err := c.in.Fill(); err != nil {
			return err
		}
	}
}

func (c *conn) endAfterReading(cause error) {
	b := c.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	timedOut := errors.Is(cause, os.ErrDeadlineExceeded)
	if c.takeover != nil {
		c.handOver(timedOut)
	}
	if timedOut && c.session != nil { // [MQTT-3.1.2-22]
		cause = wire.Errorf(wire.KeepAliveTimeout, "nothing came for %v", c.keepAlive*3/2)
	}
	c.End(cause)
	b.partial.cancel(c)
}

// close discards what the client still sends, until it closes or the outbox's deadline
// passes. Closing with bytes unread would reset the connection, and lose the last packets.
func (c *conn) close() {
	var err error
	for err == nil {
		c.in.Release()
		err = c.in.FillSparingly()
	}
	c.Outbox.AwaitLastWrite()
	_ = c.nc.Close()

	b := c.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.conns, c)
	b.pending.remove(c)
}

// resetReadDeadline starts the keep-alive clock again. It runs under the lock, so that it
// cannot undo the deadline that closing the outbox sets.
func (c *conn) resetReadDeadline() {
	var deadline time.Time
	switch {
	case c.takeover != nil && c.takeover.stopped:
		deadline = c.broker.clock.Deadline(0) // in the past, so that the read fails at once
	case c.takeover == nil && c.keepAlive > 0:
		deadline = c.broker.clock.Deadline(c.broker.clock.Now() + c.keepAlive*3/2)
	}
	_ = c.nc.SetReadDeadline(deadline)
}

// yieldLock lets others in, in the middle of a long request. It fails if c has ended meanwhile.
func (c *conn) yieldLock() error {
	c.broker.mu.yield()
	if c.ended() {
		return net.ErrClosed
	}
	return nil
}

// The methods below, with End and CommitFailed, are all that the broker's parts can ask of a connection.

// SendAck implements backpressure.Conn.
func (c *conn) SendAck(ack wire.Ack) { c.Outbox.ReplyAck(ack) }

// WakeReader implements backpressure.Conn.
func (c *conn) WakeReader() { c.mayRead.Signal() }

// Refill implements outbox.Owner.
func (c *conn) Refill() { c.session.SendWaiting() }

// Progress implements outbox.Owner.
func (c *conn) Progress() *atomic.Int64 {
	if c.session == nil {
		return nil
	}
	return c.session.Progress()
}
