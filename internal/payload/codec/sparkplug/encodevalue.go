package sparkplug

import (
	"fmt"
	"slices"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

// valueIn writes a value of type t to a member of a message's oneof.
func (e *encoder) valueIn(l *layout, f valueField, t typeInfo, value any) error {
	at := slices.Index(l.values, f)
	if at < 0 {
		return fmt.Errorf("%s cannot hold the type %s", l.name, t.name)
	}
	if f == intValue && t.bits == 64 {
		t = f.plainType()
	}
	t.field = f
	return e.value(int32(len(l.fields)+at+1), t, value)
}

func (e *encoder) value(number int32, t typeInfo, value any) error {
	switch t.field {
	case stringValue, bytesValue, extensionValue:
		text, err := parseBytes(value, t)
		e.Text(number, text)
		return err
	case datasetValue:
		return e.Nested(number, wire.Bytes, func() error { return e.dataset(value) })
	case templateValue:
		return e.nested(number, &templateLayout, value)
	case propertySetValue:
		return e.propertySet(number, value)
	case propertySetsValue:
		return e.items(number, value, func(set any) error { return e.propertySet(listItems, set) })
	}
	n, err := parseNumber(value, t)
	e.Number(number, t.field.wireType(), n)
	return err
}

func parseBytes(value any, t typeInfo) (string, error) {
	switch {
	case t.field == stringValue:
		return jsonfield.String(value)
	case t.element != 0:
		return packArray(value, t.element.info())
	}
	return jsonfield.Bytes(value)
}

// parseNumber returns the bits of a number or a boolean. It extends a sign to the width of the field, as Tahu for Java does.
func parseNumber(value any, t typeInfo) (uint64, error) {
	switch {
	case t.field == booleanValue:
		return jsonfield.Bool(value)
	case !t.field.isInteger():
		return jsonfield.Float(value, t.bits)
	case !t.signed:
		return jsonfield.Uint(value, t.bits)
	}
	n, err := jsonfield.Int(value, t.bits)
	if t.field == intValue {
		return uint64(uint32(n)), err
	}
	return uint64(n), err
}

// items writes a message that is only a list.
func (e *encoder) items(number int32, value any, write func(item any) error) error {
	return e.Nested(number, wire.Bytes, func() error { return jsonfield.Each(value, write) })
}

func (e *encoder) propertySet(number int32, value any) error {
	properties, err := jsonfield.Object(value)
	if err != nil {
		return err
	}
	return e.Nested(number, wire.Bytes, func() error {
		for _, property := range properties {
			e.Text(setKeys, property.Name)
		}
		for _, property := range properties {
			err := e.nested(setValues, &propertyLayout, property.Value)
			if err != nil {
				return jsonfield.In(property.Name, err)
			}
		}
		return nil
	})
}

func (e *encoder) dataset(value any) error {
	object, err := datasetLayout.object(value)
	if err != nil {
		return err
	}
	types, err := e.columns(object)
	rows, _ := object.Get("rows")
	if err != nil || rows == nil {
		return err
	}
	return jsonfield.In("rows", jsonfield.Each(rows, func(row any) error { return e.row(row, types) }))
}

// columns writes all of a data set but its rows.
func (e *encoder) columns(dataset jsonvalue.Object) (types []datatype, err error) {
	typeNames, _ := dataset.Get("types")
	err = jsonfield.Each(typeNames, func(name any) error {
		t, err := parseDatatype(name)
		types = append(types, t)
		return err
	})
	if err != nil {
		return nil, jsonfield.In("types", err)
	}
	if stated, _ := dataset.Get("num_of_columns"); stated != nil {
		width, err := jsonfield.Uint(stated, 64)
		if err != nil || width != uint64(len(types)) {
			return nil, jsonfield.In("num_of_columns", jsonfield.Wrong(stated, "the number of types"))
		}
	}
	e.Number(datasetWidth, wire.Varint, uint64(len(types)))

	columns, _ := dataset.Get("columns")
	err = checkWidth(columns, types)
	if err == nil {
		err = jsonfield.Each(columns, func(name any) error { return e.value(datasetColumns, stringValue.plainType(), name) })
	}
	for _, t := range types {
		e.Number(datasetTypes, wire.Varint, uint64(t))
	}
	return types, jsonfield.In("columns", err)
}

func checkWidth(value any, types []datatype) error {
	elements, err := jsonfield.Array(value)
	if err == nil && len(elements) != len(types) {
		return fmt.Errorf("its length is %d, and that of types is %d", len(elements), len(types))
	}
	return err
}

func (e *encoder) row(value any, types []datatype) error {
	err := checkWidth(value, types)
	if err != nil {
		return err
	}
	return e.items(datasetRows, value, func(cell any) error {
		t := types[0]
		types = types[1:]
		return e.Nested(listItems, wire.Bytes, func() error { return e.cell(cell, t) })
	})
}

func (e *encoder) cell(value any, t datatype) error {
	info := t.info()
	switch {
	case value == nil:
		return nil
	case info.field == noValue:
		return fmt.Errorf("its column has type %d, which Sparkplug does not define", t)
	}
	return e.valueIn(&cellLayout, info.field, info, value)
}
