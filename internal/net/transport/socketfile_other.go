//go:build !unix

package transport

import (
	"io/fs"
	"net"
)

// listenWithMode leaves the socket the rights of its folder, since there are no modes here.
func listenWithMode(path string, _ fs.FileMode) (net.Listener, error) {
	return net.Listen("unix", path)
}

// lockFolder has nothing to guard, since no socket is found stale here.
func lockFolder(string) (unlock func()) { return func() {} }
