// Package netio reads from and writes to connections in batches, and holds no
// buffer while a connection is idle. It also tells what has arrived at a socket and
// is still unread, and sees through layers of TLS and WebSocket.
package netio

import pool "github.com/libp2p/go-buffer-pool"

// Grow returns b with room for n more bytes, in pooled memory. The old b must
// not be used again.
func Grow(b []byte, n int) []byte {
	if cap(b)-len(b) >= n {
		return b
	}
	return grow(b, n)
}

func grow(b []byte, n int) []byte {
	const smallest = 1 << 10
	grown := pool.Get(max(len(b)+n, smallest))[:len(b)]
	copy(grown, b)
	Recycle(b)
	return grown
}

// Recycle takes back a buffer from Grow that is no longer in use.
func Recycle(b []byte) { pool.Put(b) }
