//go:build unix

package pipe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// Watch returns a context that ends when out is a pipe and its reader has
// gone, so that "mq sub | head -1" need not wait for a second message to find out.
// A write then fails with EPIPE instead of killing the process, which lets the
// client acknowledge what it wrote and disconnect.
func Watch(out *os.File) context.Context {
	info, err := out.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return context.Background()
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// With no events asked for, poll reports only errors and hang-ups.
	watched := []unix.PollFd{{Fd: int32(out.Fd())}}
	go func() {
		_, err := unix.Poll(watched, -1)
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Poll(watched, -1)
		}
		if err == nil && watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			cancel(fmt.Errorf("cannot write the output: %w", syscall.EPIPE))
		}
	}()
	return ctx
}
