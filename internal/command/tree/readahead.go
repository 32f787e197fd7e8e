package tree

import (
	"errors"
	"net"
	"sync"

	"github.com/gammazero/deque"

	"example.com/mq/internal/net/netio"
)

const (
	chunkSize = 64 << 10
	maxChunks = 256
)

// A readAhead keeps a socket empty while the tree catches up with a burst, because a broker
// may drop what does not fit. It holds bytes, and so far more small messages than the
// client's inbox would in the same memory.
type readAhead struct {
	net.Conn
	mu      sync.Mutex
	changed sync.Cond
	chunks  deque.Deque[[]byte]
	err     error
}

func newReadAhead(conn net.Conn) net.Conn {
	r := &readAhead{Conn: conn}
	r.changed.L = &r.mu
	go r.fill()
	return r
}

func (r *readAhead) fill() {
	buf := make([]byte, chunkSize)
	for {
		n, err := r.Conn.Read(buf)
		more := r.put(buf[:n], err)
		if !more {
			return
		}
	}
}

// put returns once there is room for more, and reports whether more can come.
func (r *readAhead) put(b []byte, err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(b) > 0 {
		r.store(b)
	}
	if r.err == nil {
		r.err = err
	}
	r.changed.Broadcast()
	for r.chunks.Len() >= maxChunks && r.err == nil {
		r.changed.Wait()
	}
	return r.err == nil
}

// store adds b to the last chunk if it fits, so that small reads do not use up maxChunks.
func (r *readAhead) store(b []byte) {
	last := r.chunks.Len() - 1
	if last >= 0 && len(r.chunks.At(last))+len(b) <= chunkSize {
		r.chunks.Set(last, append(r.chunks.At(last), b...))
		return
	}
	r.chunks.PushBack(append([]byte(nil), b...))
}

func (r *readAhead) Read(b []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.chunks.Len() == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.changed.Wait()
	}
	chunk := r.chunks.PopFront()
	n := copy(b, chunk)
	if n < len(chunk) {
		r.chunks.PushFront(chunk[n:])
	}
	r.changed.Broadcast()
	return n, nil
}

func (r *readAhead) Close() error {
	r.put(nil, net.ErrClosed)
	return r.Conn.Close()
}

func (r *readAhead) CloseWrite() error {
	supported := netio.CloseWrite(r.Conn)
	if !supported {
		return errors.ErrUnsupported
	}
	return nil
}
