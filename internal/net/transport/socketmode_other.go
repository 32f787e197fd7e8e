//go:build !unix

package transport

import "net"

// listenForOwnerAndGroup leaves the socket the rights of its folder, since there are no modes here.
func listenForOwnerAndGroup(path string) (net.Listener, error) { return net.Listen("unix", path) }
