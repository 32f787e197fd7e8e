package child

import (
	"os"

	"golang.org/x/sys/unix"
)

// growPipe asks for a pipe of the wanted capacity, and returns the capacity that it has then. Without
// privileges, Linux grants up to fs.pipe-max-size, which is usually 1 MiB.
func growPipe(pipe *os.File, wanted int) int {
	size, _ := unix.FcntlInt(pipe.Fd(), unix.F_GETPIPE_SZ, 0) // -1 on failure
	if size < wanted {
		size, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, wanted)
	}
	return size
}

// anonymousFile is in memory, so it needs no folder that can be written to.
func anonymousFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("mq-payload", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "mq-payload"), nil
}
