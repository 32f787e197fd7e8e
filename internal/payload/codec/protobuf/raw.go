package protobuf

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

// rawLevels is how many levels deep protoc --decode_raw tries bytes as a message.
const rawLevels = 10

// DecodeRaw returns a message of an unknown type as JSON, with the numbers of its fields as
// keys. A number that comes more than once has an array.
func DecodeRaw(payload []byte) ([]byte, error) {
	var d rawDecoder
	whole := wire.OpenLikeProtoc(payload)
	d.message(whole, rawLevels)
	text, err := d.Result()
	err = cmp.Or(whole.Err(), err)
	if err != nil {
		return nil, err
	}
	return text, nil
}

type rawDecoder struct{ jsonvalue.Writer }

func (d *rawDecoder) message(span wire.Span, levels int) {
	d.BeginObject()
	if d.Err() != nil {
		return
	}
	var found []occurrence
	for f := range span.Fields() {
		found = append(found, occurrenceOf(int(f.Number), f.Offset))
	}
	slices.Sort(found)
	for number, values := range byKey(found) {
		d.Key(strconv.Itoa(number))
		if len(values) == 1 {
			d.value(span.FieldAt(values[0].offset()), levels)
			continue
		}
		d.BeginArray()
		for i := 0; i < len(values) && d.Err() == nil; i++ {
			d.value(span.FieldAt(values[i].offset()), levels)
		}
		d.EndArray()
	}
	d.EndObject()
}

func (d *rawDecoder) value(f wire.Field, levels int) {
	switch {
	case f.Type == wire.Varint:
		d.Uint(f.Value)
	case f.Type == wire.Fixed32:
		d.String(fmt.Sprintf("0x%08x", f.Value))
	case f.Type == wire.Fixed64:
		d.String(fmt.Sprintf("0x%016x", f.Value))
	case f.Type == wire.Group, f.Body.Len() > 0 && levels > 0 && f.Body.IsMessage(levels):
		d.message(f.Body, levels-1)
	case utf8.Valid(f.Body.Bytes()):
		d.String(f.Body.Text())
	default:
		d.Bytes(f.Body.Bytes())
	}
}
