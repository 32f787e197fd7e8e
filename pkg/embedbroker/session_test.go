package embedbroker_test

import (
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

func TestPersistentSessionKeepsSubscriptionsAndMessages(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub := r.subscriber("sub", "t", 1, persistent)
		r.equal("session present at first", sub.connack.SessionPresent, false)
		sub.disconnect()
		pub := r.connect("pub")
		pub.publishAll("t", 1, "a", "b")
		pub.publishAll("t", 0, "not kept")
		r.advance(1000 * time.Hour)

		sub = r.connect("sub", persistent)
		r.equal("session present", sub.connack.SessionPresent, r.version != wire.V31)
		sub.wantDrained("a", "b")
		r.wantDrops(drops{embedbroker.DropOffline: 1})
		r.wantNothingQueued()
	})
}

func TestCleanStartDiscardsTheSession(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		r.subscriber("sub", "t", 1, persistent).disconnect()
		pub := r.connect("pub")
		pub.publishAll("t", 1, "old")
		sub := r.connect("sub")
		r.equal("session present", sub.connack.SessionPresent, false)
		pub.publishAll("t", 1, "new")
		sub.wantPending()
		r.wantDrops(drops{embedbroker.DropSessionEnded: 1})
		sub.disconnect()
		r.equal("sessions", r.broker.Stats().Sessions, 1)
	})
}

func TestSessionExpiry(t *testing.T) {
	for name, tc := range map[string]struct {
		onDisconnect wire.Properties
		away         time.Duration
		present      bool
	}{
		"not yet":                 {nil, 9 * time.Second, true},
		"passed":                  {nil, 10 * time.Second, false},
		"extended by DISCONNECT":  {property(wire.SessionExpiry, 60), 59 * time.Second, true},
		"cancelled by DISCONNECT": {property(wire.SessionExpiry, 0), 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, config{}, func(r *rig) {
				c := r.connect("c", expiring(10))
				r.advance(time.Hour) // the clock starts only at the end of the connection
				c.send(&wire.Disconnect{Properties: tc.onDisconnect})
				r.advance(tc.away)
				c = r.subscriber("c", "t", 0, expiring(10))
				r.equal("session present", c.connack.SessionPresent, tc.present)
				r.advance(time.Hour)
				r.equal("subscriptions", r.broker.Stats().Subscriptions, 1)
			})
		})
	}
}

func TestDisconnectCannotExtendAZeroExpiry(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.connect("c")
		c.send(&wire.Disconnect{Properties: property(wire.SessionExpiry, 5)})
		c.wantEnded(wire.ProtocolError)
		r.equal("sessions", r.broker.Stats().Sessions, 0)
	})
}

func TestTakeover(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		first := r.subscriber("c", "t", 1, persistent)
		r.connect("pub").publishAll("t", 1, "a")
		first.wantPending("a")
		second := r.connect("c", persistent)
		first.wantEnded(wire.SessionTakenOver)
		second.wantDrained("a")
		r.equal("connections", r.broker.Stats().Connections, 2)
	})
}

func TestEmptyClientID(t *testing.T) {
	for name, tc := range map[string]struct {
		version wire.Version
		session option
		want    wire.Code
	}{
		"3.1":              {wire.V31, cleanStart, wire.ClientIDNotValid},
		"3.1.1 clean":      {wire.V311, cleanStart, wire.Success},
		"3.1.1 persistent": {wire.V311, persistent, wire.ClientIDNotValid},
		"5 clean":          {wire.V5, cleanStart, wire.Success},
		"5 persistent":     {wire.V5, persistent, wire.Success},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, tc.version, config{}, func(r *rig) {
				c := r.tryConnect("", tc.session)
				r.equal("CONNACK code", c.connack.Code, tc.want)
				if tc.want.Failed() {
					c.wantClosed()
					return
				}
				r.connect("", tc.session)
				c.wantPending() // not taken over
			})
		})
	}
}

func TestAssignedIDResumesTheSession(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.connect("", persistent)
		c.disconnect()
		again := r.connect(c.connack.Properties.Text(wire.AssignedClientID), persistent)
		r.equal("session present", again.connack.SessionPresent, true)
		r.wantProperty("id assigned again", again.connack.Properties, wire.AssignedClientID, false)
	})
}

