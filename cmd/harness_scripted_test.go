package cmd_test

import (
	"net"
	"strconv"
	"sync"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// This file has the helpers that play a broker, packet by packet.

// startScripted starts a broker for what real ones will not do on demand. It
// answers each packet with what reply returns, and with nil accepts a CONNECT.
func startScripted(t *testing.T, reply func(wire.Packet) wire.Packet) (port string) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	t.Cleanup(func() { l.Close() })
	serving.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			converse(conn, reply)
		}
	})
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

// refusing is a broker that turns every client down.
func refusing(t *testing.T, code wire.Code) (port string) {
	return startScripted(t, func(wire.Packet) wire.Packet { return &wire.Connack{Code: code} })
}

func converse(conn net.Conn, reply func(wire.Packet) wire.Packet) { converseIn(0, conn, reply) }

// converseIn starts in a version, for the side that gets no CONNECT.
func converseIn(version wire.Version, conn net.Conn, reply func(wire.Packet) wire.Packet) {
	defer conn.Close()
	for packet, version := range testpeer.Packets(conn, version) {
		answer := reply(packet)
		if _, isConnect := packet.(*wire.Connect); isConnect && answer == nil {
			answer = &wire.Connack{}
		}
		if answer != nil {
			_, _ = conn.Write(answer.Append(nil, version))
		}
	}
}

// A burst is several packets in answer to one.
type burst []wire.Packet
