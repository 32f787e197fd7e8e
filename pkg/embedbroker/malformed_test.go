package embedbroker_test

import (
	"bytes"
	"slices"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

// wantOnlyTheSenderEnded sends a faulty packet between two good ones. It checks that the
// sender's connection ends with code, and that only the first good packet is delivered.
func wantOnlyTheSenderEnded(r *rig, faulty []byte, code wire.Code) {
	r.Helper()
	bystander := r.subscriber("bystander", "#", 0)
	c := r.connect("c")
	c.write(slices.Concat(message("t", "before", 0).Append(nil, r.version), faulty, message("t", "after", 0).Append(nil, r.version)))
	c.wantEnded(code)
	bystander.wantPending("before")
}

func TestFaultyPacketEndsItsConnection(t *testing.T) {
	for name, tc := range map[string]struct {
		packet wire.Packet
		want   wire.Code
	}{
		"second CONNECT":          {&wire.Connect{ClientID: "x"}, wire.ProtocolError},
		"SUBACK":                  {&wire.Results{Type: wire.TypeSuback, PacketID: 1}, wire.ProtocolError},
		"PINGRESP":                {&wire.Ping{Type: wire.TypePingresp}, wire.ProtocolError},
		"AUTH":                    {&wire.Ping{Type: wire.TypeAuth}, wire.ProtocolError},
		"packet id zero":          {message("t", "", 1), wire.ProtocolError},
		"empty topic":             {message("", "", 0), wire.ProtocolError},
		"wildcard in a topic":     {message("a/+", "", 0), wire.TopicNameInvalid},
		"NUL in a topic":          {message("a\x00", "", 0), wire.MalformedPacket},
		"bad UTF-8 in a topic":    {message("a\xff", "", 0), wire.MalformedPacket},
		"no filter":               {&wire.Subscribe{PacketID: 1}, wire.ProtocolError},
		"bad UTF-8 in a filter":   {&wire.Unsubscribe{PacketID: 1, Filters: []string{"\xed\xa0\x80"}}, wire.MalformedPacket},
		"PUBACK without a body":   {&wire.Ping{Type: wire.TypePuback}, wire.MalformedPacket},
		"PUBLISH without a topic": {&wire.Ping{Type: wire.TypePublish}, wire.MalformedPacket},
	} {
		t.Run(name, func(t *testing.T) {
			simulateEachVersion(t, config{}, func(r *rig) { wantOnlyTheSenderEnded(r, tc.packet.Append(nil, r.version), tc.want) })
		})
	}
}

func TestFaultyPropertyEndsItsConnection(t *testing.T) {
	for name, tc := range map[string]struct {
		properties wire.Properties
		want       wire.Code
	}{
		"alias zero":              {property(wire.TopicAlias, 0), wire.TopicAliasInvalid},
		"alias over the maximum":  {property(wire.TopicAlias, 129), wire.TopicAliasInvalid},
		"subscription identifier": {property(wire.SubscriptionID, 1), wire.ProtocolError},
		"wildcard response topic": {wire.Properties(nil).WithText(wire.ResponseTopic, "#"), wire.ProtocolError},
		"repeated":                {property(wire.MessageExpiry, 1).WithInt(wire.MessageExpiry, 1), wire.ProtocolError},
		"out of place":            {property(wire.SessionExpiry, 1), wire.MalformedPacket},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, config{}, func(r *rig) {
				wantOnlyTheSenderEnded(r, carrying(tc.properties, message("t", "", 0)).Append(nil, wire.V5), tc.want)
			})
		})
	}
}

func TestFaultyHeaderIsRefusedBeforeItsBody(t *testing.T) {
	const megabyte = "\x80\x80\x40"
	for name, tc := range map[string]struct {
		header string
		want   wire.Code
	}{
		"oversize":            {"\x30\xff\xff\xff\x7f", wire.PacketTooLarge},
		"five-byte length":    {"\x30\x80\x80\x80\x80", wire.MalformedPacket},
		"reserved type":       {"\x00" + megabyte, wire.MalformedPacket},
		"QoS 3":               {"\x36" + megabyte, wire.MalformedPacket},
		"wrong flags":         {"\x80" + megabyte, wire.MalformedPacket},
		"PINGREQ with a body": {"\xc0" + megabyte, wire.MalformedPacket},
		"second CONNECT":      {"\x10" + megabyte, wire.ProtocolError},
	} {
		t.Run(name, func(t *testing.T) {
			simulateEachVersion(t, config{}, func(r *rig) {
				bystander := r.connect("bystander")
				c := r.connect("c")
				c.write([]byte(tc.header))
				c.wantEnded(tc.want)
				bystander.wantPending()
			})
		})
	}
}

