package wire_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

// A generator makes valid packets that use only what their version has.
type generator struct {
	*rand.Rand
	version wire.Version
}

func (g generator) flag() bool { return g.IntN(2) == 0 }

func (g generator) id() uint16 { return uint16(1 + g.IntN(wire.MaxInFlight)) }

func (g generator) qos() byte { return byte(g.IntN(3)) }

func (g generator) text() string {
	return strings.Repeat([]string{"a", "/", "é", "𪛔"}[g.IntN(4)], g.IntN(1<<g.IntN(8)))
}

func (g generator) binary() []byte { return append([]byte(g.text()), 0, 0xff) }

func (g generator) code() wire.Code {
	if g.version != wire.V5 || g.flag() {
		return wire.Success
	}
	return wire.UnspecifiedError + wire.Code(g.IntN(0x23))
}

func (g generator) properties(allowed ...wire.Property) (p wire.Properties) {
	for _, id := range append(allowed, wire.UserProperty, wire.UserProperty) {
		if g.version == wire.V5 && g.flag() {
			p = p.With(id, wire.Value{Int: 1 | g.Uint32N(1<<g.IntN(29)), Name: []byte(g.text()), Bytes: []byte(g.text())})
		}
	}
	return p
}

func (g generator) message(extra wire.Property) *wire.Publish {
	return &wire.Publish{
		Topic: g.text(), Payload: g.binary(), QoS: g.qos(), Retain: g.flag(),
		Properties: g.properties(wire.MessageExpiry, wire.ContentType, wire.CorrelationData, extra),
	}
}

func (g generator) connect() *wire.Connect {
	p := &wire.Connect{
		Version: g.version, ClientID: g.text(), CleanStart: g.flag(), KeepAlive: g.id(),
		Properties: g.properties(wire.SessionExpiry, wire.ReceiveMaximum, wire.MaximumPacketSize),
	}
	if g.flag() {
		p.Will = g.message(wire.WillDelay)
	}
	if g.flag() {
		p.Username = new(g.text())
	}
	if g.flag() && (p.Username != nil || g.version == wire.V5) {
		p.Password = g.binary()
	}
	return p
}

func (g generator) subscribe() *wire.Subscribe {
	p := &wire.Subscribe{PacketID: g.id(), Properties: g.properties(wire.SubscriptionID)}
	for range 1 + g.IntN(3) {
		sub := wire.Subscription{Filter: g.text(), QoS: g.qos()}
		if g.version == wire.V5 {
			sub.NoLocal, sub.RetainAsPublished, sub.RetainHandling = g.flag(), g.flag(), wire.RetainHandling(g.IntN(3))
		}
		p.Subscriptions = append(p.Subscriptions, sub)
	}
	return p
}

func (g generator) oneOfEach() []wire.Packet {
	publish := g.message(wire.SubscriptionID)
	if publish.QoS > 0 {
		publish.PacketID, publish.Duplicate = g.id(), g.flag()
	}
	return []wire.Packet{
		g.connect(), publish, g.subscribe(),
		&wire.Connack{
			SessionPresent: g.version != wire.V31 && g.flag(), Code: g.code(), Properties: g.properties(wire.AssignedClientID),
		},
		&wire.Ack{
			Type: wire.TypePuback + wire.Type(g.IntN(4)), PacketID: g.id(), Code: g.code(),
			Properties: g.properties(wire.ReasonString),
		},
		&wire.Unsubscribe{PacketID: g.id(), Properties: g.properties(), Filters: []string{g.text(), g.text()}},
		&wire.Results{
			Type: wire.TypeSuback, PacketID: g.id(), Properties: g.properties(),
			Codes: []wire.Code{wire.Code(g.qos()), g.code()},
		},
		&wire.Disconnect{Code: g.code(), Properties: g.properties(wire.SessionExpiry, wire.ReasonString)},
	}
}

func eachRandomPacket(rounds int, check func(generator, wire.Packet)) {
	for v := wire.V31; v <= wire.V5; v++ {
		g := generator{rand.New(rand.NewPCG(1, uint64(v))), v}
		for range rounds {
			for _, p := range g.oneOfEach() {
				check(g, p)
			}
		}
	}
}

func TestRoundTrip(t *testing.T) {
	eachRandomPacket(100, func(g generator, p wire.Packet) {
		const before = "earlier"
		b := p.Append([]byte(before), g.version)[len(before):]
		wantDecoded(t, b, g.version, p)
		if m, ok := p.(*wire.Publish); ok && m.Size(g.version) != len(b) {
			t.Fatalf("Size is %d for %d bytes", m.Size(g.version), len(b))
		}
		for n := range min(len(b), 8) {
			_, size, err := wire.Split(b[:n], wire.MaxPacketSize)
			if fault := wire.CheckHeader(b[:n], g.version); size != 0 || err != nil || fault != nil {
				t.Fatalf("the start % x gave size %d, %v and %v", b[:n], size, err, fault)
			}
		}
	})
}

// A damaged packet is either refused with a failure code, or is another valid packet.
func TestDamagedPackets(t *testing.T) {
	eachRandomPacket(200, func(g generator, p wire.Packet) {
		b := p.Append(nil, g.version)
		b[g.IntN(min(len(b), 40))] ^= 1 << g.IntN(8)
		frame, size, _ := wire.Split(b, wire.MaxPacketSize)
		if size == 0 {
			return
		}
		damaged, err := wire.Decode(frame, g.version)
		if err != nil {
			if !err.Code.Failed() {
				t.Fatalf("% x was refused with %v", b, err)
			}
			return
		}
		v := g.version
		if connect, ok := damaged.(*wire.Connect); ok {
			v = connect.Version
		}
		if _, err := decode(t, damaged.Append(nil, v), v); err != nil {
			t.Fatalf("% x was accepted, but not once it was encoded again: %v", b, err)
		}
	})
}
