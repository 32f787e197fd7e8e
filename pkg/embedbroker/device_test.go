package embedbroker_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

func TestAcknowledgementOfTheWrongKindIsAProtocolError(t *testing.T) {
	for name, c := range map[string]struct {
		qos  byte
		acks []wire.Type
	}{
		"PUBREC for QoS 1":      {1, []wire.Type{wire.TypePubrec}},
		"PUBCOMP for QoS 1":     {1, []wire.Type{wire.TypePubcomp}},
		"PUBACK for QoS 2":      {2, []wire.Type{wire.TypePuback}},
		"PUBCOMP before PUBREC": {2, []wire.Type{wire.TypePubcomp}},
		"PUBACK after PUBREC":   {2, []wire.Type{wire.TypePubrec, wire.TypePuback}},
	} {
		t.Run(name, func(t *testing.T) {
			simulateEachVersion(t, config{}, func(r *rig) {
				sub := r.subscriber("sub", "t", c.qos, persistent)
				r.connect("pub").publishAll("t", c.qos, "x")
				id := sub.receive().PacketID
				for i, kind := range c.acks {
					if i > 0 {
						sub.expect(&wire.Ack{Type: wire.TypePubrel, PacketID: id})
					}
					sub.send(&wire.Ack{Type: kind, PacketID: id})
				}
				sub.wantEnded(wire.ProtocolError)
				r.equal("messages that are still owed", r.broker.Stats().Queued, 1)
			})
		})
	}
}

func TestNoPacketIsOverTheClientsLimit(t *testing.T) {
	strict := config{MaxQoS: new(1), NoRetain: true, MaxKeepAlive: time.Minute, MaxSessionExpiry: time.Hour}
	for name, c := range map[string]struct {
		config   config
		id       string
		smallest int // the smallest Maximum Packet Size with which the client is accepted
	}{
		"an id":                   {config{}, "c", 5},
		"no id":                   {config{}, "", 16},
		"no id, on strict limits": {strict, "", 28},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, c.config, func(r *rig) {
				for limit := 1; limit < 70; limit++ {
					client := r.dial()
					connect := &wire.Connect{ClientID: c.id}
					persistent(connect)
					with(wire.MaximumPacketSize, uint32(limit))(connect)
					client.send(connect,
						&wire.Subscribe{PacketID: 1, Subscriptions: slices.Repeat([]wire.Subscription{{Filter: "t"}}, 80)})
					stream, err := io.ReadAll(client.nc)
					r.equal("reading", err, nil)
					var packets []wire.Packet
					for len(stream) > 0 {
						frame, size, fault := wire.Split(stream, limit)
						r.equal(fmt.Sprint("fault under a limit of ", limit), fault, (*wire.Error)(nil))
						p, _ := wire.Decode(frame, wire.V5)
						packets = append(packets, p)
						stream = stream[size:]
					}
					wantAnswers(r, packets, limit, c.smallest, c.id == "")
				}
				r.equal("subscriptions", r.broker.Stats().Subscriptions, 0)
			})
		})
	}
}

func wantAnswers(r *rig, packets []wire.Packet, limit, smallest int, assigned bool) {
	r.Helper()
	what := fmt.Sprint(" under a limit of ", limit)
	switch {
	case limit < 5:
		r.equal("packets"+what, len(packets), 0)
	case limit < smallest:
		r.equal("refusal"+what, packets[0].(*wire.Connack).Code, wire.PacketTooLarge)
	default:
		connack := packets[0].(*wire.Connack)
		r.equal("code"+what, connack.Code, wire.Success)
		r.wantProperty("assigned id"+what, connack.Properties, wire.AssignedClientID, assigned)
		r.wantProperty("maximum QoS"+what, connack.Properties, wire.MaximumQoS, r.config.MaxQoS != nil)
		r.equal("answer to 80 filters"+what, packets[1].(*wire.Disconnect).Code, wire.PacketTooLarge)
	}
}

func TestRefusalOfAFaultyConnectKeepsToItsLimit(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.tryConnect("not UTF-8: \xff", with(wire.MaximumPacketSize, 20))
		r.equal("CONNACK", c.connack, &wire.Connack{Code: wire.MalformedPacket})
	})
}

