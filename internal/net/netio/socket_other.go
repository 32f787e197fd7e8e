//go:build !unix

package netio

import (
	"errors"
	"net"
)

// On these systems every connection takes the portable path.
type socket struct{}

func newSocket(net.Conn) *socket { return nil }

func (*socket) read([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }

func (*socket) awaitReadable() bool { return false }

func (*socket) tryWrite([]byte) int { return 0 }
