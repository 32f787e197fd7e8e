package packed

import (
	"encoding/binary"
	"encoding/json"
	"math"

	"example.com/mq/internal/payload/jsonvalue"
)

// Appenders are all in which CBOR and MessagePack differ, when they are made from JSON.
type Appenders struct {
	// Float is the byte before 64 bits. Every float gets so many, since small decoders may know no shorter one.
	Null, False, True, Float byte
	Int                      func(out []byte, digits string) ([]byte, error)
	// These append what comes before so many bytes, elements or members.
	String, Array, Map func(out []byte, size int) []byte
}

// Encode converts one JSON value, and keeps the order of its members.
func Encode(text []byte, format Appenders) ([]byte, error) {
	value, err := jsonvalue.Parse(text)
	if err != nil {
		return nil, err
	}
	return format.value(nil, value)
}

func (a *Appenders) value(out []byte, value any) (_ []byte, err error) {
	switch value := value.(type) {
	case nil:
		return append(out, a.Null), nil
	case bool:
		if value {
			return append(out, a.True), nil
		}
		return append(out, a.False), nil
	case json.Number:
		return a.number(out, value)
	case string:
		return a.text(out, value), nil
	case []any:
		out = a.Array(out, len(value))
		for _, element := range value {
			out, err = a.value(out, element)
			if err != nil {
				return nil, err
			}
		}
	case jsonvalue.Object:
		out = a.Map(out, len(value))
		for _, member := range value {
			out, err = a.value(a.text(out, member.Name), member.Value)
			if err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}

func (a *Appenders) text(out []byte, text string) []byte {
	return append(a.String(out, len(text)), text...)
}

func (a *Appenders) number(out []byte, number json.Number) ([]byte, error) {
	if IsInteger(number) {
		return a.Int(out, string(number))
	}
	f, err := Float(number, 64)
	return binary.BigEndian.AppendUint64(append(out, a.Float), math.Float64bits(f)), err
}