func TestUnannouncedReceiveMaximumIsNotEnforced(t *testing.T) {
	simulate(t, wire.V5, config{ReceiveMaximum: 1}, func(r *rig) {
		c := r.connect("c", with(wire.MaximumPacketSize, 6))
		c.send(c.numbered(message("t", "", 2)), c.numbered(message("t", "", 2)))
		for id := range uint16(2) {
			c.expect(&wire.Ack{Type: wire.TypePubrec, PacketID: id + 1, Code: wire.NoMatchingSubscribers})
		}
	})
}

func TestManyClientsTakeTurnsAtThePasswordCheck(t *testing.T) {
	const devices, hashTime = 10_000, 5 * time.Millisecond
	var running atomic.Int32
	access := embedbroker.Access{Authenticate: func(ctx context.Context, c embedbroker.Credentials) (string, error) {
		if c.Username == "" {
			return "", nil
		}
		defer running.Add(-1)
		atOnce := running.Add(1)
		if atOnce > 1 {
			t.Errorf("%d checks run at once", atOnce)
		}
		<-time.After(hashTime)
		return c.Username, ctx.Err()
	}}
	simulate(t, wire.V311, config{Access: access, MaxPasswordChecks: 1}, func(r *rig) {
		clients := make([]*client, devices)
		for i := range clients {
			clients[i] = r.dial()
		}
		for i, c := range clients {
			connect := &wire.Connect{ClientID: strconv.Itoa(i), Username: new("fleet")}
			_, err := c.nc.Write(connect.Append(nil, r.version))
			r.equal("writing", err, nil)
		}
		r.connect("needs no password")
		r.advance(devices * hashTime)
		r.equal("connections", r.broker.Stats().Connections, devices+1)
		r.equal("refusals", r.broker.Stats().Refused, refusals{})
	})
}

func TestClientThatGaveUpCostsNoCheck(t *testing.T) {
	checked, release := make(chan string, 4), make(chan struct{})
	access := embedbroker.Access{Authenticate: func(_ context.Context, c embedbroker.Credentials) (string, error) {
		if c.Username != "" {
			checked <- c.ClientID
			<-release
		}
		return c.Username, nil
	}}
	r := listen(t, wire.V311, config{Access: access, MaxPasswordChecks: 1})
	sub := r.subscriber("sub", "t", 0)
	connect := func(id string, then ...wire.Packet) *client {
		c := r.dial()
		c.send(append([]wire.Packet{&wire.Connect{ClientID: id, Username: new("fleet")}}, then...)...)
		return c
	}
	connect("first")
	r.equal("checked", <-checked, "first")
	connect("gone").die()
	connect("polite", &wire.Disconnect{}).die()
	connect("left a message", message("t", "x", 0)).die()
	r.equal("Await", r.broker.Await(r.Context(), func(s embedbroker.Stats) bool { return s.In.Packets == 6 }), nil)
	close(release)
	r.equal("checked", <-checked, "left a message")
	r.equal("payload", string(sub.receive().Payload), "x")
	busy := embedbroker.Refusal{Op: embedbroker.OpConnect, Reason: "server-busy"}
	r.equal("Await", r.broker.Await(r.Context(), func(s embedbroker.Stats) bool { return s.Refused[busy] == 2 }), nil)
	r.equal("further checks", len(checked), 0)
}

func TestFullLineForPasswordsKeepsOutNobodyElse(t *testing.T) {
	access := embedbroker.Access{Authenticate: func(ctx context.Context, c embedbroker.Credentials) (string, error) {
		if c.Username != "" {
			<-ctx.Done()
		}
		return "", ctx.Err()
	}}
	simulate(t, wire.V311, config{Access: access, MaxPasswordChecks: 1}, func(r *rig) {
		for _, size := range []int{60_000, 0} {
			before := r.refused(embedbroker.OpConnect, "server-busy")
			for r.refused(embedbroker.OpConnect, "server-busy") == before {
				r.dial().send(&wire.Connect{CleanStart: true, Username: new("x"), Password: make([]byte, size)})
			}
		}
		r.connect("needs no password")
	})
}
