package netio

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	fionread       = unix.SIOCINQ
	pollPeerClosed = unix.POLLRDHUP
)

// peersTurn returns how long ago this side last sent data, or else the TCP connection
// opened. So it includes the time in the listener's backlog.
func peersTurn(fd uintptr) time.Duration {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0
	}
	return time.Duration(info.Last_data_sent) * time.Millisecond
}
