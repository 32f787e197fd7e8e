package netio

import "net"

// A Writer writes without waiting, so that the goroutine that routed a batch can
// also send it. It is for one goroutine at a time.
type Writer struct{ socket *socket }

// NewWriter returns a Writer of conn.
func NewWriter(conn net.Conn) Writer { return Writer{newSocket(conn)} }

// TryWrite writes as much of b as the connection takes at once. That is nothing
// for a conn that is not a plain socket, and on an error, which an ordinary
// Write of the rest then reports.
func (w Writer) TryWrite(b []byte) int {
	if w.socket == nil || len(b) == 0 {
		return 0
	}
	return w.socket.tryWrite(b)
}

// CloseWrite tells the peer that nothing more is coming, and keeps reading
// possible. It reports whether conn can do that.
func CloseWrite(conn net.Conn) bool {
	half, ok := conn.(interface{ CloseWrite() error })
	return ok && half.CloseWrite() == nil
}
