package protobuf

import (
	"fmt"
	"math"
	"strconv"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
	"example.com/mq/internal/payload/codec/protobuf/schema"
	"example.com/mq/internal/payload/codec/protobuf/wire"
)

// scalar writes a value that is not a message.
func (d *decoder) scalar(f *schema.Field, sent wire.Field) {
	switch kind := f.Kind; {
	case kind == schema.Bytes:
		d.Bytes(sent.Body.Bytes())
	case kind == schema.Bool:
		d.Bool(sent.Value != 0)
	case kind == schema.Float:
		d.Float(float64(math.Float32frombits(uint32(sent.Value))), 32)
	case kind == schema.Double:
		d.Float(math.Float64frombits(sent.Value), 64)
	case kind == schema.Enumerated:
		d.enum(f.Enum, int32(sent.Value))
	case kind == schema.String || kind.Bits() == 64:
		d.String(keyText(kind, sent))
	case kind.IsUnsigned():
		d.Uint(uint64(uint32(sent.Value)))
	default:
		d.Int(signed(kind, sent.Value))
	}
}

// enum writes a number that has no name as it is. For a closed enum some decoders drop it, which would lose it in silence.
func (d *decoder) enum(e *schema.Enum, number int32) {
	switch name := e.NameOf[number]; {
	case e.FullName == nullValue:
		d.Null()
	case name != "":
		d.String(name)
	default:
		d.Int(int64(number))
	}
}

func isZigzag(kind schema.Kind) bool { return kind == schema.Sint32 || kind == schema.Sint64 }

func signed(kind schema.Kind, n uint64) int64 {
	unused := 64 - kind.Bits()
	if isZigzag(kind) {
		return int64(n<<unused>>unused>>1) ^ -int64(n&1)
	}
	return int64(n) << unused >> unused
}

// keyText returns a string, a bool or an integer as text, as the key of a map is.
func keyText(kind schema.Kind, sent wire.Field) string {
	switch unused := 64 - kind.Bits(); {
	case kind == schema.String:
		return sent.Body.Text()
	case kind == schema.Bool:
		return strconv.FormatBool(sent.Value != 0)
	case kind.IsUnsigned():
		return strconv.FormatUint(sent.Value<<unused>>unused, 10)
	}
	return strconv.FormatInt(signed(kind, sent.Value), 10)
}

// parseNumber returns the varint or the fixed bits for a field that can be packed.
func parseNumber(f *schema.Field, value any) (uint64, error) {
	switch kind := f.Kind; {
	case kind == schema.Bool:
		return jsonfield.Bool(value)
	case kind == schema.Float || kind == schema.Double:
		return jsonfield.Float(value, kind.Bits())
	case kind == schema.Enumerated:
		n, err := parseEnum(f.Enum, value)
		return uint64(n), err
	case kind.IsUnsigned():
		return jsonfield.Uint(value, kind.Bits())
	}
	n, err := jsonfield.Int(value, f.Kind.Bits())
	if isZigzag(f.Kind) {
		return uint64(n<<1 ^ n>>63), err
	}
	return uint64(n), err
}

func parseEnum(e *schema.Enum, value any) (int64, error) {
	if value == nil && e.FullName == nullValue {
		return 0, nil
	}
	name, _ := value.(string)
	if number, isName := e.Numbers[name]; isName {
		return int64(number), nil
	}
	number, err := jsonfield.Int(value, 32)
	if err != nil || e.Closed && e.NameOf[int32(number)] == "" {
		return 0, fmt.Errorf("%w; %s", jsonfield.Wrong(value, "a value of "+e.FullName), jsonfield.Choices(name, e.Names))
	}
	return number, nil
}
