package wire_test

import (
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func codeOf(err *wire.Error) wire.Code {
	if err == nil {
		return wire.Success
	}
	return err.Code
}

func TestFaultyPackets(t *testing.T) {
	const (
		malformed, violation = wire.MalformedPacket, wire.ProtocolError
		mqtt4, mqtt5         = "\x00\x04MQTT\x04", "\x00\x04MQTT\x05"
		noID                 = "\x00\x00" + "\x00\x00" // a keep-alive and an empty client id
		topic                = "\x00\x01t"
	)
	for _, tc := range []struct {
		name    string
		version wire.Version
		first   byte
		body    string
		want    wire.Code
	}{
		{"reserved type", wire.V5, 0x00, "", malformed},
		{"AUTH", wire.V5, 0xf0, "", violation},
		{"unknown protocol", 0, 0x10, "\x00\x04AMQP\x04\x02" + noID, wire.UnsupportedVersion},
		{"level 6", 0, 0x10, "\x00\x04MQTT\x06\x02" + noID, wire.UnsupportedVersion},
		{"level 3 with the newer name", 0, 0x10, "\x00\x04MQTT\x03\x02" + noID, wire.UnsupportedVersion},
		{"reserved CONNECT flag", 0, 0x10, mqtt4 + "\x03" + noID, malformed},
		{"will QoS without a will", 0, 0x10, mqtt4 + "\x08" + noID, malformed},
		{"will retain without a will", 0, 0x10, mqtt4 + "\x20" + noID, malformed},
		{"will QoS 3", 0, 0x10, mqtt4 + "\x1c" + noID + topic + "\x00\x00", malformed},
		{"password without a user name", 0, 0x10, mqtt4 + "\x40" + noID + "\x00\x01p", malformed},
		{"missing user name", 0, 0x10, mqtt4 + "\x80" + noID, malformed},
		{"bytes after CONNECT", 0, 0x10, mqtt4 + "\x02" + noID + "x", malformed},
		{"NUL in a client id", 0, 0x10, mqtt4 + "\x02\x00\x00" + "\x00\x01\x00", malformed},
		{"Receive Maximum zero", 0, 0x10, mqtt5 + "\x02\x00\x00" + "\x03\x21\x00\x00" + "\x00\x00", violation},
		{"short CONNACK", wire.V311, 0x20, "\x00", malformed},
		{"QoS 3", wire.V311, 0x36, topic + "\x00\x01", malformed},
		{"DUP at QoS 0", wire.V311, 0x38, topic, malformed},
		{"topic past the end", wire.V311, 0x30, "\x00\x05t", malformed},
		{"packet id zero", wire.V311, 0x32, topic + "\x00\x00", violation},
		{"no property length", wire.V5, 0x30, topic, malformed},
		{"properties past the end", wire.V5, 0x30, topic + "\x05\x01\x00", malformed},
		{"value past the properties", wire.V5, 0x30, topic + "\x02\x02\x00" + "\x00\x00\x00", malformed},
		{"unknown property", wire.V5, 0x30, topic + "\x02\x7f\x00", malformed},
		{"misplaced property", wire.V5, 0x30, topic + "\x03\x21\x00\x01", malformed},
		{"repeated property", wire.V5, 0x30, topic + "\x04\x01\x00\x01\x00", violation},
		{"flag of 2", wire.V5, 0x30, topic + "\x02\x01\x02", violation},
		{"surrogate in a user property", wire.V5, 0x30, topic + "\x08\x26\x00\x03\xed\xa0\x80\x00\x00", malformed},
		{"PUBACK code in 3.1.1", wire.V311, 0x40, "\x00\x01\x00", malformed},
		{"PUBREL flags", wire.V5, 0x60, "\x00\x01", malformed},
		{"PUBREL with DUP in 3.1.1", wire.V311, 0x6a, "\x00\x01", malformed},
		{"SUBSCRIBE flags", wire.V311, 0x80, "\x00\x01" + topic + "\x00", malformed},
		{"SUBSCRIBE without a filter", wire.V311, 0x82, "\x00\x01", violation},
		{"filter without options", wire.V311, 0x82, "\x00\x01" + topic, malformed},
		{"No Local in 3.1.1", wire.V311, 0x82, "\x00\x01" + topic + "\x04", malformed},
		{"reserved options", wire.V5, 0x82, "\x00\x01\x00" + topic + "\x40", malformed},
		{"subscription QoS 3", wire.V5, 0x82, "\x00\x01\x00" + topic + "\x03", violation},
		{"Retain Handling 3", wire.V5, 0x82, "\x00\x01\x00" + topic + "\x30", violation},
		{"subscription identifier zero", wire.V5, 0x82, "\x00\x01\x02\x0b\x00" + topic + "\x00", violation},
		{"two subscription identifiers", wire.V5, 0x82, "\x00\x01\x04\x0b\x01\x0b\x02" + topic + "\x00", violation},
		{"UNSUBSCRIBE without a filter", wire.V5, 0xa2, "\x00\x01\x00", violation},
		{"PINGREQ with a body", wire.V5, 0xc0, "\x00", malformed},
		{"DISCONNECT code in 3.1.1", wire.V311, 0xe0, "\x00", malformed},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := decode(t, append([]byte{tc.first, byte(len(tc.body))}, tc.body...), tc.version); codeOf(err) != tc.want {
				t.Errorf("got %v, want %v", err, tc.want)
			}
		})
	}
}

