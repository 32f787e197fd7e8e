// Package wire reads and writes Protobuf's binary encoding, with no knowledge of a schema.
// It stands in for Google's protowire, whose imports would slow down every start of mq.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"example.com/mq/internal/payload/jsonvalue"
)

// A Type is a wire type: how the value after a tag is laid out.
type Type uint8

// The wire types, with their numbers in a tag.
const (
	Varint Type = iota
	Fixed64
	Bytes
	Group
	groupEnd
	Fixed32
)

func (t Type) String() string {
	return [...]string{"a varint", "64 fixed bits", "bytes with a length", "a group", "the end of a group", "32 fixed bits"}[t]
}

// MaxNumber is the highest number that a field can have.
const MaxNumber = 1<<29 - 1

// A Field is one tag with its value. The zero value stands for a field that is absent.
type Field struct {
	Number int32
	Type   Type
	// Offset is where the tag is in the payload.
	Offset int
	// Value is that of a varint, or the fixed bits.
	Value uint64
	// Body is what bytes or a group hold.
	Body Span
}

// A Span is a part of a payload, which may hold a message. The zero value is empty.
type Span struct {
	payload    *payload
	start, end int
}

type payload struct {
	data []byte
	// cutsTo32Bits drops the high bits of tags and lengths, where others refuse them.
	cutsTo32Bits bool
	// groupEnds has the offset of a group's end tag, by the offset of its body. A group has
	// no length, so without this each level of nesting would read the inner ones again.
	groupEnds []uint32
	err       error
}

// Open returns all of a payload. The spans in it share the first failure of any of them, after
// which none yields anything more. So a caller reads on, and checks [Span.Err] at the end.
func Open(data []byte) Span {
	p := &payload{data: data}
	if len(data) > jsonvalue.MaxSize {
		p.err = jsonvalue.ErrTooLarge
	}
	return Span{p, 0, len(data)}
}

// OpenLikeProtoc is [Open] for guessing: it takes the oversized tags and lengths that protoc --decode_raw does.
func OpenLikeProtoc(data []byte) Span {
	s := Open(data)
	s.payload.cutsTo32Bits = true
	return s
}

// Err returns the first failure in the payload.
func (s Span) Err() error {
	if s.payload == nil {
		return nil
	}
	return s.payload.err
}

// Len returns the number of bytes.
func (s Span) Len() int { return s.end - s.start }

// Bytes returns the bytes, without a copy.
func (s Span) Bytes() []byte {
	if s.Len() == 0 {
		return nil
	}
	return s.payload.data[s.start:s.end]
}

// Text returns the bytes as a string, which need not be UTF-8.
func (s Span) Text() string { return string(s.Bytes()) }

// Fields yields the fields of a message, in the order of the payload.
func (s Span) Fields() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for at := s.start; at < s.end && s.payload.err == nil; {
			field, next, err := s.field(at, jsonvalue.MaxDepth)
			if err != nil {
				s.fail(at, err)
				return
			}
			if !yield(field) {
				return
			}
			at = next
		}
	}
}

// FieldAt reads again a field that any span of this payload has yielded.
func (s Span) FieldAt(offset int) Field {
	whole := Span{s.payload, 0, len(s.payload.data)}
	field, _, _ := whole.field(offset, jsonvalue.MaxDepth)
	return field
}

// IsMessage reports whether the bytes are a series of fields, with groups at most so deep.
// It does not look into the fields' bytes, and it records no failure.
func (s Span) IsMessage(groupDepth int) bool {
	for at := s.start; at < s.end; {
		_, next, err := s.field(at, groupDepth)
		if err != nil {
			return false
		}
		at = next
	}
	return true
}

// Numbers yields the value of a repeated field of this wire type, or all its values if it is packed.
func (f Field) Numbers(element Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.Type != Bytes {
			yield(f.Value)
			return
		}
		s := f.Body
		for at := s.start; at < s.end; {
			value, next, err := s.number(at, element)
			if err != nil {
				s.fail(f.Offset, err)
				return
			}
			if !yield(value) {
				return
			}
			at = next
		}
	}
}

