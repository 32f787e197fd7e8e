package pahoconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
	"example.com/mq/internal/process/condlock"
)

var (
	// ErrNoConnection says that a packet was not sent, or will not be answered, because the connection has ended.
	ErrNoConnection = errors.New("no connection available")
	// ErrAuthChallenge is the error of [Conn.Connect] when the broker answers with an AUTH packet.
	ErrAuthChallenge = errors.New("the broker answered with an AUTH challenge")
)

// ProtocolErrorf returns the error for a broker that does not keep to MQTT.
func ProtocolErrorf(format string, args ...any) error {
	return fmt.Errorf("the broker broke the protocol: %w", fmt.Errorf(format, args...))
}

// A Handler is told what happens on a [Conn]. An error from any method ends the connection.
//
// The three methods that change the session leave it to the Handler to call the [Session],
// so that it can do that under its own lock, and keep its records in step with paho's.
type Handler interface {
	// BeforeRead is called before each read from the network. It may block, to slow the broker down.
	BeforeRead() error
	// HandlePublish takes a delivery. Only its topic may be kept after the call.
	HandlePublish(*wire.Publish)
	// HandlePubrel takes the PUBREL of a QoS 2 delivery.
	HandlePubrel(wire.Ack)
	// HandleDisconnect turns a DISCONNECT with a failure code into the cause of the
	// connection's end. Connected is false if it came in place of the CONNACK.
	HandleDisconnect(p *wire.Disconnect, connected bool) error

	// HandleConnack takes a CONNACK that accepts the connection. It must call [Session.Start].
	HandleConnack(Connack) error
	// HandleReply takes a reply to the client's own packet. It calls [Session.Record], unless it ignores the reply.
	HandleReply(Reply) error
	// HandleEnd is called when a connection that was accepted has ended. It must call [Session.Suspend].
	HandleEnd() error
}

// A Conn is one network connection to a broker. Its methods are safe for concurrent use.
type Conn struct {
	network net.Conn
	version wire.Version
	handler Handler
	opened  time.Time
	reader  reader

	paho      *paho.Client
	pahoEnded chan error    // takes paho's first report of the end
	connect   *wire.Connect // its will and bridge flag are added to the CONNECT that paho writes

	// writable ends, with the cause, when nothing more can be written.
	writable    context.Context
	stopWriting context.CancelCauseFunc
	writerDone  chan struct{}

	// These three are values of Age. See Status for their meanings.
	lastSent, lastHeard, writingSince atomic.Int64
	paused                            atomic.Bool
	pingsSent, pingsAnswered          atomic.Uint64

	mu          condlock.Mutex // guards the rest
	output      []byte         // packets that wait for the writer
	packetStart int            // where, in output, the packet that paho is writing starts
	lastQueued  bool           // SendLast has been called, so nothing more is taken
	lastWritten bool           // and its packet has been written
	closed      bool
	published   bool
	sentQoS0    bool
	cause       error // the first reason for the end
}

// New takes over a network connection, on which it will speak version v. The caller must go on to call Connect.
func New(network net.Conn, v wire.Version, session *Session, handler Handler) *Conn {
	c := &Conn{
		network:    network,
		version:    v,
		handler:    handler,
		opened:     time.Now(),
		reader:     reader{in: netio.NewReader(network), aliases: map[uint32]string{}},
		pahoEnded:  make(chan error, 1),
		writerDone: make(chan struct{}),
	}
	c.writable, c.stopWriting = context.WithCancelCause(context.Background())
	c.paho = paho.NewClient(paho.ClientConfig{
		Conn:        &adapter{network, c},
		Session:     sessionHook{session.state, c},
		PingHandler: pinger{c},
		OnClientError: func(err error) {
			select {
			case c.pahoEnded <- err:
			default:
			}
		},
		PacketTimeout: math.MaxInt64 / 2, // contexts and the pinger bound every wait
	})
	go c.writeLoop()
	return c
}

// An adapter is the net.Conn that paho sees. It always speaks MQTT 5 to paho, whatever
// the version on the network. Its halves are in read.go and write.go.
type adapter struct {
	net.Conn
	c *Conn
}

// Close gives no cause, since paho reports that separately.
func (a *adapter) Close() error {
	a.c.Fail(nil)
	return nil
}

// Fail closes the connection, and records the cause unless one is known already.
func (c *Conn) Fail(cause error) {
	c.mu.Update(func() {
		c.closed = true
		if c.cause == nil {
			c.cause = cause
		}
	})
	c.stopWriting(cause)
	_ = c.network.Close()
}

// Wait returns when the connection has ended, and paho has let go of it. It is only for a Conn whose Connect succeeded.
func (c *Conn) Wait() {
	cause := <-c.pahoEnded
	c.Fail(cause)
	<-c.paho.Done()
	<-c.writerDone
}

// Writable returns a context that ends, with the cause, when nothing more can be written.
// After a failed write, reading goes on for a moment, since the broker may have said why.
func (c *Conn) Writable() context.Context { return c.writable }

// Age returns the time since New. It is the clock of the times in a [Status].
func (c *Conn) Age() time.Duration { return time.Since(c.opened) }

// A Status is what is known of a connection at one moment.
type Status struct {
	// Paused is set while [Handler.BeforeRead] runs. A silence is then not the broker's fault.
	Paused bool
	// LastHeard is when the broker last showed that it is alive, or a pause ended.
	LastHeard time.Duration
	// WritingSince is when the write that is under way began, or zero between writes.
	WritingSince time.Duration
	BytesRead    int64

	Published bool // a publish has been sent
	SentQoS0  bool // one at QoS 0 has, and ConfirmQoS0 has not been called since

	// Cause is the first reason for the connection's end, or nil if none is known.
	Cause error
	// ClosedCleanly is set when the broker has closed after the packet of SendLast was written.
	ClosedCleanly bool
}

// Status returns the connection's present status.
func (c *Conn) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Status{
		Paused:        c.paused.Load(), // read first, since lastHeard is brought up to date before a pause ends
		LastHeard:     time.Duration(c.lastHeard.Load()),
		WritingSince:  time.Duration(c.writingSince.Load()),
		BytesRead:     c.reader.in.Total(),
		Published:     c.published,
		SentQoS0:      c.sentQoS0,
		Cause:         c.cause,
		ClosedCleanly: c.lastWritten && errors.Is(c.cause, io.EOF),
	}
}
