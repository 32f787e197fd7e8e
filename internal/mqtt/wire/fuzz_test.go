package wire_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

// FuzzCodec takes its bytes as the start of a stream. The version may be any byte,
// because the broker decodes the first packet before it knows the version.
func FuzzCodec(f *testing.F) {
	eachRandomPacket(2, func(g generator, p wire.Packet) { f.Add(p.Append(nil, g.version), byte(g.version)) })
	for _, odd := range []string{
		"", "\x00\x00", "\xf0\x00", "\xc0\x00\xd0\x00", "\xc0\x80\x00", "\x30\xff\xff\xff\x7f", "\x30\x80\x80\x80\x80",
		"\x20\x02\x00\x01", "\x40\x04\x00\x01\x00\x00", "\x6a\x02\x00\x01", "\xb0\x02\x00\x01",
		"\x10\x0c\x00\x04MQTT\x84\x00\x00\x00\x00\x00",
	} {
		for _, v := range []wire.Version{0, wire.V31, wire.V311, wire.V5} {
			f.Add([]byte(odd), byte(v))
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte, version byte) {
		v := wire.Version(version)
		frame, size := checkFraming(t, stream)
		early, named := wire.CheckHeader(stream, v), wire.ConnectVersion(stream)
		if size == 0 {
			return
		}
		p, err := wire.Decode(frame, v)
		if err != nil {
			if p != nil || !err.Code.Failed() || err.Detail == "" {
				t.Fatalf("refused with %v, and gave %v", err, p)
			}
			return
		}
		if early != nil {
			t.Fatalf("CheckHeader refuses a packet that decodes: %v", early)
		}
		for n := range min(size, 6) {
			if err := wire.CheckHeader(stream[:n], v); err != nil {
				t.Fatalf("CheckHeader refuses the first %d bytes of a packet that decodes: %v", n, err)
			}
		}
		if connect, ok := p.(*wire.Connect); ok {
			v = connect.Version
			if named != v {
				t.Fatalf("ConnectVersion is %v, and the packet's is %v", named, v)
			}
		}
		checkEncoding(t, p, v, size)
	})
}

// checkFraming checks that Split and AnnouncedSize agree, wherever the stream is cut.
func checkFraming(t *testing.T, stream []byte) (wire.Frame, int) {
	t.Helper()
	frame, size, err := wire.Split(stream, wire.MaxPacketSize)
	announced := wire.AnnouncedSize(stream)
	whole := announced > 0 && announced <= len(stream)
	if whole && size != announced || !whole && size != 0 || err != nil && announced != 0 {
		t.Fatalf("%d bytes announce %d, and Split gives %d and %v", len(stream), announced, size, err)
	}
	if announced == 0 {
		return frame, 0
	}
	if _, _, err := wire.Split(stream, announced-1); codeOf(err) != wire.PacketTooLarge {
		t.Fatalf("a packet one byte over the limit gives %v", err)
	}
	for _, n := range []int{0, 1, 2, 3, 4, 5, announced - 1} {
		start := stream[:min(n, announced-1, len(stream))]
		_, size, err := wire.Split(start, announced)
		known := wire.AnnouncedSize(start)
		if size != 0 || err != nil || known != announced && (known != 0 || len(start) >= 5) {
			t.Fatalf("%d bytes of %d announce %d, and Split gives %d and %v", len(start), announced, known, size, err)
		}
	}
	return frame, size
}

// checkEncoding encodes a packet that was decoded from so many bytes.
func checkEncoding(t *testing.T, p wire.Packet, v wire.Version, size int) {
	t.Helper()
	encoded := p.Append(nil, v)
	if len(encoded) > size+1 { // a short form may gain the length of its properties
		t.Fatalf("%d bytes grew to %d", size, len(encoded))
	}
	if again, err := decode(t, encoded, v); err != nil || !reflect.DeepEqual(again, asEncoded(p, v)) {
		t.Fatalf("%+v encodes as % x, which decodes as %+v, %v", p, encoded, again, err)
	}
	message, ok := p.(*wire.Publish)
	if !ok {
		return
	}
	checkProperties(t, message.Properties)
	for to := wire.V31; to <= wire.V5; to++ {
		whole := message.Append(nil, to)
		if message.Size(to) != len(whole) || !bytes.Equal(append(message.AppendHead(nil, to), message.Payload...), whole) {
			t.Fatalf("in MQTT %v, Size is %d and the head is % x, for % x", to, message.Size(to), message.AppendHead(nil, to), whole)
		}
	}
}

// asEncoded changes p to what it will be after encoding. Only one thing decodes and does
// not survive that: a refusal that MQTT 3 has no code for.
func asEncoded(p wire.Packet, v wire.Version) wire.Packet {
	if v == wire.V5 {
		return p
	}
	switch p := p.(type) {
	case *wire.Connack:
		if p.Code != wire.Success && p.Code.ReturnCode() != 0 {
			p.Code = wire.ConnackCode(p.Code.ReturnCode())
		}
	case *wire.Results:
		for i, code := range p.Codes {
			p.Codes[i] = min(code, wire.UnspecifiedError)
		}
	}
	return p
}

// checkProperties removes the properties that the broker removes when it forwards a message.
func checkProperties(t *testing.T, properties wire.Properties) {
	t.Helper()
	removed := []wire.Property{wire.TopicAlias, wire.MessageExpiry, wire.SubscriptionID}
	var want wire.Properties
	for id, value := range properties.All() {
		if !properties.Has(id) {
			t.Fatalf("All yields 0x%02X, which Has does not find in % x", byte(id), properties)
		}
		if !slices.Contains(removed, id) {
			want = want.With(id, value)
		}
	}
	if got := slices.Clone(properties).Remove(removed...); !bytes.Equal(got, want) {
		t.Fatalf("Remove leaves % x of % x, want % x", got, properties, want)
	}
}
