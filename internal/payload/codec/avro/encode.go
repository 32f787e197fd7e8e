package avro

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"

	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
)

// The steps of an encoding are bounded, since trying the branches of nested unions, and
// filling in defaults that have defaults, can each take a time that doubles with the depth.
const baseSteps, stepsPerByte = 1 << 18, 64

var errManySteps = errors.New(`its unions and defaults take too many steps; name the branch of each union, as in {"int": 1}`)

// Encode returns the plain binary encoding of one JSON value.
func (s *Schema) Encode(text []byte) ([]byte, error) {
	value, err := jsonvalue.Parse(text)
	if err != nil {
		return nil, err
	}
	e := encoder{stepsLeft: baseSteps + stepsPerByte*int64(len(text))}
	if err := e.value(s.root, value); err != nil {
		return nil, err
	}
	return e.out, nil
}

// An encoder returns a *mismatch if a value does not fit its type. Any other error is final.
type encoder struct {
	out       []byte
	stepsLeft int64
	depth     int
	// inDefault is set for a value from the schema. That has bytes as characters, and no logical types.
	inDefault bool
}

func (e *encoder) long(n int64) { e.out = binary.AppendVarint(e.out, n) }

func (e *encoder) text(text string) {
	e.long(int64(len(text)))
	e.out = append(e.out, text...)
}

func (e *encoder) value(n *node, value any) error {
	e.stepsLeft -= steps(n, value)
	switch {
	case e.stepsLeft < 0:
		return errManySteps
	case len(e.out) > jsonvalue.MaxSize:
		return jsonvalue.ErrTooLarge
	case n.kind == kindUnion:
		return e.union(n, value)
	case n.kind == kindRecord, n.kind == kindArray, n.kind == kindMap:
		return e.nested(n, value)
	case !e.scalar(n, value):
		return wrongType(n, value)
	}
	return nil
}

// steps is the work that a value takes, without what is inside it.
func steps(n *node, value any) int64 {
	text, _ := value.(string)
	number, _ := value.(json.Number)
	return int64(1 + len(n.fields)/16 + (len(text)+len(number))/64)
}

func (e *encoder) nested(n *node, value any) error {
	if e.depth == jsonvalue.MaxDepth { // a default can hold its own record
		return jsonvalue.ErrTooDeep
	}
	e.depth++
	defer func() { e.depth-- }()
	object, isObject := value.(jsonvalue.Object)
	elements, isArray := value.([]any)
	switch {
	case n.kind == kindRecord && isObject:
		return e.record(n, object)
	case n.kind == kindMap && isObject:
		return e.block(len(object), func(i int) error {
			e.text(object[i].Name)
			return within(object[i].Name, e.value(n.element, object[i].Value))
		})
	case n.kind == kindArray && isArray:
		return e.block(len(elements), func(i int) error { return within(i, e.value(n.element, elements[i])) })
	}
	return wrongType(n, value)
}

func (e *encoder) block(count int, write func(i int) error) error {
	if count > 0 {
		e.long(int64(count))
	}
	for i := range count {
		if err := write(i); err != nil {
			return err
		}
	}
	e.long(0)
	return nil
}

func (e *encoder) record(n *node, object jsonvalue.Object) error {
	members := make([]*jsonvalue.Member, len(n.fields))
	for i, member := range object {
		at, found := n.position[member.Name]
		if !found {
			return mismatchf("%s has no field %.100q", n.name, member.Name)
		}
		if members[at] != nil {
			return mismatchf("the field %.100q is there twice", member.Name)
		}
		members[at] = &object[i]
	}
	for i, f := range n.fields {
		var err error
		switch {
		case members[i] != nil:
			err = e.value(f.node, members[i].Value)
		case f.hasDefault:
			err = e.defaultOf(f)
		default:
			return mismatchf("the field %.100q of %s is missing, and has no default", f.name, n.name)
		}
		if err != nil {
			return within(f.name, err)
		}
	}
	return nil
}

func (e *encoder) defaultOf(f field) error {
	outer := e.inDefault
	e.inDefault = true
	err := e.value(f.node, f.defaultValue)
	e.inDefault = outer
	if m, ok := errors.AsType[*mismatch](err); ok && !outer {
		m.inDefault = true
	}
	return err
}

// scalar reports whether the value fits. If not, it may have appended something.
func (e *encoder) scalar(n *node, value any) (fits bool) {
	text, isText := value.(string)
	switch n.kind {
	case kindNull:
		return value == nil
	case kindBoolean:
		e.out = append(e.out, 0)
		if value == true {
			e.out[len(e.out)-1] = 1
		}
		return value == true || value == false
	case kindInt, kindLong:
		return e.integer(n, value)
	case kindFloat:
		f, fits := floatOf(value, 32)
		e.out = binary.LittleEndian.AppendUint32(e.out, math.Float32bits(float32(f)))
		return fits
	case kindDouble:
		f, fits := floatOf(value, 64)
		e.out = binary.LittleEndian.AppendUint64(e.out, math.Float64bits(f))
		return fits
	case kindString:
		e.text(text)
		return isText
	case kindEnum:
		at, found := n.position[text]
		e.long(int64(at))
		return isText && found
	default:
		data, fits := e.bytesOf(n, value)
		if n.kind == kindBytes {
			e.long(int64(len(data)))
		}
		e.out = append(e.out, data...)
		return fits && (n.kind == kindBytes || len(data) == n.size)
	}
}

func (e *encoder) integer(n *node, value any) (fits bool) {
	var whole int64
	switch value := value.(type) {
	case json.Number:
		whole, fits = wholeNumber(value)
	case string:
		if unit, isTime := n.logical.(timeType); isTime {
			whole, fits = unit.parse(value)
		}
	}
	e.long(whole)
	return fits && (n.kind == kindLong || whole == int64(int32(whole)))
}

func floatOf(value any, bits int) (f float64, fits bool) {
	switch value {
	case "NaN":
		return math.NaN(), true
	case "Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	number, isNumber := value.(json.Number)
	if !isNumber {
		return 0, false
	}
	f, err := packed.Float(number, bits)
	return f, err == nil
}

func (e *encoder) bytesOf(n *node, value any) (data []byte, fits bool) {
	text, isText := value.(string)
	if e.inDefault {
		for _, r := range text {
			if r > math.MaxUint8 {
				return nil, false
			}
			data = append(data, byte(r))
		}
		return data, isText
	}
	if logical, isLogical := n.logical.(bytesType); isLogical {
		return logical.parse(value)
	}
	data, err := base64.StdEncoding.DecodeString(text)
	return data, isText && err == nil
}
