//go:build !race

package netio

import (
	"syscall"
	"unsafe"
)

// The descriptor does not block, so the scheduler need not hear of these calls. If it
// did, it would wake its monitor, and hand the processor to another thread during a long one.
// maxStreak has the exception.

func readNow(fd uintptr, b []byte) (int, error) { return transfer(syscall.SYS_READ, fd, b) }

func writeNow(fd uintptr, b []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, b) }

func transfer(call, fd uintptr, b []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}
