package netio

import (
	"crypto/tls"
	"crypto/x509"
	"net"
)

// beneath returns the connection that a layer of TLS or WebSocket runs on, or nil.
func beneath(conn net.Conn) net.Conn {
	if layer, ok := conn.(interface{ NetConn() net.Conn }); ok {
		return layer.NetConn()
	}
	return nil
}

// Innermost returns the connection under any layers of TLS and WebSocket.
func Innermost(conn net.Conn) net.Conn {
	for beneath(conn) != nil {
		conn = beneath(conn)
	}
	return conn
}

// VerifiedPeer returns the other side's certificate, if a TLS handshake has verified one.
func VerifiedPeer(conn net.Conn) *x509.Certificate {
	for ; conn != nil; conn = beneath(conn) {
		if secure, ok := conn.(*tls.Conn); ok {
			if chains := secure.ConnectionState().VerifiedChains; len(chains) > 0 {
				return chains[0][0]
			}
		}
	}
	return nil
}
