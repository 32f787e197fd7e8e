//go:build unix

package transport

import (
	"errors"
	"io/fs"
	"math"
	"net"
	"os"
	"syscall"
	"time"
)

// listenWithMode sets the mode between bind and listen, while nobody can connect.
// Package net has no step there, and the umask is the whole process's.
func listenWithMode(path string, mode fs.FileMode) (net.Listener, error) {
	if mode == 0 {
		return net.Listen("unix", path)
	}
	fd, err := newSocket()
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	_ = file.Chmod(mode) // Linux makes the file with this mode, less the umask. Other systems refuse.
	if err := syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, os.NewSyscallError("bind", err)
	}
	l, err := listenOnBound(file, mode)
	if err != nil {
		_ = os.Remove(path)
	}
	return l, err
}

// newSocket returns one that no child process inherits.
func newSocket() (fd int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err = syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	return fd, err
}

func listenOnBound(socket *os.File, mode fs.FileMode) (net.Listener, error) {
	info, err := os.Lstat(socket.Name())
	if err == nil && info.Mode().Type() == fs.ModeSocket && info.Mode().Perm() != mode {
		err = os.Chmod(socket.Name(), mode)
	}
	if err != nil {
		return nil, err
	}
	const backlog = math.MaxUint16 // The system lowers it to its own limit.
	if err := syscall.Listen(int(socket.Fd()), backlog); err != nil {
		return nil, os.NewSyscallError("listen", err)
	}
	return net.FileListener(socket)
}

// lockFolder gives up after a second, since any user can hold the lock of a folder
// such as /tmp, and where there is no such lock, as on NFS.
func lockFolder(path string) (unlock func()) {
	folder, err := os.Open(path)
	if err != nil {
		return func() {}
	}
	for range 200 {
		err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	return func() { _ = folder.Close() }
}
