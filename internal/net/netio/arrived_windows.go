package netio

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const fionread = 0x4004667f // _IOR('f', 127, u_long)

func unread(fd uintptr) (int, error) {
	var n, size uint32
	err := windows.WSAIoctl(windows.Handle(fd), fionread, nil, 0, (*byte)(unsafe.Pointer(&n)), uint32(unsafe.Sizeof(n)), &size, nil, 0)
	return int(n), err
}

func peerHasClosed(uintptr) bool { return false }

func sinceLastSend(uintptr) time.Duration { return 0 }