func TestKeepAlive(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		c := r.connect("c", keepAlive(10))
		without := r.connect("without")
		for range 3 {
			r.advance(14 * time.Second)
			c.wantPending()
		}
		r.advance(15 * time.Second)
		c.wantEnded(wire.KeepAliveTimeout)
		r.advance(1000 * time.Hour)
		without.wantPending()
	})
}

func TestConnectionWithoutCONNECTTimesOut(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.dial()
		r.advance(10 * time.Second)
		c.wantClosed()
	})
}

func TestDUPOnlyOnWhatWasSentBefore(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub := r.subscriber("sub", "t", 1, persistent)
		pub := r.connect("pub")
		pub.publishAll("t", 1, "acknowledged", "sent")
		first := sub.wantPending("acknowledged", "sent")
		sub.ack(first[0])
		sub.die()
		pub.publishAll("t", 1, "queued")

		again := r.connect("sub", persistent).wantPending("sent", "queued")
		r.equal("DUP", []bool{first[1].Duplicate, again[0].Duplicate, again[1].Duplicate}, []bool{false, true, false})
		r.equal("packet id", again[0].PacketID, first[1].PacketID)
	})
}

func TestResendKeepsToTheNewReceiveMaximum(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		sub := r.subscriber("sub", "t", 1, persistent)
		pub := r.connect("pub")
		pub.publishAll("t", 1, numbers(0, 5)...)
		first := sub.pending()
		sub.die()
		pub.publishAll("t", 1, "5")

		sub = r.connect("sub", persistent, with(wire.ReceiveMaximum, 2))
		again := sub.wantPending("0", "1")
		sub.ack(first[3]) // before it is sent again
		sub.wantPending()
		sub.ack(again...)
		sub.wantDrained("2", "4", "5")
		r.wantNothingQueued()
	})
}

func TestQoS2DeliveryResumesWhereItStopped(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub := r.subscriber("sub", "t", 2, persistent)
		r.connect("pub").publishAll("t", 2, "received", "only sent")
		sent := sub.wantPending("received", "only sent")
		release := &wire.Ack{Type: wire.TypePubrel, PacketID: sent[0].PacketID}
		sub.send(&wire.Ack{Type: wire.TypePubrec, PacketID: release.PacketID})
		sub.expect(release)
		sub.die()

		sub = r.connect("sub", persistent)
		sub.expect(release)
		sent[1].Duplicate = true
		sub.expect(sent[1])
		sub.send(&wire.Ack{Type: wire.TypePubcomp, PacketID: release.PacketID})
		sub.complete(sent[1])
		r.wantNothingQueued()
	})
}

func TestQoS2PublishIsRoutedOnce(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub := r.subscriber("sub", "t", 0)
		pub := r.connect("pub", persistent)
		m := pub.numbered(message("t", "once", 2))
		received := &wire.Ack{Type: wire.TypePubrec, PacketID: m.PacketID}
		pub.send(m, m)
		pub.expect(received)
		pub.expect(received)
		pub.die()

		pub = r.connect("pub", persistent)
		m.Duplicate = true
		pub.send(m, &wire.Ack{Type: wire.TypePubrel, PacketID: m.PacketID})
		pub.expect(received)
		pub.expect(&wire.Ack{Type: wire.TypePubcomp, PacketID: m.PacketID})
		pub.publishAll("t", 2, "same id")
		sub.wantPending("once", "same id")
	})
}

func TestAcknowledgementsOfUnknownPackets(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		c := r.connect("c")
		notFound := r.code(wire.PacketIDNotFound, wire.Success)
		for _, kind := range []wire.Type{wire.TypePuback, wire.TypePubrec, wire.TypePubrel, wire.TypePubcomp} {
			c.send(&wire.Ack{Type: kind, PacketID: 7})
		}
		c.expect(&wire.Ack{Type: wire.TypePubrel, PacketID: 7, Code: notFound})
		c.expect(&wire.Ack{Type: wire.TypePubcomp, PacketID: 7, Code: notFound})
		c.wantPending()
	})
}
