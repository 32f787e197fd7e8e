package cbor

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/big"

	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
)

// Encode returns the CBOR for one JSON value.
func Encode(text []byte) ([]byte, error) {
	value, err := jsonvalue.Parse(text)
	if err != nil {
		return nil, err
	}
	return appendValue(nil, value)
}

func appendValue(out []byte, value any) (_ []byte, err error) {
	switch value := value.(type) {
	case nil:
		return appendHead(out, majorSimple, simpleNull), nil
	case bool:
		if value {
			return appendHead(out, majorSimple, simpleTrue), nil
		}
		return appendHead(out, majorSimple, simpleFalse), nil
	case json.Number:
		return appendNumber(out, value)
	case string:
		return appendText(out, value), nil
	case []any:
		out = appendHead(out, majorArray, uint64(len(value)))
		for _, element := range value {
			out, err = appendValue(out, element)
			if err != nil {
				return nil, err
			}
		}
	case jsonvalue.Object:
		out = appendHead(out, majorMap, uint64(len(value)))
		for _, member := range value {
			out, err = appendValue(appendText(out, member.Name), member.Value)
			if err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}

func appendText(out []byte, text string) []byte {
	return append(appendHead(out, majorText, uint64(len(text))), text...)
}

// appendNumber gives every float 64 bits, since many small decoders have no shorter one.
func appendNumber(out []byte, number json.Number) ([]byte, error) {
	if packed.IsInteger(number) {
		return appendInteger(out, string(number))
	}
	f, err := packed.Float(number)
	out = append(out, byte(majorSimple)<<5|follows64)
	return binary.BigEndian.AppendUint64(out, math.Float64bits(f)), err
}

func appendInteger(out []byte, digits string) ([]byte, error) {
	if len(digits) > 3*maxBignum { // a byte holds less than three digits
		return nil, errLongBignum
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
	if len(content) > maxBignum {
		return nil, errLongBignum
	}
	out = appendHead(out, majorTag, tag)
	out = appendHead(out, majorBytes, uint64(len(content)))
	return append(out, content...), nil
}
