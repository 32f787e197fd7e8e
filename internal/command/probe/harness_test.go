package probe_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/command/probe"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// A quirk sees each packet on its way to the broker, and may change it. It returns
// whether to pass it on. With conn it can answer for the broker, or hang up.
type quirk func(conn net.Conn, v wire.Version, packet wire.Packet) (forward bool)

// A quirkyBroker is the real broker, behind a quirk.
type quirkyBroker struct {
	*embedbroker.Broker
	probe.Options
}

// A pipeConn is one end of a connection in memory. Like TCP, it can close one direction alone.
type pipeConn struct {
	net.Conn // read from
	out      net.Conn
}

func newPipe() (near, far pipeConn) {
	near.Conn, far.out = net.Pipe()
	far.Conn, near.out = net.Pipe()
	return near, far
}

func (l pipeConn) Write(b []byte) (int, error)        { return l.out.Write(b) }
func (l pipeConn) SetWriteDeadline(t time.Time) error { return l.out.SetWriteDeadline(t) }
func (l pipeConn) CloseWrite() error                  { return l.out.Close() }
func (l pipeConn) Close() error                       { return errors.Join(l.out.Close(), l.Conn.Close()) }

func startQuirky(t *testing.T, config embedbroker.Config, q quirk) quirkyBroker {
	t.Helper()
	b, err := embedbroker.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Shutdown(context.Background()) })
	dial := func(ctx context.Context) (net.Conn, error) {
		inner, err := b.DialContext(ctx)
		if err != nil {
			return nil, err
		}
		near, far := newPipe()
		go relay(far, inner, q)
		go func() {
			_, _ = io.Copy(far, inner)
			far.Close()
		}()
		return near, nil
	}
	return quirkyBroker{b, probe.Options{Prefix: "lab", Target: &target.Target{Config: client.Config{Dial: dial}}}}
}

func relay(conn, inner net.Conn, q quirk) {
	defer inner.Close()
	for packet, version := range testpeer.Packets(conn, 0) {
		forward := q(conn, version, packet)
		if forward {
			_, _ = inner.Write(packet.Append(nil, version))
		}
	}
}

// on makes a quirk for one type of packet.
func on[P wire.Packet](q func(conn net.Conn, v wire.Version, packet P) bool) quirk {
	return func(conn net.Conn, v wire.Version, packet wire.Packet) bool {
		p, ok := packet.(P)
		return !ok || q(conn, v, p)
	}
}

// hangUp ends a quirk by closing the connection.
func hangUp(conn net.Conn) bool {
	conn.Close()
	return false
}

// answer ends a quirk by replying in the broker's place.
func answer(conn net.Conn, v wire.Version, packet wire.Packet) bool {
	go func() { _, _ = conn.Write(packet.Append(nil, v)) }() // A pipe has no buffer, so this would block.
	return false
}

func onGroups(q func(conn net.Conn, v wire.Version, s *wire.Subscribe) bool) quirk {
	return on(func(conn net.Conn, v wire.Version, s *wire.Subscribe) bool {
		return !strings.HasPrefix(s.Subscriptions[0].Filter, "$share/") || q(conn, v, s)
	})
}

func refuseGroups(code wire.Code) quirk {
	return onGroups(func(conn net.Conn, v wire.Version, s *wire.Subscribe) bool {
		return answer(conn, v, &wire.Results{Type: wire.TypeSuback, PacketID: s.PacketID, Codes: []wire.Code{code}})
	})
}

func (b quirkyBroker) wantNothingLeft(t *testing.T) {
	t.Helper()
	synctest.Wait()
	if s := b.Stats(); s.Sessions+s.Subscriptions+s.Retained+s.Queued > 0 {
		t.Errorf("the broker still holds: %+v", s)
	}
}

// simulateEach runs cases on a fake clock. A probe judges by silence and has a
// time limit, so on the real clock a busy machine would change its answers.
// The tests of the command use real sockets.
func simulateEach[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, c) }) })
	}
}
