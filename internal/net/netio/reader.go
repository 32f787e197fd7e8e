package netio

import (
	"net"
	"sync/atomic"
)

const (
	// readSize is the most that one read takes, unless a packet is larger.
	readSize = 64 << 10
	// maxIdleBytes is the longest unfinished packet that moves to a small buffer while the reader waits.
	maxIdleBytes = 4 << 10
)

// A Reader buffers a connection's bytes until its owner discards them.
type Reader struct {
	conn       net.Conn
	socket     *socket // nil unless conn can be waited on without a buffer
	buf        []byte  // nil while idle
	used       int     // bytes at the start of buf that were discarded
	idleBuffer []byte  // the small buffer that an idle conn is read with, when socket is nil
	total      atomic.Int64
}

// NewReader returns a Reader of conn.
func NewReader(conn net.Conn) *Reader { return &Reader{conn: conn, socket: newSocket(conn)} }

// Buffered returns the bytes that were read and not discarded. They stay valid,
// discarded or not, until the next Fill or Release.
func (r *Reader) Buffered() []byte { return r.buf[r.used:] }

// Discard marks the first n buffered bytes as done with.
func (r *Reader) Discard(n int) { r.used += n }

// Discarded returns how many bytes are done with since the last Fill.
func (r *Reader) Discarded() int { return r.used }

// Total returns how many bytes were read in all. Any goroutine may call it.
func (r *Reader) Total() int64 { return r.total.Load() }

// HasUnread reports whether a plain socket has bytes that Fill would return at once.
// It is false under TLS or WebSocket. Any goroutine may call it.
func (r *Reader) HasUnread() bool {
	if r.socket == nil {
		return false
	}
	n, _ := Unread(r.conn)
	return n > 0
}

// AwaitUnread waits until Fill has something to return, and takes nothing from the socket.
// It returns false at once for a connection that is not a plain socket.
func (r *Reader) AwaitUnread() bool { return r.socket != nil && r.socket.awaitReadable() }

// Release drops what is buffered.
func (r *Reader) Release() {
	Recycle(r.buf)
	r.buf, r.used = nil, 0
}

// Fill waits for more bytes. The buffer grows with what arrives, and never with
// what a header announces.
func (r *Reader) Fill() error {
	r.compact()
	before := len(r.buf)
	err := r.fill()
	r.total.Add(int64(len(r.buf) - before))
	return err
}

func (r *Reader) fill() (err error) {
	switch {
	case r.socket != nil && len(r.buf) <= maxIdleBytes:
		r.buf, err = r.socket.read(r.buf)
		return err
	case len(r.buf) == 0:
		return r.fillIdle()
	}
	return r.read(max(1, readSize-len(r.buf)))
}

// FillSparingly is like Fill, but starts with the smallest buffer. It is for a peer that has
// not been admitted yet, and so should cost little memory.
func (r *Reader) FillSparingly() error {
	r.compact()
	before := len(r.buf)
	err := r.read(1)
	r.total.Add(int64(len(r.buf) - before))
	return err
}

// compact drops the discarded bytes.
func (r *Reader) compact() {
	switch pending := r.Buffered(); {
	case len(pending) == 0:
		r.Release()
	case r.used == 0: // nothing was discarded
	case cap(r.buf) > max(readSize, 4*len(pending)): // it grew for a packet that is done with
		kept := append(Grow(nil, len(pending)), pending...)
		r.Release()
		r.buf = kept
	default:
		r.buf = append(r.buf[:0], pending...)
		r.used = 0
	}
}

func (r *Reader) read(room int) (err error) {
	r.buf = Grow(r.buf, room)
	var n int
	for n == 0 && err == nil { // an empty write to a net.Pipe arrives as an empty read
		n, err = r.conn.Read(r.buf[len(r.buf):cap(r.buf)])
	}
	r.buf = r.buf[:len(r.buf)+n]
	if n > 0 {
		return nil // if there was an error too, the next read returns it again
	}
	return err
}

func (r *Reader) fillIdle() (err error) {
	if r.idleBuffer == nil {
		r.idleBuffer = make([]byte, 512)
	}
	var n int
	for n == 0 && err == nil {
		n, err = r.conn.Read(r.idleBuffer)
	}
	if n == 0 {
		return err
	}
	r.buf = append(Grow(nil, readSize), r.idleBuffer[:n]...)
	return nil
}
