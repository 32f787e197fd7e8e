// Package schema reads the message types of Protobuf from .proto files and descriptor sets.
//
// It keeps only what the binary encoding and the JSON mapping depend on. It is not a checker:
// it takes some files that protoc refuses, where their meaning is clear.
package schema

import (
	"cmp"
	"slices"

	"example.com/mq/internal/payload/codec/protobuf/wire"
)

// A Kind is the type of a field, numbered as in descriptor.proto.
type Kind uint8

// The kinds.
const (
	Double Kind = iota + 1
	Float
	Int64
	Uint64
	Int32
	Fixed64
	Fixed32
	Bool
	String
	Group
	Nested
	Bytes
	Uint32
	Enumerated
	Sfixed32
	Sfixed64
	Sint32
	Sint64
)

var kindNames = [...]string{
	"", "double", "float", "int64", "uint64", "int32", "fixed64", "fixed32", "bool", "string",
	"group", "message", "bytes", "uint32", "enum", "sfixed32", "sfixed64", "sint32", "sint64",
}

func (k Kind) String() string { return kindNames[k] }

func (k Kind) isScalar() bool { return k != 0 && k != Group && k != Nested && k != Enumerated }

// WireType returns how one value is laid out.
func (k Kind) WireType() wire.Type {
	switch k {
	case Double, Fixed64, Sfixed64:
		return wire.Fixed64
	case Float, Fixed32, Sfixed32:
		return wire.Fixed32
	case String, Bytes, Nested:
		return wire.Bytes
	case Group:
		return wire.Group
	}
	return wire.Varint
}

// CanPack reports whether a repeated field's values can share one tag.
func (k Kind) CanPack() bool { return k.WireType() != wire.Bytes && k != Group }

// Bits returns the width of a number.
func (k Kind) Bits() int {
	switch k {
	case Double, Int64, Uint64, Fixed64, Sfixed64, Sint64, Bool:
		return 64
	}
	return 32
}

// IsUnsigned reports whether it is an integer with no sign.
func (k Kind) IsUnsigned() bool { return k == Uint32 || k == Uint64 || k == Fixed32 || k == Fixed64 }

// A Message is a message type.
type Message struct {
	FullName string
	// Fields has the known extensions too, and is in the order of the numbers.
	Fields   []*Field
	Required []*Field
	// Err is set if a field cannot be used, as when its type is in an import that is missing.
	Err error

	declaration
	body
	isMapEntry bool
	byName     map[string]*Field
}

// Numbered returns the index in Fields of the field with this number.
func (m *Message) Numbered(number int32) (index int, found bool) {
	if at := int(number) - 1; at < len(m.Fields) && m.Fields[at].Number == number {
		return at, true
	}
	return slices.BinarySearchFunc(m.Fields, number, func(f *Field, number int32) int { return cmp.Compare(f.Number, number) })
}

// Named returns the field that a member of a JSON object stands for, or nil.
func (m *Message) Named(name string) *Field { return m.byName[name] }

// A Field is a field of a message, or an extension of one.
type Field struct {
	// JSONName is an extension's full name in brackets.
	JSONName string
	Number   int32
	Kind     Kind
	// Message or Enum is set for a field that is no scalar. A map's Message has the key and the value.
	Message *Message
	Enum    *Enum
	// Oneof is the name of the oneof that it is in, if any.
	Oneof            string
	Repeated, Packed bool
	// HasPresence is set if a zero value differs from none.
	HasPresence bool

	declaration
	typeName, extendee string
}

// IsMap reports whether it is a map.
func (f *Field) IsMap() bool { return f.Repeated && f.Message != nil && f.Message.isMapEntry }

// An Enum is an enum type.
type Enum struct {
	FullName string
	// Closed is set if a number must be one of the values.
	Closed bool
	// Names is in the order of the schema.
	Names   []string
	Numbers map[string]int32
	// NameOf has the first name of each number.
	NameOf map[int32]string

	declaration
}

func (e *Enum) add(name string, number int32) {
	if e.Numbers == nil {
		e.Numbers, e.NameOf = map[string]int32{}, map[int32]string{}
	}
	e.Names = append(e.Names, name)
	e.Numbers[name] = number
	if e.NameOf[number] == "" {
		e.NameOf[number] = name
	}
}