func TestFaultyOpening(t *testing.T) {
	for name, tc := range map[string]struct{ opening, reply string }{
		"HTTP":                    {"GET / HTTP/1.1\r\n", ""},
		"PINGREQ":                 {"\xc0\x00", ""},
		"another protocol":        {"\x10\x0c\x00\x04AMQP\x04\x02\x00\x00\x00\x00", ""},
		"level 6":                 {"\x10\x0c\x00\x04MQTT\x06\x02\x00\x00\x00\x00", "\x20\x02\x00\x01"},
		"level 0":                 {"\x10\x0c\x00\x04MQTT\x00\x02\x00\x00\x00\x00", "\x20\x02\x00\x01"},
		"level 0 of a bridge":     {"\x10\x0c\x00\x04MQTT\x80\x02\x00\x00\x00\x00", "\x20\x02\x00\x01"},
		"level 0 of MQIsdp":       {"\x10\x0e\x00\x06MQIsdp\x00\x02\x00\x00\x00\x00", "\x20\x02\x00\x01"},
		"level 255":               {"\x10\x0c\x00\x04MQTT\xff\x02\x00\x00\x00\x00", "\x20\x02\x00\x01"},
		"reserved flag in 3.1.1":  {"\x10\x0c\x00\x04MQTT\x04\x03\x00\x00\x00\x00", ""},
		"wrong flags, no body":    {"\x11\x80\x80\x40", ""},
		"oversize, with no level": {"\x10\xff\xff\xff\x7f", ""},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V311, config{}, func(r *rig) {
				c := r.dial()
				c.write([]byte(tc.opening))
				_ = c.fill(100) // This fails with EOF when there is no reply.
				r.equal("reply", string(c.unread), tc.reply)
				c.unread = nil
				c.wantClosed()
			})
		})
	}
}

func TestRefusedMQTT5Connect(t *testing.T) {
	for name, tc := range map[string]struct {
		option option
		want   wire.Code
	}{
		"Receive Maximum zero":   {with(wire.ReceiveMaximum, 0), wire.ProtocolError},
		"misplaced property":     {with(wire.TopicAlias, 1), wire.MalformedPacket},
		"wildcard in will topic": {will(message("#", "", 0)), wire.TopicNameInvalid},
		"enhanced authentication": {
			func(p *wire.Connect) { p.Properties = p.Properties.WithText(wire.AuthenticationMethod, "SCRAM") },
			wire.BadAuthenticationMethod,
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, config{}, func(r *rig) {
				holder := r.connect("c")
				c := r.tryConnect("c", tc.option)
				r.equal("CONNACK code", c.connack.Code, tc.want)
				c.wantClosed()
				holder.wantPending() // not taken over
			})
		})
	}
}

func TestReasonStringKeepsToThePacketSize(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.connect("c", with(wire.MaximumPacketSize, 20))
		c.send(message("a/+", "", 0))
		r.equal("reason", c.wantEnded(wire.TopicNameInvalid), "")
	})
}

func TestPacketsMayArriveInAnyPieces(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub := r.subscriber("sub", "t", 0)
		c := r.dial()
		stream := (&wire.Connect{ClientID: "c", CleanStart: true}).Append(nil, r.version)
		c.write(nil)
		for b := range slices.Chunk(message("t", padded("whole", 200), 0).Append(stream, r.version), 1) {
			c.write(b)
			c.write(nil)
		}
		sub.wantPending("whole")
	})
}

func TestClientThatNeverReadsItsRepliesIsEnded(t *testing.T) {
	simulate(t, wire.V311, config{}, func(r *rig) {
		c := r.connect("c")
		pings := bytes.Repeat([]byte{0xC0, 0}, 1<<19)
		for range 5 {
			c.write(pings)
		}
		r.equal("connections", r.broker.Stats().Connections, 0)
		r.wantLogged("does not read")
	})
}
