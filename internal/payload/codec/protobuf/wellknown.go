package protobuf

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
	"example.com/mq/internal/payload/codec/protobuf/schema"
	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

// A form is how a message looks in JSON. Only some of the well-known types are not plain objects.
type form uint8

const (
	objectForm form = iota
	// wrapperForm is the value of the only field.
	wrapperForm
	valueForm
	anyForm
	timestampForm
	durationForm
	fieldMaskForm
)

const nullValue = "google.protobuf.NullValue"

func formOf(m *schema.Message) form {
	name, isWellKnown := strings.CutPrefix(m.FullName, "google.protobuf.")
	if !isWellKnown {
		return objectForm
	}
	switch name {
	case "Struct", "ListValue", "BoolValue", "StringValue", "BytesValue",
		"DoubleValue", "FloatValue", "Int64Value", "UInt64Value", "Int32Value", "UInt32Value":
		return wrapperForm
	case "Value":
		return valueForm
	case "Any":
		return anyForm
	case "Timestamp":
		return timestampForm
	case "Duration":
		return durationForm
	case "FieldMask":
		return fieldMaskForm
	}
	return objectForm
}

func (d *decoder) wellKnown(form form, m *schema.Message, found []occurrence) (err error) {
	first, second := d.last(withKey(found, 0)), d.last(withKey(found, 1))
	var text string
	switch form {
	case wrapperForm:
		return d.field(m.Fields[0], found)
	case valueForm:
		return d.jsonValue(m, found)
	case anyForm:
		return d.any(first.Body.Text(), second.Body)
	case timestampForm:
		text, err = formatTimestamp(int64(first.Value), int32(second.Value))
	case durationForm:
		text, err = formatDuration(int64(first.Value), int32(second.Value))
	default:
		text, err = d.fieldMask(found)
	}
	d.String(text)
	return err
}

func (e *encoder) wellKnown(form form, m *schema.Message, value any) error {
	switch form {
	case wrapperForm:
		return e.field(m.Fields[0], value)
	case valueForm:
		return e.field(m.Fields[kindOfValue(value)], value)
	case anyForm:
		return e.any(value)
	case timestampForm:
		return e.time(parseTimestamp(value))
	case durationForm:
		return e.time(parseDuration(value))
	}
	return e.fieldMask(value)
}

// jsonValue writes a google.protobuf.Value, all of whose fields are in one oneof.
func (d *decoder) jsonValue(m *schema.Message, found []occurrence) error {
	if len(found) == 0 {
		d.Null()
		return nil
	}
	f := m.Fields[found[0].key()]
	if n := math.Float64frombits(d.last(found).Value); f.Kind == schema.Double && (math.IsNaN(n) || math.IsInf(n, 0)) {
		return fmt.Errorf("a google.protobuf.Value cannot be %v in JSON", n)
	}
	return d.field(f, found)
}

// kindOfValue returns the index of the field of a google.protobuf.Value that holds this.
func kindOfValue(value any) int {
	switch value.(type) {
	case json.Number:
		return 1
	case string:
		return 2
	case bool:
		return 3
	case jsonvalue.Object:
		return 4
	case []any:
		return 5
	}
	return 0
}

const typeKey = "@type"

func typeOfURL(types *schema.Set, url string) (*schema.Message, error) {
	name := url[strings.LastIndexByte(url, '/')+1:]
	m := types.Message(name)
	if m == nil {
		return nil, fmt.Errorf("the Any holds a %.200q, which the schema lacks; import the file that defines it", name)
	}
	return m, nil
}

func (d *decoder) any(url string, content wire.Span) error {
	d.BeginObject()
	defer d.EndObject()
	if url == "" && content.Len() == 0 {
		return nil
	}
	m, err := typeOfURL(d.types, url)
	if err != nil {
		return err
	}
	defer d.release(len(d.stack))
	found, err := d.gatherWhole(m, content)
	if err != nil {
		return err
	}
	d.Key(typeKey)
	d.String(url)
	if formOf(m) == objectForm {
		return d.members(m, found)
	}
	d.Key("value")
	return jsonfield.In("value", d.message(m, found))
}

func (e *encoder) any(value any) error {
	object, err := jsonfield.Object(value)
	if err != nil || len(object) == 0 {
		return err
	}
	at := slices.IndexFunc(object, func(m jsonvalue.Member) bool { return m.Name == typeKey })
	if at < 0 {
		return errors.New(`an Any needs a member such as "@type":"type.googleapis.com/package.Message"`)
	}
	url, err := jsonfield.String(object[at].Value)
	if err != nil {
		return jsonfield.In(typeKey, err)
	}
	m, err := typeOfURL(e.types, url)
	if err != nil {
		return err
	}
	e.Text(1, url)
	rest := slices.Delete(object, at, at+1)
	isWrapped := len(rest) == 1 && rest[0].Name == "value"
	return e.UnlessEmpty(2, func() error {
		switch {
		case isWrapped && (formOf(m) != objectForm || m.FullName == "google.protobuf.Empty"): // Go writes an Empty so
			return jsonfield.In("value", e.message(m, rest[0].Value))
		case formOf(m) != objectForm:
			return fmt.Errorf(`an Any that holds a %s has only "@type" and "value"`, m.FullName)
		}
		return e.message(m, rest)
	})
}

func (d *decoder) fieldMask(found []occurrence) (string, error) {
	var text strings.Builder
	for i, o := range found {
		path := d.payload.FieldAt(o.offset()).Body.Text()
		camel := schema.CamelCase(path)
		if !isPath(path) || snakeCase(camel) != path {
			return "", fmt.Errorf("the FieldMask has the path %.100q, which JSON cannot express", path)
		}
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(camel)
	}
	return text.String(), nil
}

func (e *encoder) fieldMask(value any) error {
	text, err := jsonfield.String(value)
	text = strings.TrimSpace(text)
	if text == "" {
		return err
	}
	for path := range strings.SplitSeq(text, ",") {
		if !isPath(path) || strings.Contains(path, "_") {
			return jsonfield.Wrong(value, `a FieldMask, such as "name,position.lastSeen"`)
		}
		e.Text(1, snakeCase(path))
	}
	return nil
}

func isPath(path string) bool {
	for name := range strings.SplitSeq(path, ".") {
		if !schema.IsWord(name) {
			return false
		}
	}
	return true
}

func snakeCase(camel string) string {
	var snake []byte
	for _, c := range []byte(camel) {
		if 'A' <= c && c <= 'Z' {
			snake = append(snake, '_')
			c += 'a' - 'A'
		}
		snake = append(snake, c)
	}
	return string(snake)
}
