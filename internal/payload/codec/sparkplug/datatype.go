package sparkplug

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
)

// A datatype is the number of a type in Sparkplug 3.0. Zero is none.
type datatype uint32

type typeInfo struct {
	name string
	// field is where the specification puts a value of this type.
	field valueField
	// bits is the width of a number.
	bits   int
	signed bool
	// element is set for an array.
	element datatype
}

var datatypes = [...]typeInfo{
	1:  {name: "Int8", field: intValue, bits: 8, signed: true},
	2:  {name: "Int16", field: intValue, bits: 16, signed: true},
	3:  {name: "Int32", field: intValue, bits: 32, signed: true},
	4:  {name: "Int64", field: longValue, bits: 64, signed: true},
	5:  {name: "UInt8", field: intValue, bits: 8},
	6:  {name: "UInt16", field: intValue, bits: 16},
	7:  {name: "UInt32", field: intValue, bits: 32},
	8:  {name: "UInt64", field: longValue, bits: 64},
	9:  {name: "Float", field: floatValue, bits: 32},
	10: {name: "Double", field: doubleValue, bits: 64},
	11: {name: "Boolean", field: booleanValue},
	12: {name: "String", field: stringValue},
	13: {name: "DateTime", field: longValue, bits: 64, signed: true}, // Tahu writes a date before 1970 so
	14: {name: "Text", field: stringValue},
	15: {name: "UUID", field: stringValue},
	16: {name: "DataSet", field: datasetValue},
	17: {name: "Bytes", field: bytesValue},
	18: {name: "File", field: bytesValue},
	19: {name: "Template", field: templateValue},
	20: {name: "PropertySet", field: propertySetValue},
	21: {name: "PropertySetList", field: propertySetsValue},
	22: {name: "Int8Array", field: bytesValue, element: 1},
	23: {name: "Int16Array", field: bytesValue, element: 2},
	24: {name: "Int32Array", field: bytesValue, element: 3},
	25: {name: "Int64Array", field: bytesValue, element: 4},
	26: {name: "UInt8Array", field: bytesValue, element: 5},
	27: {name: "UInt16Array", field: bytesValue, element: 6},
	28: {name: "UInt32Array", field: bytesValue, element: 7},
	29: {name: "UInt64Array", field: bytesValue, element: 8},
	30: {name: "FloatArray", field: bytesValue, element: 9},
	31: {name: "DoubleArray", field: bytesValue, element: 10},
	32: {name: "BooleanArray", field: bytesValue, element: 11},
	33: {name: "StringArray", field: bytesValue, element: 12},
	34: {name: "DateTimeArray", field: bytesValue, element: 13},
}

// info is empty for a number that the specification does not have.
func (t datatype) info() typeInfo {
	if t >= datatype(len(datatypes)) {
		return typeInfo{}
	}
	return datatypes[t]
}

// takes reports whether a value in this field can be read as the type. Publishers
// differ in which of the two fields they use for an integer, above all for UInt32.
func (t typeInfo) takes(field valueField) bool {
	return t.field == field || t.field.isInteger() && field.isInteger()
}

// parseDatatype reads a type's name in any case, or a number.
func parseDatatype(value any) (datatype, error) {
	name, isName := value.(string)
	if !isName {
		number, err := jsonfield.Uint(value, 32)
		return datatype(number), err
	}
	at := slices.IndexFunc(datatypes[:], func(t typeInfo) bool { return strings.EqualFold(t.name, name) })
	if at > 0 {
		return datatype(at), nil
	}
	var names []string
	for _, t := range datatypes[1:] {
		names = append(names, t.name)
	}
	return 0, fmt.Errorf("no Sparkplug type is called %.60q; %s", name, jsonfield.Choices(name, names))
}

// withSign reads an integer of so many bits. Some publishers extend its sign to 32 or 64 bits,
// and others do not. A number too large for its type stays as it is, so that no digit is lost.
func withSign(n uint64, bits int) int64 {
	if n>>bits != 0 {
		bits = 32
	}
	if n>>bits != 0 {
		bits = 64
	}
	return int64(n) << (64 - bits) >> (64 - bits)
}
