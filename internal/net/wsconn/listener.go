package wsconn

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// maxHeaderLines bounds the memory that net/http takes for a header, which for short
// lines is twenty times their size.
const maxHeaderLines = 128

var (
	errNotHTTP      = errors.New("this port speaks WebSocket, and the client does not")
	errTooManyLines = errors.New("the request has too many header lines")
)

type httpListener struct{ net.Listener }

func (l httpListener) Accept() (net.Conn, error) {
	nc, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &httpConn{Conn: nc}, nil
}

// An httpConn fails at once unless it starts like HTTP. net/http would wait for
// the end of a line, which a CONNECT lacks.
type httpConn struct {
	net.Conn
	accepted time.Time // when the server had room for it
	upgraded atomic.Bool
	started  bool  // it has been read from
	lines    int   // how many the request has had so far
	failure  error // why the first read failed, or the header was refused
}

func (c *httpConn) Read(b []byte) (n int, err error) {
	if c.upgraded.Load() {
		return c.Conn.Read(b)
	}
	if c.failure != nil {
		return 0, c.failure
	}
	n, err = c.Conn.Read(b)
	c.lines += bytes.Count(b[:n], []byte("\n"))
	switch {
	case !c.started && n > 0 && (b[0] < 'A' || b[0] > 'Z'):
		c.failure = errNotHTTP
	case c.lines > maxHeaderLines:
		c.failure = errTooManyLines
	case !c.started && n == 0: // the first read also makes the TLS handshake, if there is one
		c.failure = err
	}
	c.started = true
	if c.failure != nil {
		return 0, c.failure
	}
	return n, err
}

// saidNothing reports whether the peer left without sending a byte, as a check for an open port does.
func (c *httpConn) saidNothing() bool {
	return !c.started || errors.Is(c.failure, io.EOF) || errors.Is(c.failure, net.ErrClosed)
}

// NetConn returns the connection underneath, as tls.Conn does.
func (c *httpConn) NetConn() net.Conn { return c.Conn }
