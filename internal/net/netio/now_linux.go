//go:build !race

package netio

import (
	"syscall"
	"unsafe"
)

// These calls bypass the Go scheduler, which is safe because the descriptor does not block.
// An ordinary system call would wake the runtime's sysmon thread, which hands the processor
// to another thread during a long one. See maxRawReads for when a read must be an ordinary one.

func readNow(fd uintptr, b []byte) (int, error) { return transfer(syscall.SYS_READ, fd, b) }

func writeNow(fd uintptr, b []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, b) }

func transfer(call, fd uintptr, b []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}
