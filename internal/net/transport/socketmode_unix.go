//go:build unix

package transport

import (
	"net"
	"syscall"
)

// listenForOwnerAndGroup sets the mode through the umask, since others could connect before a chmod.
// The umask is the whole process's, so nothing else may be creating files meanwhile.
func listenForOwnerAndGroup(path string) (net.Listener, error) {
	old := syscall.Umask(0o007)
	defer syscall.Umask(old)
	return net.Listen("unix", path)
}
