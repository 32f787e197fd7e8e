//go:build unix

package netio

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// A socket makes single system calls on a connection's descriptor. Its callbacks
// are bound once and pass results in fields, so that a call allocates nothing.
type socket struct {
	raw              syscall.RawConn
	onRead, onWrite  func(fd uintptr) bool
	reading, writing []byte
	n                int
	err              error
	rawReads         int // reads that bypassed the scheduler since the socket was last found empty
}

// maxRawReads is how many reads in a row may bypass the Go scheduler. While the runtime's sysmon
// thread sleeps, a goroutine that never waits keeps every other connection from being polled.
// An ordinary system call wakes that thread.
const maxRawReads = 4

// newSocket goes by concrete type: a wrapper that embeds a socket inherits
// SyscallConn, and its own Read and Write must not be bypassed.
func newSocket(conn net.Conn) *socket {
	switch conn.(type) {
	case *net.TCPConn, *net.UnixConn:
	default:
		return nil
	}
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return nil
	}
	s := &socket{raw: raw}
	s.onRead, s.onWrite = s.readOnce, s.writeOnce
	return s
}

// read waits for bytes and returns start with them appended. It holds no full-sized buffer while it waits.
func (s *socket) read(start []byte) (buf []byte, err error) {
	s.reading = start
	err = s.raw.Read(s.onRead)
	buf, s.reading = s.reading, nil
	switch {
	case err != nil: // the wait itself failed
	case s.err != nil:
		err = os.NewSyscallError("read", s.err)
	case s.n == 0:
		err = io.EOF
	}
	return buf, err
}

func (s *socket) readOnce(fd uintptr) (done bool) {
	buf := Grow(s.reading, readSize-len(s.reading))
	for s.err = syscall.EINTR; errors.Is(s.err, syscall.EINTR); {
		s.n, s.err = s.readInto(fd, buf[len(buf):cap(buf)])
	}
	if s.n > 0 {
		s.reading = buf[:len(buf)+s.n]
		return true
	}
	s.rawReads = 0
	s.reading = append(Grow(nil, len(buf)), buf...)
	Recycle(buf)
	return !errors.Is(s.err, syscall.EAGAIN)
}

func (s *socket) readInto(fd uintptr, b []byte) (int, error) {
	if s.rawReads >= maxRawReads {
		return syscall.Read(int(fd), b)
	}
	s.rawReads++
	return readNow(fd, b)
}

func (s *socket) awaitReadable() bool { return s.raw.Read(isReadable) == nil }

func (s *socket) tryWrite(b []byte) int {
	s.writing, s.n = b, 0
	_ = s.raw.Write(s.onWrite) // see Writer.TryWrite
	s.writing = nil
	return max(s.n, 0)
}

func (s *socket) writeOnce(fd uintptr) (done bool) {
	s.n, _ = writeNow(fd, s.writing)
	return true
}
