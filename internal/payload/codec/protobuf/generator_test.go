package protobuf_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// A generator fills messages with random values, many of them at the edges of their types.
type generator struct {
	*rand.Rand
	*oracle
	t testing.TB
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) fill(m protoreflect.Message, depth int) {
	if g.fillWellKnown(m, depth) {
		return
	}
	var fields []protoreflect.FieldDescriptor
	for i := range m.Descriptor().Fields().Len() {
		fields = append(fields, m.Descriptor().Fields().Get(i))
	}
	if m.Descriptor() == g.message {
		fields = append(fields, g.extensions...)
	}
	for _, f := range fields {
		if f.Cardinality() == protoreflect.Required || depth > 0 && g.IntN(3) == 0 {
			g.set(m, f, depth-1)
		}
	}
}

func (g generator) set(m protoreflect.Message, f protoreflect.FieldDescriptor, depth int) {
	switch {
	case f.IsMap():
		entries := m.Mutable(f).Map()
		for range g.IntN(3) {
			entries.Set(g.value(f.MapKey(), 0).MapKey(), g.value(f.MapValue(), depth))
		}
	case f.IsList():
		for range g.IntN(3) {
			m.Mutable(f).List().Append(g.value(f, depth))
		}
	default:
		m.Set(f, g.value(f, depth))
	}
}

// fillWellKnown is for the types in which not every value is valid.
func (g generator) fillWellKnown(m protoreflect.Message, depth int) bool {
	field := m.Descriptor().Fields().Get
	nanos := pick(g, 0, 5e8, 1000, g.Int32N(1e9))
	switch m.Descriptor().FullName() {
	case "google.protobuf.Timestamp":
		m.Set(field(0), protoreflect.ValueOf(pick(g, 0, -62135596800, 253402300799, g.Int64N(1<<32))))
		m.Set(field(1), protoreflect.ValueOf(nanos))
	case "google.protobuf.Duration":
		sign := pick(g, int32(1), -1)
		m.Set(field(0), protoreflect.ValueOf(int64(sign)*pick(g, 0, 315576000000, g.Int64N(1000))))
		m.Set(field(1), protoreflect.ValueOf(sign*nanos))
	case "google.protobuf.FieldMask":
		for range g.IntN(3) {
			m.Mutable(field(0)).List().Append(protoreflect.ValueOf(pick(g, "a", "last_seen.at")))
		}
	case "google.protobuf.Value":
		if f := field(g.IntN(6)); f.Kind() == protoreflect.DoubleKind {
			m.Set(f, protoreflect.ValueOf(g.NormFloat64()))
		} else {
			g.set(m, f, depth-1)
		}
	case "google.protobuf.Any":
		inside := g.message
		if own := g.message.Fields(); own.Len() > 0 && depth > 0 {
			if other := own.Get(g.IntN(own.Len())).Message(); other != nil && !other.IsMapEntry() {
				inside = other
			}
		}
		content := dynamicpb.NewMessage(inside)
		g.fill(content, depth-1)
		data, err := proto.MarshalOptions{Deterministic: true}.Marshal(content)
		check(g.t, err)
		m.Set(field(0), protoreflect.ValueOf("type.googleapis.com/"+string(inside.FullName())))
		m.Set(field(1), protoreflect.ValueOf(data))
	default:
		return false
	}
	return true
}

func (g generator) value(f protoreflect.FieldDescriptor, depth int) protoreflect.Value {
	if f.Message() != nil {
		m := dynamicpb.NewMessage(f.Message())
		g.fill(m, depth)
		return protoreflect.ValueOf(m)
	}
	if e := f.Enum(); e != nil {
		if !e.IsClosed() && e.Name() != "NullValue" && g.IntN(4) == 0 {
			return protoreflect.ValueOfEnum(77)
		}
		return protoreflect.ValueOfEnum(e.Values().Get(g.IntN(e.Values().Len())).Number())
	}
	bits := pick(g, 0, 1, math.MaxUint64, 1<<63, 1<<31, g.Uint64(), g.Uint64()>>g.IntN(64))
	text := pick(g, "", "a", "é \"<\n\x00", "温度")
	var value any
	switch f.Kind() {
	case protoreflect.BoolKind:
		value = bits != 0
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		value = int32(bits)
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		value = int64(bits)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		value = uint32(bits)
	case protoreflect.FloatKind:
		value = math.Float32frombits(uint32(bits))
	case protoreflect.DoubleKind:
		value = pick(g, math.Float64frombits(bits), math.Inf(-1), 21.5)
	case protoreflect.StringKind:
		value = text
	case protoreflect.BytesKind:
		value = []byte(pick(g, text, "\xff\xfe\xfd\xfb"))
	default:
		value = bits
	}
	return protoreflect.ValueOf(value)
}
