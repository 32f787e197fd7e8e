package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"sync/atomic"
	"syscall"

	"github.com/eclipse/paho.golang/paho"

	"example.com/mq/internal/mqtt/wire"
)

// A connection is one network connection, with the paho client that runs on it.
type connection struct {
	server  *server
	link    *link
	paho    *paho.Client
	version Version
	failed  chan error // paho's report of the end
	limits
	resumed bool
	moved   bool // the connection before it was to another broker
	skipped []error
	resent  int
	// acknowledged is set once either side has acknowledged a message.
	acknowledged atomic.Bool

	// These are under the client's lock.
	ready     bool                // subscribed again, and so open to the application
	releasing map[uint16]struct{} // what releaseLeftOpen has had no answer to
	// awaitingPuback has the digest of each QoS 1 delivery that is unacknowledged.
	awaitingPuback map[uint16]uint64
	// splitSubscribes has the last packet of each Subscribe that took several, until it is answered.
	splitSubscribes map[*request]struct{}
	// unanswered has each request whose reply is awaited and has not been read, by packet identifier.
	unanswered map[uint16]*request
}

// negotiate connects, choosing the version unless the application or an earlier
// connection to that broker has.
func (c *Client) negotiate(ctx context.Context, s *server, resume bool) (*connection, error) {
	if s.version != 0 {
		return c.connect(ctx, s, s.version, resume)
	}
	conn, err := c.connect(ctx, s, V5, resume)
	// Some older brokers refuse in words, and others just hang up.
	refusal, isRefusal := errors.AsType[*RefusedError](err)
	if !errors.Is(err, ErrHungUp) && (!isRefusal || refusal.meaning() != wire.UnsupportedVersion) {
		return conn, err
	}
	if feature := s.config.needsV5(); feature != "" {
		return nil, fmt.Errorf("%w; %s needs MQTT 5", err, feature)
	}
	return c.connect(ctx, s, V311, resume)
}

func (c *Client) connect(ctx context.Context, s *server, v Version, resume bool) (*connection, error) {
	address, timeout := s.config.Address, c.config.ConnectTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	conn, err := c.handshake(ctx, s, v, resume)
	if _, isRefusal := errors.AsType[*RefusedError](err); err == nil || isRefusal {
		return conn, err
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return nil, fmt.Errorf("cannot connect to %s: %w", address, plainly(err))
}

func (c *Client) handshake(ctx context.Context, s *server, v Version, resume bool) (*connection, error) {
	nc, err := s.config.Dial(ctx)
	if err != nil {
		return nil, err
	}
	conn := &connection{server: s, version: v, failed: make(chan error, 1), awaitingPuback: map[uint16]uint64{}, splitSubscribes: map[*request]struct{}{}}
	conn.unanswered = map[uint16]*request{}
	conn.link = newLink(nc, c, conn)
	conn.paho = paho.NewClient(paho.ClientConfig{
		Conn:        conn.link,
		Session:     sessionHook{c.session, c, conn},
		PingHandler: pinger{conn.link},
		OnClientError: func(err error) {
			select {
			case conn.failed <- err:
			default:
			}
		},
		PacketTimeout: math.MaxInt64 / 2, // contexts and the pinger bound every wait
	})
	connack, err := conn.paho.Connect(ctx, s.config.connectPacket(c.idFor(s), resume))
	if err == nil {
		s.version = v
		return conn, nil
	}
	<-conn.link.flusherDone
	if connack == nil || !wire.Code(connack.ReasonCode).Failed() {
		return nil, err
	}
	refusal := c.roster.dismissal(OpConnect, s.config.Address, wire.Code(connack.ReasonCode), conn.link.connack.Properties)
	if v != V5 {
		refusal.Code = wire.Code(connack.ReasonCode).ReturnCode()
	}
	return nil, refusal
}

// idFor takes an id that one broker assigned to another only for the sake of
// its session, since it may be some other client's there.
func (c *Client) idFor(s *server) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last != nil && c.last.server != s && !c.resumes() {
		return c.config.ClientID
	}
	return c.clientID
}

// wait returns why the connection ended, once paho has let go of it. The cause
// is nil when the broker closed in answer to our DISCONNECT.
func (conn *connection) wait() error {
	l := conn.link
	l.fail(<-conn.failed)
	<-conn.paho.Done()
	<-l.flusherDone
	if conn.closedCleanly() {
		return nil
	}
	return conn.lossError()
}

func (conn *connection) closedCleanly() bool {
	l := conn.link
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.finished && errors.Is(l.cause, io.EOF)
}

// lossError describes the end of the connection, as far as it is known.
func (conn *connection) lossError() error {
	l := conn.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cause == nil {
		return ErrConnectionLost
	}
	return &lossError{l.address, plainly(l.cause)}
}

// plainly strips from a network error what the sentence around it says already.
func plainly(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return ErrHungUp
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
