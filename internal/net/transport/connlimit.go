package transport

import (
	"net"
	"slices"
	"sync"
)

// A ConnLimit bounds the open connections of some listeners. It does not wrap a connection
// to learn of its end, since the broker is faster on a bare socket.
type ConnLimit struct {
	Max int
	// OnRefusal hears of each connection that was closed for being one too many.
	OnRefusal func(from net.Addr)

	mu      sync.Mutex
	conns   []net.Conn // the closed ones are swept out when there are sweepAt
	sweepAt int
}

// add counts a connection, if there is room for it.
func (l *ConnLimit) add(conn net.Conn) (added bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.conns) >= l.sweepAt {
		l.conns = slices.DeleteFunc(l.conns, isClosed)
		l.sweepAt = min(l.Max, 2*len(l.conns)+64)
	}
	if len(l.conns) >= l.Max {
		return false
	}
	l.conns = append(l.conns, conn)
	return true
}

type limitedListener struct {
	net.Listener
	limit *ConnLimit
}

func (l limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		added := l.limit.add(conn)
		if added {
			return conn, nil
		}
		l.limit.OnRefusal(conn.RemoteAddr())
		_ = conn.Close()
	}
}
