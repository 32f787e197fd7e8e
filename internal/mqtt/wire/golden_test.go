package wire_test

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/mqtt/wire"
)

var none wire.Properties

// decode takes exactly one whole packet.
func decode(t *testing.T, b []byte, v wire.Version) (wire.Packet, *wire.Error) {
	t.Helper()
	frame, size, err := wire.Split(b, wire.MaxPacketSize)
	if err != nil {
		return nil, err
	}
	if size != len(b) {
		t.Fatalf("Split found %d bytes in a packet of %d", size, len(b))
	}
	return wire.Decode(frame, v)
}

func wantDecoded(t *testing.T, b []byte, v wire.Version, want wire.Packet) {
	t.Helper()
	got, err := decode(t, b, v)
	if err != nil {
		t.Fatalf("decoding % .60x: %v", b, err)
	}
	if diff := cmp.Diff(want, got, cmp.Comparer(bytes.Equal)); diff != "" {
		t.Fatalf("decoding in MQTT %v (-want +got):\n%s", v, diff)
	}
}

type golden struct {
	name    string
	version wire.Version
	bytes   string // one string for each field of the specification's layout
	packet  wire.Packet
}

func TestGoldenBytes(t *testing.T) {
	for _, tc := range []golden{
		{
			"CONNECT", wire.V31, "\x10\x0f" + "\x00\x06MQIsdp" + "\x03" + "\x02" + "\x00\x3c" + "\x00\x01c",
			&wire.Connect{Version: wire.V31, ClientID: "c", CleanStart: true, KeepAlive: 60},
		},
		{
			"CONNECT", wire.V311,
			"\x10\x19" + "\x00\x04MQTT" + "\x04" + "\xce" + "\x00\x0a" + "\x00\x01c" + "\x00\x01w" + "\x00\x01m" + "\x00\x01u" + "\x00\x01p",
			&wire.Connect{
				Version: wire.V311, ClientID: "c", CleanStart: true, KeepAlive: 10, Username: new("u"), Password: []byte("p"),
				Will: &wire.Publish{Topic: "w", Payload: []byte("m"), QoS: 1},
			},
		},
		{
			"CONNECT", wire.V5,
			"\x10\x1e" + "\x00\x04MQTT" + "\x05" + "\x34" + "\x00\x00" + "\x05\x11\x00\x00\x00\x0a" + "\x00\x00" +
				"\x05\x18\x00\x00\x01\x00" + "\x00\x01w" + "\x00\x01m",
			&wire.Connect{
				Version: wire.V5, Properties: none.WithInt(wire.SessionExpiry, 10),
				Will: &wire.Publish{Topic: "w", Payload: []byte("m"), QoS: 2, Retain: true, Properties: none.WithInt(wire.WillDelay, 256)},
			},
		},
		{"CONNACK", wire.V311, "\x20\x02" + "\x01" + "\x00", &wire.Connack{SessionPresent: true}},
		{"refusing CONNACK", wire.V311, "\x20\x02" + "\x00" + "\x05", &wire.Connack{Code: wire.NotAuthorized}},
		{
			"CONNACK", wire.V5, "\x20\x06" + "\x00" + "\x00" + "\x03\x21\x00\x14",
			&wire.Connack{Properties: none.WithInt(wire.ReceiveMaximum, 20)},
		},
		{"refusing CONNACK", wire.V5, "\x20\x03" + "\x00" + "\x87" + "\x00", &wire.Connack{Code: wire.NotAuthorized}},
		{"PUBLISH", wire.V311, "\x31\x07" + "\x00\x03a/b" + "hi", &wire.Publish{Topic: "a/b", Payload: []byte("hi"), Retain: true}},
		{"PUBLISH", wire.V5, "\x32\x08" + "\x00\x03a/b" + "\x00\x0a" + "\x00", &wire.Publish{Topic: "a/b", QoS: 1, PacketID: 10}},
		{
			"PUBLISH with properties", wire.V5,
			"\x3c\x13" + "\x00\x01t" + "\x01\x02" + "\x0c" + "\x0b\x80\x01" + "\x0b\x02" + "\x26\x00\x01k\x00\x01v" + "x",
			&wire.Publish{
				Topic: "t", Payload: []byte("x"), QoS: 2, PacketID: 258, Duplicate: true,
				Properties: none.WithInt(wire.SubscriptionID, 128).WithInt(wire.SubscriptionID, 2).
					With(wire.UserProperty, wire.Value{Name: []byte("k"), Bytes: []byte("v")}),
			},
		},
		{"PUBACK", wire.V5, "\x40\x02" + "\x00\x01", &wire.Ack{Type: wire.TypePuback, PacketID: 1}},
		{
			"PUBREC", wire.V5, "\x50\x03" + "\x00\x01" + "\x97",
			&wire.Ack{Type: wire.TypePubrec, PacketID: 1, Code: wire.QuotaExceeded},
		},
		{"PUBREL", wire.V311, "\x62\x02" + "\x00\x01", &wire.Ack{Type: wire.TypePubrel, PacketID: 1}},
		{"PUBCOMP", wire.V31, "\x70\x02" + "\xff\xff", &wire.Ack{Type: wire.TypePubcomp, PacketID: 65535}},
		{
			"SUBSCRIBE", wire.V311, "\x82\x0e" + "\x00\x0a" + "\x00\x03a/b\x01" + "\x00\x03c/d\x02",
			&wire.Subscribe{PacketID: 10, Subscriptions: []wire.Subscription{{Filter: "a/b", QoS: 1}, {Filter: "c/d", QoS: 2}}},
		},
		{
			"SUBSCRIBE", wire.V5, "\x82\x0d" + "\x00\x01" + "\x02\x0b\x07" + "\x00\x01#\x25" + "\x00\x01+\x18",
			&wire.Subscribe{PacketID: 1, Properties: none.WithInt(wire.SubscriptionID, 7), Subscriptions: []wire.Subscription{
				{Filter: "#", QoS: 1, NoLocal: true, RetainHandling: wire.RetainedNever},
				{Filter: "+", RetainAsPublished: true, RetainHandling: wire.RetainedIfNew},
			}},
		},
		{
			"SUBACK", wire.V311, "\x90\x05" + "\x00\x0a" + "\x00\x02\x80",
			&wire.Results{Type: wire.TypeSuback, PacketID: 10, Codes: []wire.Code{0, 2, 0x80}},
		},
		{
			"SUBACK", wire.V5, "\x90\x04" + "\x00\x0a" + "\x00" + "\x8f",
			&wire.Results{Type: wire.TypeSuback, PacketID: 10, Codes: []wire.Code{0x8f}},
		},
		{
			"UNSUBSCRIBE", wire.V311, "\xa2\x07" + "\x00\x0a" + "\x00\x03a/b",
			&wire.Unsubscribe{PacketID: 10, Filters: []string{"a/b"}},
		},
		{"UNSUBACK", wire.V311, "\xb0\x02" + "\x00\x0a", &wire.Results{Type: wire.TypeUnsuback, PacketID: 10}},
		{
			"UNSUBACK", wire.V5, "\xb0\x04" + "\x00\x0a" + "\x00" + "\x11",
			&wire.Results{Type: wire.TypeUnsuback, PacketID: 10, Codes: []wire.Code{0x11}},
		},
		{"PINGREQ", wire.V5, "\xc0\x00", &wire.Ping{Type: wire.TypePingreq}},
		{"PINGRESP", wire.V311, "\xd0\x00", &wire.Ping{Type: wire.TypePingresp}},
		{"DISCONNECT", wire.V311, "\xe0\x00", &wire.Disconnect{}},
		{
			"DISCONNECT", wire.V5, "\xe0\x07" + "\x8e" + "\x05\x1f\x00\x02no",
			&wire.Disconnect{Code: wire.SessionTakenOver, Properties: none.WithText(wire.ReasonString, "no")},
		},
	} {
		t.Run(tc.name+" "+tc.version.String(), func(t *testing.T) {
			if got := tc.packet.Append(nil, tc.version); string(got) != tc.bytes {
				t.Errorf("encoded as\n% x, want\n% x", got, tc.bytes)
			}
			wantDecoded(t, []byte(tc.bytes), tc.version, tc.packet)
		})
	}
}

