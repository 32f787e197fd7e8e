package cmd_test

import (
	"net"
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
	l := testpeer.Listen(t)
	var serving sync.WaitGroup
	t.Cleanup(func() {
		l.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			answerPackets(conn, reply)
		}
	})
	return testpeer.Port(l)
}

// startRefusing starts a broker that refuses every client with this code.
func startRefusing(t *testing.T, code wire.Code) (port string) {
	return startScripted(t, func(wire.Packet) wire.Packet { return &wire.Connack{Code: code} })
}

// answerPackets serves one connection as startScripted describes.
func answerPackets(conn net.Conn, reply func(wire.Packet) wire.Packet) {
	answerPacketsIn(0, conn, reply)
}

// answerPacketsIn is answerPackets with a known version, for the side that gets no CONNECT.
func answerPacketsIn(version wire.Version, conn net.Conn, reply func(wire.Packet) wire.Packet) {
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
