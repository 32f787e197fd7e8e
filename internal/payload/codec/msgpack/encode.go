package msgpack

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"example.com/mq/internal/payload/codec/packed"
)

// Encode returns the MessagePack for one JSON value.
func Encode(text []byte) ([]byte, error) {
	return packed.Encode(text, packed.Appenders{
		Null:   codeNil,
		False:  codeFalse,
		True:   codeTrue,
		Float:  codeFloat64,
		Int:    appendInteger,
		String: func(out []byte, size int) []byte { return appendLength(out, size, codeFixString, 32, codeString8, 1) },
		Array:  func(out []byte, size int) []byte { return appendLength(out, size, codeFixArray, 16, codeArray16, 2) },
		Map:    func(out []byte, size int) []byte { return appendLength(out, size, codeFixMap, 16, codeMap16, 2) },
	})
}

// appendLength uses the fix code for a length below fixLimit.
func appendLength(out []byte, length int, fix byte, fixLimit int, family byte, smallest int) []byte {
	if length < fixLimit {
		return append(out, fix+byte(length))
	}
	return appendSized(out, family, smallest, uint64(length), bits.Len(uint(length)))
}

// appendSized uses the first code of a family that has room for so many bits. The first has smallest bytes.
func appendSized(out []byte, family byte, smallest int, argument uint64, bitCount int) []byte {
	code, size := family, smallest
	for size*8 < bitCount {
		code++
		size *= 2
	}
	var digits [8]byte
	binary.BigEndian.PutUint64(digits[:], argument)
	return append(append(out, code), digits[8-size:]...)
}

func appendInteger(out []byte, digits string) ([]byte, error) {
	n, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case err == nil && n >= -32 && n <= math.MaxInt8:
		return append(out, byte(n)), nil
	case err == nil && n < 0:
		return appendSized(out, codeInt8, 1, uint64(n), bits.Len64(uint64(^n))+1), nil
	}
	positive, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("the integer %.40s needs more than 64 bits; send it as a string, or with .0 as a float", digits)
	}
	return appendSized(out, codeUint8, 1, positive, bits.Len64(positive)), nil
}