func TestSplit(t *testing.T) {
	for name, tc := range map[string]struct {
		bytes string
		size  int
		want  wire.Code
	}{
		"nothing":           {"", 0, wire.Success},
		"half a length":     {"\x30\x80", 0, wire.Success},
		"half a body":       {"\x30\x04ab", 0, wire.Success},
		"one of two":        {"\xc0\x00\xc0\x00", 2, wire.Success},
		"at the limit":      {"\x30\x04abcd", 6, wire.Success},
		"header over limit": {"\x30\x05", 0, wire.PacketTooLarge},
		"endless length":    {"\x30\x80\x80\x80\x80", 0, wire.MalformedPacket},
	} {
		if _, size, err := wire.Split([]byte(tc.bytes), 6); size != tc.size || codeOf(err) != tc.want {
			t.Errorf("%s: got size %d and %v, want %d and %v", name, size, err, tc.size, tc.want)
		}
	}
}

func TestCheckHeader(t *testing.T) {
	for _, tc := range []struct {
		header  string
		version wire.Version
		want    wire.Code
	}{
		{"\x00", wire.V5, wire.MalformedPacket},
		{"\xf0", wire.V5, wire.ProtocolError},
		{"\x36", wire.V5, wire.MalformedPacket},
		{"\x8a", wire.V311, wire.MalformedPacket},
		{"\x8a", wire.V31, wire.Success},
		{"\xc0\x01", wire.V5, wire.MalformedPacket},
		{"\x40\x03", wire.V311, wire.MalformedPacket},
		{"\x40\x03", wire.V5, wire.Success},
		{"\xe0\x01", wire.V311, wire.MalformedPacket},
	} {
		if err := wire.CheckHeader([]byte(tc.header), tc.version); codeOf(err) != tc.want {
			t.Errorf("% x in MQTT %v: got %v, want %v", tc.header, tc.version, err, tc.want)
		}
	}
}

func TestConnectVersion(t *testing.T) {
	for start, want := range map[string]wire.Version{
		"": 0, "\x10\x7f\x00\x04MQTT": 0, "\x10\x7f\x00\x04AMQP\x05": 0, "\x30\x7f\x00\x04MQTT\x05": 0,
		"\x10\x7f\x00\x04MQTT\x05": wire.V5, "\x10\x80\x01\x00\x06MQIsdp\x03": wire.V31,
		"\x10\x7f\x00\x04MQTT\x00": wire.V311, "\x10\x7f\x00\x04MQTT\x06": wire.V311, "\x10\x7f\x00\x06MQIsdp\x83": wire.V31,
	} {
		if got := wire.ConnectVersion([]byte(start)); got != want {
			t.Errorf("%q: got %v, want %v", start, got, want)
		}
	}
}
