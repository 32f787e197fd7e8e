package sparkplug

import (
	"fmt"
	"iter"

	"example.com/mq/internal/payload/codec/protobuf/wire"
)

// A valueField is one of the fields that can hold a value. Its number depends on the message.
type valueField uint8

const (
	noValue valueField = iota
	intValue
	longValue
	floatValue
	doubleValue
	booleanValue
	stringValue
	bytesValue
	datasetValue
	templateValue
	propertySetValue
	propertySetsValue
	extensionValue
)

func (f valueField) String() string {
	return [...]string{
		"", "int_value", "long_value", "float_value", "double_value", "boolean_value", "string_value",
		"bytes_value", "dataset_value", "template_value", "propertyset_value", "propertysets_value", "extension_value",
	}[f]
}

func (f valueField) isInteger() bool { return f == intValue || f == longValue }

func (f valueField) wireType() wire.Type {
	switch f {
	case intValue, longValue, booleanValue:
		return wire.Varint
	case floatValue:
		return wire.Fixed32
	case doubleValue:
		return wire.Fixed64
	}
	return wire.Bytes
}

// plainType is how to read and write a field when no datatype says more.
func (f valueField) plainType() typeInfo {
	if f == intValue || f == floatValue {
		return typeInfo{field: f, bits: 32}
	}
	return typeInfo{field: f, bits: 64}
}

// A layout is one message of sparkplug_b.proto. Its fields are numbered from 1 with no gap.
type layout struct {
	name   string
	fields []field
	// values is the oneof that follows the other fields.
	values []valueField
}

type field struct {
	name string
	kind fieldKind
}

type fieldKind uint8

const (
	numberKind fieldKind = iota
	flagKind
	textKind
	bytesKind
	messageKind
	// numbersKind is repeated, and so may be packed.
	numbersKind
)

func (k fieldKind) takes(t wire.Type) bool {
	switch k {
	case numberKind, flagKind:
		return t == wire.Varint
	case numbersKind:
		return t == wire.Varint || t == wire.Bytes
	}
	return t == wire.Bytes
}

// The numbers of the fields.
const (
	payloadTimestamp, payloadMetrics, payloadSeq, payloadUUID, payloadBody = 1, 2, 3, 4, 5

	metricName, metricAlias, metricTimestamp, metricDatatype = 1, 2, 3, 4
	metricIsHistorical, metricIsTransient, metricIsNull      = 5, 6, 7
	metricMetadata, metricProperties                         = 8, 9

	templateVersion, templateMetrics, templateParameters, templateRef, templateIsDefinition = 1, 2, 3, 4, 5

	datasetWidth, datasetColumns, datasetTypes, datasetRows = 1, 2, 3, 4

	parameterName, parameterType = 1, 2
	propertyType, propertyIsNull = 1, 2
	setKeys, setValues           = 1, 2
	// listItems is the one field of a row, and of a list of property sets.
	listItems = 1
)

var (
	payloadLayout = layout{name: "a payload", fields: []field{
		{"timestamp", numberKind}, {"metrics", messageKind}, {"seq", numberKind}, {"uuid", textKind}, {"body", bytesKind},
	}}
	metricLayout = layout{name: "a metric", fields: []field{
		{"name", textKind}, {"alias", numberKind}, {"timestamp", numberKind}, {"datatype", numberKind},
		{"is_historical", flagKind}, {"is_transient", flagKind}, {"is_null", flagKind},
		{"metadata", messageKind}, {"properties", messageKind},
	}, values: []valueField{
		intValue, longValue, floatValue, doubleValue, booleanValue, stringValue, bytesValue, datasetValue, templateValue, extensionValue,
	}}
	metadataLayout = layout{name: "metadata", fields: []field{
		{"is_multi_part", flagKind}, {"content_type", textKind}, {"size", numberKind}, {"seq", numberKind},
		{"file_name", textKind}, {"file_type", textKind}, {"md5", textKind}, {"description", textKind},
	}}
	templateLayout = layout{name: "a template", fields: []field{
		{"version", textKind}, {"metrics", messageKind}, {"parameters", messageKind}, {"template_ref", textKind}, {"is_definition", flagKind},
	}}
	parameterLayout = layout{name: "a parameter", fields: []field{{"name", textKind}, {"type", numberKind}}, values: basicValues}
	datasetLayout   = layout{name: "a data set", fields: []field{
		{"num_of_columns", numberKind}, {"columns", textKind}, {"types", numbersKind}, {"rows", messageKind},
	}}
	cellLayout     = layout{name: "a data set's cell", values: basicValues}
	listLayout     = layout{name: "a list", fields: []field{{"items", messageKind}}}
	setLayout      = layout{name: "a property set", fields: []field{{"keys", textKind}, {"values", messageKind}}}
	propertyLayout = layout{name: "a property", fields: []field{{"type", numberKind}, {"is_null", flagKind}}, values: []valueField{
		intValue, longValue, floatValue, doubleValue, booleanValue, stringValue, propertySetValue, propertySetsValue, extensionValue,
	}}

	basicValues = []valueField{intValue, longValue, floatValue, doubleValue, booleanValue, stringValue, extensionValue}
)

// A record is one message that has been read, but not the messages in it.
type record struct {
	layout *layout
	span   wire.Span
	// fields has the last of each number. A metric has the most.
	fields [metricProperties + 1]wire.Field
	// value is the member of the oneof, and held says which.
	value wire.Field
	held  valueField
}

// read passes over higher numbers, which Sparkplug leaves to other people's extensions.
func (l *layout) read(span wire.Span) (record, error) {
	r := record{layout: l, span: span}
	for f := range span.Fields() {
		index, fits := int(f.Number)-1, true
		switch {
		case index < len(l.fields):
			r.fields[f.Number] = f
			fits = l.fields[index].kind.takes(f.Type)
		case index < len(l.fields)+len(l.values):
			r.value, r.held = f, l.values[index-len(l.fields)]
			fits = f.Type == r.held.wireType()
		}
		if !fits {
			return r, fmt.Errorf("it is not Sparkplug B: field %d of %s cannot be %v", f.Number, l.name, f.Type)
		}
	}
	return r, span.Err()
}

func (r *record) has(number int32) bool { return r.fields[number].Number != 0 }

func (r *record) number(number int32) uint64 { return r.fields[number].Value }

func (r *record) text(number int32) string { return r.fields[number].Body.Text() }

// each yields the members of a repeated field, with their indexes.
func (r *record) each(number int32) iter.Seq2[int, wire.Field] {
	return func(yield func(int, wire.Field) bool) {
		index := 0
		for f := range r.span.Fields() {
			if f.Number != number {
				continue
			}
			if !yield(index, f) {
				return
			}
			index++
		}
	}
}
