package netio

import (
	"net"
	"syscall"
)

// control calls f with the descriptor under conn, and reports whether it has one.
func control(conn net.Conn, f func(fd uintptr)) bool {
	socket, ok := Innermost(conn).(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	return err == nil && raw.Control(f) == nil
}

// Unread returns how many bytes have arrived at the socket under conn, and wait to
// be read. That is not known for a connection that hides its socket.
func Unread(conn net.Conn) (n int, known bool) {
	var err error
	known = control(conn, func(fd uintptr) { n, err = unread(fd) })
	return n, known && err == nil
}

// PeerHasClosed reports whether the other side is known to send no more. What it
// sent before may still be unread.
func PeerHasClosed(conn net.Conn) (closed bool) {
	control(conn, func(fd uintptr) { closed = peerHasClosed(fd) })
	return closed
}
