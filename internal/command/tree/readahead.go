package tree

import (
	"errors"
	"net"
	"sync"

	"github.com/gammazero/deque"

	"example.com/mq/internal/net/netio"
)

const chunkSize, mostChunks = 64 << 10, 256

// A readAhead keeps a socket empty while the tree catches up with a burst, because
// a broker may drop what does not fit. Undecoded, a message takes little room.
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
	go func() {
		for buf := make([]byte, chunkSize); ; {
			n, err := conn.Read(buf)
			more := r.put(buf[:n], err)
			if !more {
				return
			}
		}
	}()
	return r
}

// put returns once there is room for more, and reports whether more can come.
func (r *readAhead) put(b []byte, err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch last := r.chunks.Len() - 1; {
	case len(b) == 0:
	case last >= 0 && len(r.chunks.At(last))+len(b) <= chunkSize:
		r.chunks.Set(last, append(r.chunks.At(last), b...))
	default:
		r.chunks.PushBack(append([]byte(nil), b...))
	}
	if r.err == nil {
		r.err = err
	}
	for r.changed.Broadcast(); r.chunks.Len() >= mostChunks && r.err == nil; {
		r.changed.Wait()
	}
	return r.err == nil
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
	if !netio.CloseWrite(r.Conn) {
		return errors.ErrUnsupported
	}
	return nil
}
