// Package cbor converts between CBOR (RFC 8949) and JSON.
//
// fxamacker/cbor is not used here because it decodes into Go maps. Those lose the order
// of keys, and cannot have an array as a key.
package cbor

import (
	"encoding/binary"
	"math"
)

// A major type is the top three bits of an item's first byte (section 3.1).
type major byte

const (
	majorUnsigned major = iota
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple
)

// The low five bits are the argument itself, or one of these.
const (
	follows8, follows16, follows32, follows64 = 24, 25, 26, 27
	indefinite                                = 31
)

const (
	simpleFalse, simpleTrue, simpleNull, simpleUndefined = 20, 21, 22, 23
	// breakCode ends an item of indefinite length.
	breakCode = 0xff

	tagDateTime, tagEpoch, tagBignum, tagNegativeBignum = 0, 1, 2, 3
	tagSelfDescribed                                    = 55799
)

// Magic is the tag by which a payload can say that it is CBOR (section 3.4.6).
const Magic = "\xd9\xd9\xf7"

// A head starts each item.
type head struct {
	major    major
	info     byte
	argument uint64
}

// appendHead uses the shortest form.
func appendHead(out []byte, m major, argument uint64) []byte {
	first := byte(m) << 5
	switch {
	case argument < follows8:
		return append(out, first|byte(argument))
	case argument <= math.MaxUint8:
		return append(out, first|follows8, byte(argument))
	case argument <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, first|follows16), uint16(argument))
	case argument <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(out, first|follows32), uint32(argument))
	}
	return binary.BigEndian.AppendUint64(append(out, first|follows64), argument)
}
