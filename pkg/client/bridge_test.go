package client_test

import (
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

func TestBridgeFlag(t *testing.T) {
	config := client.Config{Version: client.V311, Bridge: true}
	inBubble(t, "accepted", func(t *testing.T) {
		c, p, s := scripted(t, config)
		equal(t, p.connect.Bridge, true)
		equal(t, c.Session(), client.Session{Bridge: true})
		done := startSubscribe(t, c, client.Subscription{Filter: "t", NoLocal: true, RetainAsPublished: true})
		p.grant()
		must(t, <-done)

		// A hang-up during an outage is no reason to give up the flag.
		p.drop()
		s.next().hangUp()
		equal(t, s.next().connect.Bridge, true)
	})
	inBubble(t, "refused", func(t *testing.T) {
		s := newScript(t)
		result := s.startDial(config)
		s.accept(wire.Connack{Code: wire.UnsupportedVersion})
		equal(t, s.accept(wire.Connack{}).connect.Bridge, false)
		c, err := result()
		must(t, err)
		equal(t, c.Session(), client.Session{})
	})
}

func TestResendKeepsOrderWithoutASession(t *testing.T) {
	inBubble(t, "lost", func(t *testing.T) {
		c, p, s := scripted(t, client.Config{Resend: true})
		first := send(t, c, message("t", "1", 1))
		expect[*wire.Publish](p)
		p.drop()
		second := start(func() error {
			_, err := c.Publish(t.Context(), message("t", "2", 1))
			return err
		})
		p = s.accept(wire.Connack{})
		for _, want := range []string{"1", "2"} {
			m := expect[*wire.Publish](p)
			equal(t, string(m.Payload), want)
			p.send(ack(wire.TypePuback, m.PacketID))
		}
		must(t, <-second)
		must(t, first.Wait(t.Context()))
	})
}

func TestPingWaitsForItsAnswer(t *testing.T) {
	inBubble(t, "answered, then lost", func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{NoReconnect: true})
		ping := func() <-chan error {
			done := start(func() error { return c.Ping(t.Context()) })
			expect[*wire.Ping](p)
			stillBlocked(t, done)
			return done
		}
		done := ping()
		p.send(&wire.Ping{Type: wire.TypePingresp})
		must(t, <-done)
		done = ping()
		p.drop()
		wantIs(t, <-done, client.ErrConnectionLost)
	})
}
