package sparkplug

import (
	"errors"
	"fmt"
	"slices"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

// Encode is the reverse of [Decoder.Decode]. It writes what the JSON has, and adds no timestamp or seq.
func Encode(topic string, text []byte) ([]byte, error) {
	if isState(topic) {
		return encodeState(text)
	}
	value, err := jsonvalue.Parse(text)
	if err != nil {
		return nil, err
	}
	var e encoder
	err = e.message(&payloadLayout, value)
	if err != nil {
		return nil, err
	}
	return e.Result(), nil
}

func encodeState(text []byte) ([]byte, error) {
	value, err := jsonvalue.Parse(text)
	if err != nil {
		return nil, err
	}
	if word, _ := value.(string); isOldState(word) {
		return []byte(word), nil
	}
	if _, isObject := value.(jsonvalue.Object); !isObject {
		return nil, jsonfield.Wrong(value, `a host's state, which is an object, "ONLINE" or "OFFLINE"`)
	}
	return jsonvalue.Compact(text)
}

type encoder struct{ wire.Writer }

// memberNames returns the names that a message's JSON can have.
func (l *layout) memberNames() []string {
	var names []string
	for _, f := range l.fields {
		names = append(names, f.name)
	}
	if l.values != nil {
		names = append(names, "value", "value_field")
	}
	return names
}

// object reads the JSON of a message, and refuses a member that would be lost.
func (l *layout) object(value any) (jsonvalue.Object, error) {
	object, err := jsonfield.Object(value)
	names := l.memberNames()
	for i, member := range object {
		if !slices.Contains(names, member.Name) {
			return nil, jsonfield.In(member.Name, fmt.Errorf("%s has no such field; %s", l.name, jsonfield.Choices(member.Name, names)))
		}
		if _, isRepeated := object[:i].Get(member.Name); isRepeated {
			return nil, jsonfield.In(member.Name, errors.New("it is given twice"))
		}
	}
	return object, err
}

func (e *encoder) nested(number int32, l *layout, value any) error {
	return e.Nested(number, wire.Bytes, func() error { return e.message(l, value) })
}

func (e *encoder) message(l *layout, value any) error {
	object, err := l.object(value)
	if err != nil {
		return err
	}
	if l.values != nil {
		object, err = withNullMarked(l, object)
		if err != nil {
			return err
		}
	}
	var t datatype
	for i, f := range l.fields {
		value, _ := object.Get(f.name)
		switch {
		case value == nil:
			continue
		case f.name == "datatype" || f.name == "type":
			t, err = parseDatatype(value)
			e.Number(int32(i+1), wire.Varint, uint64(t))
		default:
			err = e.field(int32(i+1), f, value)
		}
		if err != nil {
			return jsonfield.In(f.name, err)
		}
	}
	return e.typedValue(l, object, t)
}

// withNullMarked makes is_null agree with a value of null, in a message that has that field.
func withNullMarked(l *layout, object jsonvalue.Object) (jsonvalue.Object, error) {
	value, hasValue := object.Get("value")
	mark, _ := object.Get("is_null")
	switch {
	case !hasValue || l == &parameterLayout:
	case mark == (value != nil):
		return nil, jsonfield.In("is_null", errors.New("it contradicts the value; leave one of them out"))
	case mark == nil && value == nil:
		return append(object, jsonvalue.Member{Name: "is_null", Value: true}), nil
	}
	return object, nil
}

func (e *encoder) field(number int32, f field, value any) error {
	switch f.kind {
	case numberKind:
		return e.value(number, longValue.plainType(), value)
	case flagKind:
		return e.value(number, booleanValue.plainType(), value)
	case textKind:
		return e.value(number, stringValue.plainType(), value)
	case bytesKind:
		return e.value(number, bytesValue.plainType(), value)
	}
	switch f.name {
	case "metadata":
		return e.nested(number, &metadataLayout, value)
	case "properties":
		return e.propertySet(number, value)
	case "parameters":
		return jsonfield.Each(value, func(parameter any) error { return e.nested(number, &parameterLayout, parameter) })
	}
	return jsonfield.Each(value, func(metric any) error { return e.nested(number, &metricLayout, metric) })
}

// typedValue writes the value of a metric, parameter or property, if it has one.
func (e *encoder) typedValue(l *layout, object jsonvalue.Object, t datatype) error {
	value, _ := object.Get("value")
	if value == nil {
		return nil
	}
	info := t.info()
	if name, _ := object.Get("value_field"); name != nil {
		at := slices.IndexFunc(l.values, func(f valueField) bool { return name == f.String() })
		if at < 0 {
			return jsonfield.In("value_field", jsonfield.Wrong(name, "a field for the value of "+l.name+", such as int_value"))
		}
		if !info.takes(l.values[at]) {
			info = l.values[at].plainType()
		}
		return jsonfield.In("value", e.valueIn(l, l.values[at], info, value))
	}
	if info.field == noValue {
		example := `"type":"Int32"`
		if l == &metricLayout {
			example = `"datatype":"Int32"`
		}
		return fmt.Errorf("its value needs one of Sparkplug's types, as in %s", example)
	}
	return jsonfield.In("value", e.valueIn(l, info.field, info, value))
}
