package debuglog_test

import (
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/mqtt/wire"
)

func TestOnlyThePingsOfTheKeepAliveFollowQoS0(t *testing.T) {
	var out strings.Builder
	// The log is made outside synctest's bubble, since its goroutine never ends.
	log := debuglog.New(&out)
	synctest.Test(t, func(*testing.T) {
		near, far := net.Pipe()
		defer near.Close()
		conn := log.Tap(near)
		send := func(from, to net.Conn, packet wire.Packet) {
			encoded := packet.Append(nil, wire.V311)
			go func() { _, _ = from.Write(encoded) }()
			_, _ = io.ReadFull(to, make([]byte, len(encoded)))
		}
		send(conn, far, &wire.Connect{Version: wire.V311, ClientID: "c", CleanStart: true, KeepAlive: 5})
		send(far, conn, &wire.Connack{})
		for _, pause := range []time.Duration{5 * time.Second, 4 * time.Second} {
			send(conn, far, &wire.Publish{Topic: "t"})
			time.Sleep(pause)
			send(conn, far, &wire.Ping{Type: wire.TypePingreq})
			send(far, conn, &wire.Ping{Type: wire.TypePingresp})
		}
	})
	err := log.Finish(t.Context(), nil)
	want := `Client c sending CONNECT
Client c received CONNACK (0)
Client c sending PUBLISH (d0, q0, r0, m1, 't', ... (0 bytes))
Client c sending PINGREQ
Client c received PINGRESP
Client c sending PUBLISH (d0, q0, r0, m2, 't', ... (0 bytes))
`
	if err != nil || out.String() != want {
		t.Errorf("error %v, and the log:\n%s", err, &out)
	}
}
