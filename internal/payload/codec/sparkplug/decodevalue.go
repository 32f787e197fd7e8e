package sparkplug

import (
	"cmp"
	"errors"
	"math"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
	"example.com/mq/internal/payload/codec/protobuf/wire"
)

// typedValue writes the members for a type and a value. Where no type says how to read the
// value, it is written as it was sent, beside the name of the field that held it.
func (p *printer) typedValue(r *record, typeKey string, d definition, isNull bool, below scope) error {
	if d.datatype != 0 {
		p.Key(typeKey)
		p.datatype(d.datatype)
	}
	if isNull {
		p.Key("value")
		p.Null()
		return nil
	}
	if r.held == noValue {
		return nil
	}
	if !d.datatype.info().takes(r.held) {
		p.Key("value_field")
		p.String(r.held.String())
	}
	p.Key("value")
	return jsonfield.In("value", p.value(r, d, below))
}

func (p *printer) datatype(t datatype) {
	if name := t.info().name; name != "" {
		p.String(name)
	} else {
		p.Uint(uint64(t))
	}
}

func (p *printer) value(r *record, d definition, below scope) error {
	t, body := d.datatype.info(), r.value.Body
	if !t.takes(r.held) {
		t = r.held.plainType()
	}
	switch r.held {
	case noValue:
		p.Null()
	case intValue:
		p.number(uint64(uint32(r.value.Value)), t)
	case longValue, floatValue, doubleValue, booleanValue:
		p.number(r.value.Value, t)
	case stringValue:
		p.String(body.Text())
	case bytesValue, extensionValue:
		if t.element != 0 {
			return p.array(body.Bytes(), t)
		}
		p.Bytes(body.Bytes())
	case datasetValue:
		return p.dataset(body)
	case templateValue:
		return p.template(body, d.template, below)
	case propertySetValue:
		return p.propertySet(body, below)
	case propertySetsValue:
		return p.items(body, func(set wire.Span) error { return p.propertySet(set, below) })
	}
	return p.Err()
}

func (p *printer) number(n uint64, t typeInfo) {
	switch {
	case t.field == floatValue:
		p.Float(float64(math.Float32frombits(uint32(n))), 32)
	case t.field == doubleValue:
		p.Float(math.Float64frombits(n), 64)
	case t.field == booleanValue:
		p.Bool(n != 0)
	case t.signed:
		p.Int(withSign(n, t.bits))
	default:
		p.Uint(n)
	}
}

// items writes a message that is only a list.
func (p *printer) items(span wire.Span, write func(wire.Span) error) error {
	r, err := listLayout.read(span)
	if err != nil {
		return err
	}
	return p.list(&r, listItems, write)
}

func (p *printer) dataset(span wire.Span) error {
	r, err := datasetLayout.read(span)
	if err != nil {
		return err
	}
	p.BeginObject()
	p.Key("columns")
	p.BeginArray()
	for _, column := range r.each(datasetColumns) {
		p.String(column.Body.Text())
	}
	p.EndArray()

	var types []datatype
	p.Key("types")
	p.BeginArray()
	for _, f := range r.each(datasetTypes) {
		for number := range f.Numbers(wire.Varint) {
			p.datatype(datatype(number))
			if p.Err() != nil {
				return p.Err()
			}
			types = append(types, datatype(number))
		}
	}
	p.EndArray()

	p.Key("rows")
	err = p.list(&r, datasetRows, func(row wire.Span) error { return p.row(row, types) })
	p.EndObject()
	return cmp.Or(jsonfield.In("rows", err), span.Err())
}

func (p *printer) row(span wire.Span, types []datatype) error {
	return p.items(span, func(span wire.Span) error {
		cell, err := cellLayout.read(span)
		if err != nil {
			return err
		}
		var d definition
		if len(types) > 0 {
			d.datatype, types = types[0], types[1:]
		}
		return p.value(&cell, d, scope{})
	})
}

var errUnevenSet = errors.New("it has a property set with more keys than values, or fewer")

func (p *printer) propertySet(span wire.Span, in scope) error {
	r, err := setLayout.read(span)
	if err != nil {
		return err
	}
	var keyOffsets []int32
	for _, f := range r.each(setKeys) {
		keyOffsets = append(keyOffsets, int32(f.Offset))
	}
	p.BeginObject()
	for _, f := range r.each(setValues) {
		if len(keyOffsets) == 0 {
			return errUnevenSet
		}
		name := span.FieldAt(int(keyOffsets[0])).Body.Text()
		keyOffsets = keyOffsets[1:]
		err = p.property(name, f.Body, in)
		if err != nil {
			return jsonfield.In(name, err)
		}
	}
	if len(keyOffsets) > 0 {
		return errUnevenSet
	}
	p.EndObject()
	return p.Err()
}

func (p *printer) property(name string, span wire.Span, in scope) error {
	p.Key(name)
	p.BeginObject()
	r, err := propertyLayout.read(span)
	if err != nil || p.Err() != nil {
		return cmp.Or(err, p.Err())
	}
	d := definition{name: name, datatype: datatype(r.number(propertyType))}
	below, err := p.explain(&d, in, scope{}, key{by: byPropertyName, name: name})
	if err != nil {
		return err
	}
	err = p.typedValue(&r, "type", d, r.number(propertyIsNull) != 0, below)
	p.members(&r, propertyIsNull)
	p.EndObject()
	return err
}
