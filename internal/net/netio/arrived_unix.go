//go:build unix

package netio

import (
	"errors"

	"golang.org/x/sys/unix"
)

func unread(fd uintptr) (int, error) { return unix.IoctlGetInt(int(fd), fionread) }

func isReadable(fd uintptr) bool { return pollNow(fd, unix.POLLIN) != 0 }

func peerHasClosed(fd uintptr) bool {
	return pollNow(fd, unix.POLLIN|pollPeerClosed)&(unix.POLLHUP|pollPeerClosed) != 0
}

// pollNow returns those of the events that have happened, and any error or hang-up.
func pollNow(fd uintptr, events int16) int16 {
	watched := []unix.PollFd{{Fd: int32(fd), Events: events}}
	for {
		_, err := unix.Poll(watched, 0)
		if !errors.Is(err, unix.EINTR) {
			return watched[0].Revents
		}
	}
}
