package wire

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"
)

// A decoder reads the fields of one packet. It keeps its first error, and
// returns zero values from then on.
type decoder struct {
	rest    []byte
	packet  Type
	version Version
	err     *Error
}

// open starts on a frame and checks its fixed header. It fills in d, because returning a
// decoder by value would cost a slow copy.
func (d *decoder) open(f Frame, v Version) {
	d.rest, d.packet, d.version = f.body, f.Type(), v
	flags := f.first & 0x0f
	// MQTT 3.1 sets DUP on any packet that it sends again.
	if v == V31 && d.packet.flags() != 0 {
		flags &^= dupFlag
	}
	switch qos := flags >> 1 & 3; {
	case d.packet != TypePublish:
		if flags != d.packet.flags() { // [MQTT-2.1.3-1]
			d.fail(MalformedPacket, "reserved flags are wrong")
		}
	case qos == 3: // [MQTT-3.3.1-4]
		d.fail(MalformedPacket, "there is no QoS 3")
	case qos == 0 && flags&dupFlag != 0 && v != V31: // [MQTT-3.3.1-2]
		d.fail(MalformedPacket, "DUP is set at QoS 0")
	}
}

func (d *decoder) fail(code Code, problem string) {
	if d.err == nil {
		d.err = Errorf(code, "%v: %s", d.packet, problem)
	}
	d.rest = nil
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

// finish returns the first error. It is also an error if bytes are left over.
func (d *decoder) finish() *Error {
	if d.more() {
		d.fail(MalformedPacket, "bytes follow the last field")
	}
	return d.err
}

func (d *decoder) take(n int) []byte {
	if n > len(d.rest) {
		d.fail(MalformedPacket, "a field runs past the end")
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) byte() byte {
	b := d.take(1)
	if len(b) == 1 {
		return b[0]
	}
	return 0
}

func (d *decoder) uint16() uint16 {
	b := d.take(2)
	if len(b) == 2 {
		return binary.BigEndian.Uint16(b)
	}
	return 0
}

func (d *decoder) varint() uint32 {
	value, n := readVarint(d.rest)
	if n <= 0 {
		d.fail(MalformedPacket, "a variable byte integer does not end")
		return 0
	}
	d.rest = d.rest[n:]
	return value
}

func (d *decoder) packetID() uint16 {
	id := d.uint16()
	if id == 0 { // [MQTT-2.2.1-3]
		d.fail(ProtocolError, "the packet identifier is zero")
	}
	return id
}

func (d *decoder) binary() []byte { return d.take(int(d.uint16())) }

func (d *decoder) text() []byte {
	b := d.binary()
	if !ValidText(b) {
		d.fail(MalformedPacket, "a string holds NUL or is not UTF-8")
	}
	return b
}

func (d *decoder) string() string { return string(d.text()) }

// ValidText reports whether b can be sent as a string [MQTT-1.5.4-1], [MQTT-1.5.4-2].
func ValidText(b []byte) bool {
	return len(b) <= MaxFieldLength && utf8.Valid(b) && bytes.IndexByte(b, 0) < 0
}