func TestOtherFormsAreDecoded(t *testing.T) {
	for _, tc := range []golden{
		{"PUBACK in full", wire.V5, "\x40\x04\x00\x01\x00\x00", &wire.Ack{Type: wire.TypePuback, PacketID: 1}},
		{"DISCONNECT with only a code", wire.V5, "\xe0\x01\x04", &wire.Disconnect{Code: wire.DisconnectWithWill}},
		{"CONNACK from an older broker", wire.V5, "\x20\x02\x00\x01", &wire.Connack{Code: wire.UnsupportedVersion}},
		{"PUBREL with DUP", wire.V31, "\x6a\x02\x00\x01", &wire.Ack{Type: wire.TypePubrel, PacketID: 1}},
		{"CONNECT from a bridge", 0, "\x10\x0c\x00\x04MQTT\x84\x00\x00\x00\x00\x00", &wire.Connect{Version: wire.V311, Bridge: true}},
	} {
		t.Run(tc.name, func(t *testing.T) { wantDecoded(t, []byte(tc.bytes), tc.version, tc.packet) })
	}
}

func TestWhatAVersionLacksIsLeftOut(t *testing.T) {
	reason := none.WithText(wire.ReasonString, "why")
	for _, tc := range []golden{
		{"CONNACK code", wire.V311, "\x20\x02\x00\x03", &wire.Connack{Code: wire.QuotaExceeded, Properties: reason}},
		{"Session Present", wire.V31, "\x20\x02\x00\x00", &wire.Connack{SessionPresent: true}},
		{
			"PUBACK code", wire.V311, "\x40\x02\x00\x01",
			&wire.Ack{Type: wire.TypePuback, PacketID: 1, Code: wire.NoMatchingSubscribers},
		},
		{
			"SUBACK code", wire.V311, "\x90\x03\x00\x01\x80",
			&wire.Results{Type: wire.TypeSuback, PacketID: 1, Codes: []wire.Code{wire.QuotaExceeded}},
		},
		{
			"No Local", wire.V311, "\x82\x06\x00\x01\x00\x01t\x00",
			&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "t", NoLocal: true}}},
		},
		{"DISCONNECT code", wire.V311, "\xe0\x00", &wire.Disconnect{Code: wire.ServerBusy, Properties: reason}},
	} {
		if got := tc.packet.Append(nil, tc.version); string(got) != tc.bytes {
			t.Errorf("%s: got % x, want % x", tc.name, got, tc.bytes)
		}
	}
}

