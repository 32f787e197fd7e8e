package simulation

import (
	"net"
	"slices"
	"sync"
	"time"
)

// receiveBuffer is how much a socket takes from the broker before its client reads.
const receiveBuffer = 16 << 10

// A socket puts buffers around an in-process connection, which has none, so that the driver never blocks.
type socket struct {
	conn net.Conn

	mu       sync.Mutex
	changed  sync.Cond
	incoming []byte
	outgoing []byte
	unsent   int       // outgoing, and what is being written
	endedAt  time.Time // when reading failed
	closed   bool
}

func newSocket(conn net.Conn) *socket {
	s := &socket{conn: conn}
	s.changed.L = &s.mu
	go s.keepReading()
	go s.keepWriting()
	return s
}

// await returns with the lock held, and reports whether the socket is still open.
func (s *socket) await(ready func() bool) bool {
	s.mu.Lock()
	for !s.closed && !ready() {
		s.changed.Wait()
	}
	return !s.closed
}

func (s *socket) keepReading() {
	defer s.mu.Unlock()
	buffer := make([]byte, receiveBuffer)
	for s.await(func() bool { return len(s.incoming) < receiveBuffer }) {
		room := receiveBuffer - len(s.incoming)
		s.mu.Unlock()
		n, err := s.conn.Read(buffer[:room])
		s.mu.Lock()
		s.incoming = append(s.incoming, buffer[:n]...)
		if err != nil {
			s.endedAt = time.Now()
			return
		}
		s.mu.Unlock()
	}
}

func (s *socket) keepWriting() {
	defer s.mu.Unlock()
	for s.await(func() bool { return len(s.outgoing) > 0 }) {
		b := s.outgoing
		s.outgoing = nil
		s.mu.Unlock()
		n, err := s.conn.Write(b)
		s.mu.Lock()
		s.unsent -= n
		if err != nil {
			return
		}
		s.mu.Unlock()
	}
}

// write takes b over.
func (s *socket) write(b []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent += len(b)
	if len(s.outgoing) > 0 {
		b = append(s.outgoing, b...)
	}
	s.outgoing = b
	s.changed.Broadcast()
}

// read appends to dst up to limit bytes of what has arrived.
func (s *socket) read(dst []byte, limit int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := min(limit, len(s.incoming))
	if n > 0 {
		dst = append(dst, s.incoming[:n]...)
		s.incoming = slices.Delete(s.incoming, 0, n)
		s.changed.Broadcast()
	}
	return dst
}

// state returns how many bytes wait in each direction, and when the broker closed its end, if it has.
func (s *socket) state() (unread, unsent int, endedAt time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.incoming), s.unsent, s.endedAt
}

func (s *socket) close() {
	s.mu.Lock()
	s.closed = true
	s.changed.Broadcast()
	s.mu.Unlock()
	_ = s.conn.Close()
}
