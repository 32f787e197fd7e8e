package netio

import (
	"net"
	"time"
)

const (
	// HandshakeGrace is how long a new connection has to finish its handshake while others wait for room.
	HandshakeGrace = 2 * time.Second
	// AcceptPoll is how often a server that has no room for a new connection looks again.
	AcceptPoll = 5 * time.Millisecond
)

// HandshakeOverdue reports whether a connection that has not finished its handshake should be closed
// to make room for another. It should not while it is new, or while its bytes wait to be
// read, since the delay is then the server's own.
func HandshakeOverdue(conn net.Conn, accepted time.Time) bool {
	waited := time.Since(accepted)
	control(conn, func(fd uintptr) { waited = max(waited, sinceLastSend(fd)) })
	n, _ := Unread(conn)
	return waited >= HandshakeGrace && n == 0
}
