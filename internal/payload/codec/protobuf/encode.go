package protobuf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
	"example.com/mq/internal/payload/codec/protobuf/schema"
	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

type encoder struct {
	wire.Writer
	types *schema.Set
}

// A member is one of a JSON object, with the field that it stands for.
type member struct {
	jsonvalue.Member
	field *schema.Field
}

var errGivenTwice = errors.New("it is given twice")

func (e *encoder) message(m *schema.Message, value any) error {
	if m.Err != nil {
		return m.Err
	}
	if form := formOf(m); form != objectForm {
		return e.wellKnown(form, m, value)
	}
	object, err := jsonfield.Object(value)
	if err != nil {
		return err
	}
	members, err := membersOf(m, object)
	if err != nil {
		return err
	}
	for _, given := range members {
		err := e.field(given.field, given.Value)
		if err != nil {
			return jsonfield.In(given.Name, err)
		}
	}
	return nil
}

// membersOf returns the members that set a field, in the order of the numbers.
func membersOf(m *schema.Message, object jsonvalue.Object) ([]member, error) {
	var members []member
	isSet := map[*schema.Field]bool{}
	oneofs := map[string]string{}
	for _, given := range object {
		f := m.Named(given.Name)
		if f == nil {
			return nil, noSuchField(m, given.Name)
		}
		if _, isGiven := isSet[f]; isGiven {
			return nil, jsonfield.In(given.Name, errGivenTwice)
		}
		isSet[f] = given.Value != nil || takesNull(f)
		if !isSet[f] {
			continue
		}
		if other := oneofs[f.Oneof]; other != "" && f.Oneof != "" {
			return nil, jsonfield.In(given.Name, fmt.Errorf("%.100q is set too, and the oneof %.100s takes only one", other, f.Oneof))
		}
		oneofs[f.Oneof] = given.Name
		members = append(members, member{given, f})
	}
	for _, f := range m.Required {
		if !isSet[f] {
			return nil, lacksRequired(m, f)
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.field.Number, b.field.Number) })
	return members, nil
}

func noSuchField(m *schema.Message, name string) error {
	var names []string
	for _, f := range m.Fields {
		names = append(names, f.JSONName)
	}
	return jsonfield.In(name, fmt.Errorf("%s has no such field; %s", m.FullName, jsonfield.Choices(name, names)))
}

// takesNull reports whether null is a value of the field. For any other it stands for none.
func takesNull(f *schema.Field) bool {
	return !f.Repeated && (f.Message != nil && formOf(f.Message) == valueForm || f.Enum != nil && f.Enum.FullName == nullValue)
}

func (e *encoder) field(f *schema.Field, value any) error {
	switch {
	case f.IsMap():
		return e.entries(f, value)
	case f.Packed:
		return e.UnlessEmpty(f.Number, func() error { return e.packed(f, value) })
	case f.Repeated:
		return jsonfield.Each(value, func(element any) error { return e.single(f, element) })
	}
	return e.single(f, value)
}

func (e *encoder) packed(f *schema.Field, value any) error {
	return jsonfield.Each(value, func(element any) error {
		n, err := parseNumber(f, element)
		e.Element(f.Kind.WireType(), n)
		return err
	})
}

// single writes one value with its tag, unless it is a zero that needs none.
func (e *encoder) single(f *schema.Field, value any) error {
	writesZero := f.HasPresence || f.Repeated
	if f.Message != nil {
		return e.Nested(f.Number, f.Kind.WireType(), func() error { return e.message(f.Message, value) })
	}
	if f.Kind.CanPack() {
		n, err := parseNumber(f, value)
		if n != 0 || writesZero {
			e.Number(f.Number, f.Kind.WireType(), n)
		}
		return err
	}
	parse := jsonfield.String
	if f.Kind == schema.Bytes {
		parse = jsonfield.Bytes
	}
	text, err := parse(value)
	if text != "" || writesZero {
		e.Text(f.Number, text)
	}
	return err
}

func (e *encoder) entries(f *schema.Field, value any) error {
	if f.Message.Err != nil {
		return f.Message.Err
	}
	object, err := jsonfield.Object(value)
	seen := map[any]bool{}
	for i := 0; i < len(object) && err == nil; i++ {
		err = e.Nested(f.Number, wire.Bytes, func() error { return e.entry(f.Message, object[i], seen) })
		err = jsonfield.In(object[i].Name, err)
	}
	return err
}

// entry adds its key to seen, as a number if it is one.
func (e *encoder) entry(entry *schema.Message, given jsonvalue.Member, seen map[any]bool) error {
	keyField := entry.Fields[0]
	var key any = given.Name
	if keyField.Kind == schema.Bool && (key == "true" || key == "false") {
		key = key == "true"
	}
	err := e.single(keyField, key)
	if err != nil {
		return fmt.Errorf("the key %w", err)
	}
	if keyField.Kind != schema.String {
		key, _ = parseNumber(keyField, key)
	}
	if seen[key] {
		return errGivenTwice
	}
	seen[key] = true
	return e.single(entry.Fields[1], given.Value)
}
