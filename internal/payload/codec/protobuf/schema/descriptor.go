package schema

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"example.com/mq/internal/payload/codec/protobuf/wire"
)

// isDescriptorSet goes by the content, since a set has no usual name. A set starts with the tag
// of a file, which is also a line feed. It has a field 2 somewhere too, whose tag is in no text.
func isDescriptorSet(data []byte) bool {
	const tagOfField1, tagOfField2 = 0x0a, 0x12
	return len(data) > 0 && data[0] == tagOfField1 && bytes.IndexByte(data, tagOfField2) >= 0
}

// A setReader reads a FileDescriptorSet. The numbers in it are those of descriptor.proto.
type setReader struct {
	budget *budget
	err    error
}

func (r *setReader) fail(err error) { r.err = cmp.Or(r.err, err) }

// spend reports whether to go on to one more definition.
func (r *setReader) spend() bool {
	r.fail(r.budget.spend())
	return r.err == nil
}

func readDescriptorSet(data []byte, b *budget) ([]*file, error) {
	r := setReader{budget: b}
	var files []*file
	set := wire.Open(data)
	for f := range set.Fields() {
		if f.Number == 1 && r.spend() {
			files = append(files, r.file(f.Body))
		}
	}
	return files, cmp.Or(set.Err(), r.err)
}

func (r *setReader) file(span wire.Span) *file {
	result := new(file)
	syntax := "proto2"
	var edition uint64
	isPublic := map[uint64]bool{}
	for f := range span.Fields() {
		switch f.Number {
		case 1:
			result.path = f.Body.Text()
		case 2:
			result.packageName = f.Body.Text()
		case 3:
			if r.spend() {
				result.imports = append(result.imports, &dependency{name: f.Body.Text()})
			}
		case 4:
			r.message(&result.body, f.Body, 1)
		case 5:
			r.enum(&result.body, f.Body)
		case 7:
			result.extensions = r.field(result.extensions, f.Body, nil)
		case 8:
			result.features = readFeatures(f.Body, 50)
		case 10:
			for index := range f.Numbers(wire.Varint) {
				isPublic[index] = true
			}
		case 12:
			syntax = cmp.Or(f.Body.Text(), syntax)
		case 14:
			edition = f.Value
		}
	}
	for i, d := range result.imports {
		d.isPublic = isPublic[uint64(i)]
	}
	if syntax == "editions" {
		syntax = strconv.FormatUint(edition-1000+2023, 10) // EDITION_2023 is 1000
	}
	defaults, err := defaultFeatures(syntax)
	r.fail(err)
	result.features = result.features.or(defaults)
	if result.path == "" {
		r.fail(errors.New("it has a file with no name"))
	}
	return result
}

// last returns the last field that has a number, or the zero value.
func last(span wire.Span, number int32) (found wire.Field) {
	for f := range span.Fields() {
		if f.Number == number {
			found = f
		}
	}
	return found
}

// readFeatures reads the FeatureSet that has this number among some options.
func readFeatures(options wire.Span, number int32) (own features) {
	for f := range last(options, number).Body.Fields() {
		if int(f.Number) < len(own) {
			own[f.Number] = uint8(f.Value)
		}
	}
	return own
}

// name reads field 1. Errors show names as they are, so it must be one that a .proto can have.
func (r *setReader) name(span wire.Span) string {
	name := last(span, 1).Body.Text()
	if !IsWord(name) {
		r.fail(fmt.Errorf("it has the name %.60q, which a .proto cannot have", name))
	}
	return name
}

func (r *setReader) message(in *body, span wire.Span, depth int) {
	if depth > maxNesting {
		r.fail(overLimit(maxNesting, "levels of nested messages"))
	}
	if !r.spend() {
		return
	}
	m := &Message{declaration: declaration{name: r.name(span)}}
	in.messages = append(in.messages, m)
	var oneofs []string
	for f := range span.Fields() {
		if f.Number == 8 && r.spend() {
			oneofs = append(oneofs, r.name(f.Body))
		}
	}
	for f := range span.Fields() {
		switch f.Number {
		case 2:
			m.Fields = r.field(m.Fields, f.Body, oneofs)
		case 3:
			r.message(&m.body, f.Body, depth+1)
		case 4:
			r.enum(&m.body, f.Body)
		case 6:
			m.extensions = r.field(m.extensions, f.Body, nil)
		case 7:
			m.isMapEntry = last(f.Body, 7).Value != 0
		}
	}
}

// field appends one to fields. An optional field of proto3 comes with a oneof of its own, which gives it presence.
func (r *setReader) field(fields []*Field, span wire.Span, oneofs []string) []*Field {
	if !r.spend() {
		return fields
	}
	options := last(span, 8).Body
	result := &Field{
		declaration: declaration{name: r.name(span), features: readFeatures(options, 21)},
		extendee:    last(span, 2).Body.Text(),
		Number:      int32(last(span, 3).Value),
		typeName:    last(span, 6).Body.Text(),
		JSONName:    last(span, 10).Body.Text(),
	}
	switch last(span, 4).Value {
	case 2:
		result.features[fieldPresence] = legacyRequired
	case 3:
		result.Repeated = true
	}
	if kind := last(span, 5).Value; kind < uint64(len(kindNames)) {
		result.Kind = Kind(kind)
	}
	if index := last(span, 9); index.Number != 0 && index.Value < uint64(len(oneofs)) {
		result.Oneof = oneofs[index.Value]
	}
	switch option := last(options, 2); {
	case option.Value != 0:
		result.features[repeatedEncoding] = packed
	case option.Number != 0:
		result.features[repeatedEncoding] = expanded
	}
	return append(fields, result)
}

func (r *setReader) enum(in *body, span wire.Span) {
	if !r.spend() {
		return
	}
	e := &Enum{declaration: declaration{name: r.name(span), features: readFeatures(last(span, 3).Body, 7)}}
	in.enums = append(in.enums, e)
	for f := range span.Fields() {
		if f.Number == 2 && r.spend() {
			e.add(r.name(f.Body), int32(last(f.Body, 2).Value))
		}
	}
}
