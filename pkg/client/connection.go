package client

import (
	"sync/atomic"
	"time"

	"example.com/mq/internal/mqtt/pahoconn"
)

// A connection is one network connection, and what the client knows of it.
type connection struct {
	server   *server
	pahoConn *pahoconn.Conn // reads, writes and pings on the network
	version  Version
	asBridge bool // its CONNECT has the flag of Config.Bridge

	// These are set as the connection is made.
	limits
	grantedExpiry time.Duration // see [Session]

	resumed bool    // it continues the session of the connection before it
	moved   bool    // the connection before it was to another broker
	skipped []error // why each broker that was tried just before it was not used
	resent  int     // how many publishes were unconfirmed when it began

	// acknowledged is set once either side has acknowledged a message.
	acknowledged atomic.Bool

	// The rest are under the client's lock.

	// ready is set once the subscriptions are restored, and the application may use the connection.
	ready bool
	// releasing has the stale identifiers whose PUBREL has had no answer. See releaseStaleIDs.
	releasing map[uint16]struct{}
	// awaitingPuback has the digest of each QoS 1 delivery that is unacknowledged.
	awaitingPuback map[uint16]uint64
	// splitSubscribes has the last packet of each Subscribe that took several, until it is answered.
	splitSubscribes map[*request]struct{}
	// unanswered has each request whose reply is awaited and has not been read, by packet identifier.
	unanswered map[uint16]*request
}

func newConnection(s *server, v Version, asBridge bool) *connection {
	return &connection{
		server:          s,
		version:         v,
		asBridge:        asBridge,
		awaitingPuback:  map[uint16]uint64{},
		splitSubscribes: map[*request]struct{}{},
		unanswered:      map[uint16]*request{},
	}
}

func (conn *connection) address() string { return conn.server.config.Address }

// wait waits for the connection to end, and returns why it did. That is nil when
// the broker closed it in answer to the client's DISCONNECT.
func (conn *connection) wait() error {
	conn.pahoConn.Wait()
	if conn.pahoConn.Status().ClosedCleanly {
		return nil
	}
	return conn.lossError()
}

// lossError describes the end of the connection, as far as it is known.
func (conn *connection) lossError() error {
	cause := conn.pahoConn.Status().Cause
	if cause == nil {
		return ErrConnectionLost
	}
	return &lossError{conn.address(), trimNetworkError(cause)}
}
