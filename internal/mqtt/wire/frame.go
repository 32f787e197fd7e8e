package wire

import "encoding/binary"

// A Frame is one whole packet that has not been decoded.
type Frame struct {
	first byte
	body  []byte
}

// Type returns the packet's type.
func (f Frame) Type() Type { return TypeOf(f.first) }

// TypeOf returns the type of the packet that starts with this byte.
func TypeOf(first byte) Type { return Type(first >> 4) }

// Split finds the packet at the start of b, and returns it with its size. The
// size is zero while b holds only part of it. A packet over maxSize is an error
// as soon as its header is there.
func Split(b []byte, maxSize int) (f Frame, size int, err *Error) {
	if len(b) < 2 {
		return Frame{}, 0, nil
	}
	length, n := readVarint(b[1:])
	if n < 0 {
		return Frame{}, 0, Errorf(MalformedPacket, "the packet length takes more than four bytes")
	}
	size = 1 + n + int(length)
	if n > 0 && size > maxSize {
		return Frame{}, 0, Errorf(PacketTooLarge, "%v of %d bytes is over the limit of %d", TypeOf(b[0]), size, maxSize)
	}
	if n == 0 || size > len(b) {
		return Frame{}, 0, nil
	}
	return Frame{b[0], b[1+n : size]}, size, nil
}

// AnnouncedSize returns the size of the packet that b starts with, or zero if that is not known yet.
func AnnouncedSize(b []byte) int {
	if len(b) > 1 {
		if length, n := readVarint(b[1:]); n > 0 {
			return 1 + n + int(length)
		}
	}
	return 0
}

// CheckHeader finds the faults that the fixed header alone shows, so that the
// body need not be waited for. Start is as much of the packet as has arrived.
func CheckHeader(start []byte, v Version) *Error {
	if len(start) == 0 {
		return nil
	}
	f := Frame{first: start[0]}
	t := f.Type()
	if t < TypeConnect || t == TypeAuth {
		_, err := Decode(f, v)
		return err
	}
	var d decoder
	d.open(f, v)
	if length, _ := readVarint(start[1:]); length > t.longestBody(v) {
		d.fail(MalformedPacket, "bytes follow the last field")
	}
	return d.err
}

func (t Type) longestBody(v Version) uint32 {
	switch t {
	case TypePingreq, TypePingresp:
		return 0
	case TypeDisconnect:
		if v != V5 {
			return 0
		}
	case TypeConnack, TypePuback, TypePubrec, TypePubrel, TypePubcomp, TypeUnsuback:
		if v != V5 {
			return 2
		}
	}
	return MaxVarint
}

// readVarint returns a variable byte integer and its size: zero when b is too
// short, and negative when the integer is too long.
func readVarint(b []byte) (value uint32, n int) {
	for i, digit := range b {
		value |= uint32(digit&0x7f) << (7 * i)
		if digit < 0x80 {
			return value, i + 1
		}
		if i == 3 {
			return 0, -1
		}
	}
	return 0, 0
}

func varintSize(n int) int {
	size := 1
	for ; n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

func appendVarint(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func appendUint16(dst []byte, n uint16) []byte { return append(dst, byte(n>>8), byte(n)) }

func appendField[T string | []byte](dst []byte, s T) []byte {
	return append(appendUint16(dst, uint16(len(s))), s...)
}

// appendFrame puts the fixed header before a body that is already encoded.
func appendFrame(dst []byte, t Type, body []byte) []byte {
	return append(appendVarint(append(dst, byte(t)<<4|t.flags()), len(body)), body...)
}
