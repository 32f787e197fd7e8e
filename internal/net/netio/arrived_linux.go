package netio

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	fionread       = unix.SIOCINQ
	pollPeerClosed = unix.POLLRDHUP
)

// sinceLastSend returns how long ago this side last sent data, or else the TCP connection
// opened. So it includes the time that the connection waited to be accepted.
func sinceLastSend(fd uintptr) time.Duration {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0
	}
	return time.Duration(info.Last_data_sent) * time.Millisecond
}
