//go:build unix && !linux

package netio

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	fionread       = 0x4004667f // _IOR('f', 127, int)
	pollPeerClosed = unix.POLLHUP
)

func sinceLastSend(uintptr) time.Duration { return 0 }