// A flaw is a way in which bytes are not a field.
type flaw string

func (f flaw) Error() string { return string(f) }

const (
	cutShort      flaw = "is cut short"
	longVarint    flaw = "has a number of more than 10 bytes"
	badNumber     flaw = "has no valid field number"
	badType       flaw = "has no valid wire type"
	strayGroupEnd flaw = "ends a group that is not open"
)

func (s Span) fail(at int, err error) {
	if !errors.Is(err, jsonvalue.ErrTooDeep) {
		err = fmt.Errorf("it is damaged, or not Protobuf: the field at byte %d %w", at+1, err)
	}
	if s.payload.err == nil {
		s.payload.err = err
	}
}

func (s Span) field(at, groupDepth int) (field Field, next int, err error) {
	field.Offset = at
	field.Number, field.Type, next, err = s.tag(at)
	if err != nil {
		return field, 0, err
	}
	switch field.Type {
	case Varint, Fixed32, Fixed64:
		field.Value, next, err = s.number(next, field.Type)
	case Bytes:
		field.Body, err = s.withLength(next)
		next = field.Body.end
	case Group:
		field.Body, next, err = s.group(next, field.Number, groupDepth)
	case groupEnd:
		err = strayGroupEnd
	default:
		err = badType
	}
	return field, next, err
}

func (s Span) tag(at int) (number int32, t Type, next int, err error) {
	tag, next, err := s.varint32(at)
	if err == nil && (tag>>3 == 0 || tag>>3 > MaxNumber) {
		err = badNumber
	}
	return int32(tag >> 3), Type(tag & 7), next, err
}

func (s Span) withLength(at int) (Span, error) {
	length, start, err := s.varint32(at)
	if err != nil {
		return Span{}, err
	}
	if length > uint64(s.end-start) {
		return Span{}, cutShort
	}
	return Span{s.payload, start, start + int(length)}, nil
}

func (s Span) group(start int, number int32, depth int) (body Span, next int, err error) {
	if depth <= 0 {
		return Span{}, 0, jsonvalue.ErrTooDeep
	}
	p := s.payload
	if p.groupEnds == nil {
		p.groupEnds = make([]uint32, len(p.data)+1)
	}
	for at := max(start, int(p.groupEnds[start])); ; {
		closed, t, next, err := s.tag(at)
		if err == nil && t == groupEnd && closed == number {
			p.groupEnds[start] = uint32(at)
			return Span{p, start, at}, next, nil
		}
		_, at, err = s.field(at, depth-1)
		if err != nil {
			return Span{}, 0, err
		}
	}
}

func (s Span) number(at int, t Type) (value uint64, next int, err error) {
	switch {
	case t == Varint:
		return s.varint(at)
	case t == Fixed32 && s.end-at >= 4:
		return uint64(binary.LittleEndian.Uint32(s.payload.data[at:])), at + 4, nil
	case t == Fixed64 && s.end-at >= 8:
		return binary.LittleEndian.Uint64(s.payload.data[at:]), at + 8, nil
	}
	return 0, 0, cutShort
}

// varint drops what a tenth byte has past 64 bits, as Protobuf for C++ does and [binary.Uvarint] does not.
func (s Span) varint(at int) (value uint64, next int, err error) {
	for shift := 0; shift < 64; shift += 7 {
		if at >= s.end {
			return 0, 0, cutShort
		}
		b := s.payload.data[at]
		at++
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value, at, nil
		}
	}
	return 0, 0, longVarint
}

// varint32 reads a tag or a length.
func (s Span) varint32(at int) (value uint64, next int, err error) {
	value, next, err = s.varint(at)
	if s.payload.cutsTo32Bits {
		value = uint64(uint32(value))
	}
	return value, next, err
}