func TestRemainingLength(t *testing.T) {
	for length, want := range map[int]string{
		127: "\x7f", 128: "\x80\x01", 16383: "\xff\x7f", 16384: "\x80\x80\x01", 2097151: "\xff\xff\x7f", 2097152: "\x80\x80\x80\x01",
	} {
		p := &wire.Publish{Topic: "t", Payload: make([]byte, length-3)}
		b := p.Append(nil, wire.V311)
		if !bytes.HasPrefix(b[1:], []byte(want)) || p.Size(wire.V311) != len(b) {
			t.Errorf("length %d: starts % x, with Size %d for %d bytes", length, b[:5], p.Size(wire.V311), len(b))
		}
		wantDecoded(t, b, wire.V311, p)
	}
}

func TestProperties(t *testing.T) {
	p := none.WithInt(wire.MessageExpiry, 1<<31).WithText(wire.ContentType, "text").WithInt(wire.TopicAlias, 3)
	got := []any{
		p.Int(wire.MessageExpiry, 0), p.Int(wire.WillDelay, 9), p.Text(wire.ContentType),
		p.Has(wire.TopicAlias), p.Has(wire.ReasonString),
	}
	if diff := cmp.Diff([]any{uint32(1 << 31), uint32(9), "text", true, false}, got); diff != "" {
		t.Errorf("look-ups (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(none.WithText(wire.ContentType, "text"), p.Remove(wire.MessageExpiry, wire.TopicAlias)); diff != "" {
		t.Errorf("Remove (-want +got):\n%s", diff)
	}
}

func TestCodeNames(t *testing.T) {
	for code, want := range map[wire.Code]string{
		wire.Success:               "success (0x00)",
		wire.UnspecifiedError:      "unspecified error (0x80)",
		wire.SessionTakenOver:      "session taken over (0x8E)",
		wire.QuotaExceeded:         "quota exceeded (0x97)",
		wire.WildcardsNotSupported: "wildcard subscriptions not supported (0xA2)",
		0xA3:                       "unknown reason (0xA3)",
	} {
		if got := code.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
