package transport

import (
	"errors"
	"net"

	"example.com/mq/internal/net/netio"
)

// Tap returns conn with two observers. They see each write before it is made,
// and each read after. Either may be nil.
func Tap(conn net.Conn, writing, read func([]byte)) net.Conn { return &tap{conn, writing, read} }

type tap struct {
	net.Conn
	writing, read func([]byte)
}

func (t *tap) Write(b []byte) (int, error) {
	if t.writing != nil {
		t.writing(b)
	}
	return t.Conn.Write(b)
}

func (t *tap) Read(b []byte) (int, error) {
	n, err := t.Conn.Read(b)
	if t.read != nil {
		t.read(b[:n])
	}
	return n, err
}

func (t *tap) CloseWrite() error {
	halfClosed := netio.CloseWrite(t.Conn)
	if !halfClosed {
		return errors.ErrUnsupported
	}
	return nil
}
