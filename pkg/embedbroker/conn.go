package embedbroker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

const (
	// flushTimeout is how long an ended connection has to take its last bytes.
	flushTimeout = 10 * time.Second
	// lingerTimeout is how long the broker goes on reading after that. Closing
	// with bytes unread would send a reset, which can overtake the DISCONNECT.
	lingerTimeout = time.Second
	// sendBuffer replaces the megabytes that the kernel would allow, behind which
	// a slow reader's progress could not be seen within a stallWindow.
	sendBuffer = 128 << 10
)

// A conn is one network connection. It has one goroutine, which reads. Another
// writes only while the socket does not take everything at once.
type conn struct {
	broker *Broker
	nc     net.Conn

	// Only the reading goroutine uses these.
	in           *netio.Reader
	inAliases    map[uint16]string
	inAliasBytes int
	hasShare     bool

	// The handshake sets these, under the lock.
	id             string
	number         uint64 // tells this connection from the session's earlier ones
	keepAlive      time.Duration
	window         int // the most unacknowledged messages
	groupWindow    int
	maxPacketSize  int
	maxAliases     int
	qos2Window     uint16
	receiveMaximum uint16 // as announced to the client
	version        wire.Version
	isBridge       bool
	// greeted is set once a CONNACK has accepted the client, though that may
	// still wait for greetingCommit.
	greeted        bool
	greetingCommit uint64

	// The broker's lock guards the rest.
	session         *session // nil before the handshake and after the end
	outAliases      map[string]uint16
	outAliasBytes   int
	hold            hold
	attempt         *attempt  // nil once it is admitted; only the reading goroutine changes it
	takeover        *takeover // nil unless a new connection wants its session
	listing         listing
	share           share
	resumed         sync.Cond
	evicted         bool
	awaitingRelease int           // QoS 2 publishes that count towards Receive Maximum
	hungUp          chan struct{} // made by end, and closed after the last write
	output
}

func newConn(b *Broker, nc net.Conn) *conn {
	if tcp, ok := netio.Innermost(nc).(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBuffer)
	}
	_ = nc.SetDeadline(time.Now().Add(b.config.ConnectTimeout)) // a TLS handshake writes too
	c := &conn{broker: b, nc: nc, in: netio.NewReader(nc), attempt: newAttempt(nc), maxPacketSize: wire.MaxPacketSize}
	c.writer, c.resumed.L = netio.NewWriter(nc), &b.mu
	return c
}

func (c *conn) ended() bool { return c.hungUp != nil }

func (c *conn) serve() {
	b := c.broker
	defer b.workers.Done()
	err := c.handshake()
	for err == nil {
		buffered := len(c.in.Buffered())
		if err = c.handleBuffered(); err == nil {
			c.awaitIntake(len(c.in.Buffered()) < buffered)
			err = c.in.Fill()
		}
	}
	b.lock()
	timedOut := errors.Is(err, os.ErrDeadlineExceeded)
	if c.takeover != nil {
		c.handOver(timedOut)
	}
	if timedOut && c.session != nil { // [MQTT-3.1.2-22]
		err = wire.Errorf(wire.KeepAliveTimeout, "nothing came for %v", c.keepAlive*3/2)
	}
	c.end(err)
	c.leaveIntake()
	b.unlock()

	for c.in.Release(); c.in.FillSparingly() == nil; {
		c.in.Release()
	}
	<-c.hungUp
	_ = c.nc.Close()
	b.lock()
	delete(b.conns, c)
	c.delist()
	b.unlock()
}

// errDisconnect is the cause of the end when the client sent DISCONNECT.
var errDisconnect = errors.New("the client disconnected")

// end detaches the session and starts to close the connection. A cause that is a
// *wire.Error is told to the client, if its protocol has a way to.
func (c *conn) end(cause error) {
	if c.ended() {
		return
	}
	if c.takeover != nil {
		c.noteEndInTakeover()
	}
	c.resume()
	if refusal, refused := errors.AsType[*wire.Error](cause); refused {
		c.sayWhy(refusal)
	}
	c.reportEnd(cause)
	c.delist()
	c.endAttempt()
	if c.startHangUp(); c.session != nil {
		c.session.detach()
	}
	if !c.broker.stopping {
		c.enlistAsSurplus(len(c.pending))
	}
}

func (c *conn) startHangUp() {
	c.hungUp = make(chan struct{})
	_ = c.nc.SetDeadline(time.Now().Add(flushTimeout))
	c.scheduleFlush()
}

func (c *conn) sayWhy(refusal *wire.Error) {
	var properties wire.Properties
	const overhead = 12
	if refusal.Detail != "" && len(refusal.Detail)+overhead <= c.maxPacketSize { // [MQTT-3.14.2-3]
		properties = properties.WithText(wire.ReasonString, refusal.Detail)
	}
	switch violation := refusal.Code == wire.MalformedPacket || refusal.Code == wire.ProtocolError; {
	case c.maxPacketSize < connackSize(nil): // no answer fits [MQTT-3.1.2-24]
	case c.isBridge && refusal.Code == wire.ServerShuttingDown: // after a DISCONNECT, mosquitto would go on reporting it as up
	case !c.greeted && (c.version == wire.V5 || c.version != 0 && !violation):
		c.reply(&wire.Connack{Code: refusal.Code, Properties: properties})
	case c.version == wire.V5:
		c.reply(&wire.Disconnect{Code: refusal.Code, Properties: properties})
	}
}

// reportEnd logs the end, and counts it if it was the broker's choice.
func (c *conn) reportEnd(cause error) {
	level, text, reason, refusal := slog.LevelInfo, "disconnected", cause.Error(), Refusal{Op: OpConnection}
	if !c.greeted {
		text, refusal.Op = "not connected", OpConnect
	}
	_, isTLS := c.nc.(*tls.Conn)
	_, isNetwork := errors.AsType[*net.OpError](cause)
	switch coded, isCoded := errors.AsType[*wire.Error](cause); {
	case isCoded && coded.Code != wire.ServerShuttingDown:
		refusal.Reason = reasonFor(coded.Code)
	case isCoded:
	case errors.Is(cause, io.EOF):
		reason = "closed without a DISCONNECT"
	case c.session == nil && errors.Is(cause, os.ErrDeadlineExceeded):
		refusal.Reason, reason = "timeout", fmt.Sprint("no CONNECT came within ", c.broker.config.ConnectTimeout)
	case c.session == nil && isTLS && !isNetwork:
		refusal.Reason = "tls"
	}
	if refusal.Reason != "" {
		level = slog.LevelWarn
		c.broker.countRefusal(refusal)
	}
	c.broker.log(level, text, "client", c.id, "address", c.nc.RemoteAddr().String(), "reason", reason)
}

// awaitPackets starts the keep-alive clock. It runs under the lock, so that it
// cannot undo the deadline that end sets.
func (c *conn) awaitPackets() {
	var deadline time.Time
	switch {
	case c.takeover != nil && c.takeover.stopped:
		deadline = c.broker.started
	case c.takeover == nil && c.keepAlive > 0:
		deadline = c.broker.started.Add(c.broker.now + c.keepAlive*3/2)
	}
	_ = c.nc.SetReadDeadline(deadline)
}
