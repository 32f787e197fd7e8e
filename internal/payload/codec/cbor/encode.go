package cbor

import (
	"math/big"

	"example.com/mq/internal/payload/codec/packed"
)

// Encode returns the CBOR for one JSON value.
func Encode(text []byte) ([]byte, error) {
	const simple = byte(majorSimple) << 5
	return packed.Encode(text, packed.Appenders{
		Null:   simple | simpleNull,
		False:  simple | simpleFalse,
		True:   simple | simpleTrue,
		Float:  simple | follows64,
		Int:    appendInteger,
		String: func(out []byte, size int) []byte { return appendHead(out, majorText, uint64(size)) },
		Array:  func(out []byte, size int) []byte { return appendHead(out, majorArray, uint64(size)) },
		Map:    func(out []byte, size int) []byte { return appendHead(out, majorMap, uint64(size)) },
	})
}

func appendInteger(out []byte, digits string) ([]byte, error) {
	if len(digits) > 3*packed.MaxBignum { // a byte holds less than three digits
		return nil, packed.ErrLongBignum
	}
	n, _ := new(big.Int).SetString(digits, 10) // the parser has checked it
	kind, tag := majorUnsigned, uint64(tagBignum)
	if n.Sign() < 0 {
		kind, tag = majorNegative, tagNegativeBignum
		n.Not(n)
	}
	if n.IsUint64() {
		return appendHead(out, kind, n.Uint64()), nil
	}
	content := n.Bytes()
	if len(content) > packed.MaxBignum {
		return nil, packed.ErrLongBignum
	}
	out = appendHead(out, majorTag, tag)
	out = appendHead(out, majorBytes, uint64(len(content)))
	return append(out, content...), nil
}
