package bolt

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"
)

// allocate has the disk set blocks aside for a part of a file that holds nothing.
func allocate(file *os.File, at, size int64) error {
	for {
		err := syscall.Fallocate(int(file.Fd()), 0, at, size)
		if errors.Is(err, errors.ErrUnsupported) {
			return writeZeros(file, at, size)
		}
		if !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// availableBeside returns how many bytes are free on a file's disk, or a huge number if that is not known.
func availableBeside(file *os.File) int64 {
	var disk syscall.Statfs_t
	if syscall.Fstatfs(int(file.Fd()), &disk) != nil || disk.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(disk.Bavail * uint64(disk.Bsize))
}

// copyOwner keeps a store its owner's when a broker that runs as root replaces it.
func copyOwner(to *os.File, from fs.FileInfo) {
	if owner, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = to.Chown(int(owner.Uid), int(owner.Gid))
	}
}

// forgetPages has the system unmap the pages of a mapped file until they are next read. They stay in its cache.
func forgetPages(address uintptr, size int64) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, address, uintptr(size), syscall.MADV_DONTNEED)
}
