package protobuf

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
	"example.com/mq/internal/payload/codec/protobuf/schema"
	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

// A decoder writes one payload as JSON. The key of its occurrences is the index of a field in its message.
type decoder struct {
	jsonvalue.Writer
	types   *schema.Set
	payload wire.Span
	// stack has the occurrences of each message that is being written.
	stack []occurrence
}

// last returns the value that counts for a field that is not repeated, or the zero value.
func (d *decoder) last(values []occurrence) wire.Field {
	if len(values) == 0 {
		return wire.Field{}
	}
	return d.payload.FieldAt(values[len(values)-1].offset())
}

func (d *decoder) release(mark int) { d.stack = d.stack[:mark] }

// gatherWhole reads a payload, or the content of an Any. It returns the fields that count, sorted.
func (d *decoder) gatherWhole(m *schema.Message, span wire.Span) ([]occurrence, error) {
	mark := len(d.stack)
	err := cmp.Or(m.Err, d.push(m, span))
	if err == nil && span.Len() > 0 && len(d.stack) == mark {
		err = fmt.Errorf("it has none of the fields of %s; %s", m.FullName, checkTheType)
	}
	return d.settle(m, mark), err
}

// gather reads a nested message, which is the merger of all its values.
func (d *decoder) gather(m *schema.Message, values []occurrence) ([]occurrence, error) {
	mark := len(d.stack)
	err := m.Err
	for i := 0; i < len(values) && err == nil; i++ {
		err = d.push(m, d.payload.FieldAt(values[i].offset()).Body)
	}
	return d.settle(m, mark), err
}

const checkTheType = "check --schema-type, or leave out --schema to see the fields by number"

func (d *decoder) push(m *schema.Message, span wire.Span) error {
	for sent := range span.Fields() {
		index, isKnown := m.Numbered(sent.Number)
		if !isKnown {
			continue
		}
		f := m.Fields[index]
		isPacked := sent.Type == wire.Bytes && f.Repeated && f.Kind.CanPack()
		if sent.Type != f.Kind.WireType() && !isPacked {
			err := fmt.Errorf("field %d of %s has the type %v, but the payload has %v; %s", f.Number, m.FullName, f.Kind, sent.Type, checkTheType)
			return jsonfield.In(f.JSONName, err)
		}
		d.stack = append(d.stack, occurrenceOf(index, sent.Offset))
	}
	return span.Err()
}

// settle drops each member of a oneof that a later one has replaced, and sorts what is left above the mark.
func (d *decoder) settle(m *schema.Message, mark int) []occurrence {
	const replaced = -1
	found := d.stack[mark:]
	winners := map[string]int{}
	kept := len(found)
	for _, o := range slices.Backward(found) {
		if oneof := m.Fields[o.key()].Oneof; oneof != "" {
			if winner, isSet := winners[oneof]; isSet && winner != o.key() {
				winners[oneof] = replaced
				continue
			}
			winners[oneof] = o.key()
		}
		kept--
		found[kept] = o
	}
	slices.Sort(found[kept:])
	return found[kept:]
}

func (d *decoder) nested(m *schema.Message, values []occurrence) error {
	defer d.release(len(d.stack))
	found, err := d.gather(m, values)
	if err != nil {
		return err
	}
	return d.message(m, found)
}

func (d *decoder) message(m *schema.Message, found []occurrence) error {
	if d.Err() != nil {
		return d.Err()
	}
	if form := formOf(m); form != objectForm {
		return d.wellKnown(form, m, found)
	}
	d.BeginObject()
	err := d.members(m, found)
	d.EndObject()
	return err
}

func (d *decoder) members(m *schema.Message, found []occurrence) error {
	for _, f := range m.Required {
		if index, _ := m.Numbered(f.Number); len(withKey(found, index)) == 0 {
			return lacksRequired(m, f)
		}
	}
	for index, values := range byKey(found) {
		f := m.Fields[index]
		if d.isUnset(f, values) {
			continue
		}
		d.Key(f.JSONName)
		err := d.field(f, values)
		if err != nil {
			return jsonfield.In(f.JSONName, err)
		}
	}
	return nil
}

func lacksRequired(m *schema.Message, f *schema.Field) error {
	return jsonfield.In(f.JSONName, fmt.Errorf("it is missing, and %s requires it", m.FullName))
}

// isUnset reports whether the mapping leaves out a field that was sent: an empty list, or a zero with no presence.
func (d *decoder) isUnset(f *schema.Field, values []occurrence) bool {
	if !f.Repeated {
		return !f.HasPresence && isZero(f.Kind, d.last(values))
	}
	return f.Kind.CanPack() && !slices.ContainsFunc(values, func(o occurrence) bool {
		sent := d.payload.FieldAt(o.offset())
		return sent.Type != wire.Bytes || sent.Body.Len() > 0
	})
}

func isZero(kind schema.Kind, sent wire.Field) bool {
	return sent.Body.Len() == 0 && sent.Value<<(64-kind.Bits()) == 0
}

// field writes the value of a field, which is its default if there are no values.
func (d *decoder) field(f *schema.Field, values []occurrence) (err error) {
	switch {
	case f.IsMap():
		err = d.entries(f.Message, values)
	case f.Repeated:
		err = d.list(f, values)
	case f.Message != nil:
		err = d.nested(f.Message, values)
	default:
		d.scalar(f, d.last(values))
	}
	return cmp.Or(err, d.Err())
}

func (d *decoder) list(f *schema.Field, values []occurrence) (err error) {
	d.BeginArray()
	for i := range values {
		value := values[i : i+1]
		switch {
		case f.Message != nil:
			err = d.nested(f.Message, value)
		case f.Kind.CanPack():
			for n := range d.last(value).Numbers(f.Kind.WireType()) {
				d.scalar(f, wire.Field{Value: n})
			}
		default:
			d.scalar(f, d.last(value))
		}
		if err != nil || d.Err() != nil {
			return jsonfield.At(i, cmp.Or(err, d.Err()))
		}
	}
	d.EndArray()
	return nil
}

// entries writes a map. Of two entries with one key, the later counts.
func (d *decoder) entries(entry *schema.Message, values []occurrence) error {
	mark := len(d.stack)
	var keys []string
	latest := map[string]int{}
	for i := range values {
		found, err := d.gather(entry, values[i:i+1])
		if err != nil {
			return err
		}
		key := keyText(entry.Fields[0].Kind, d.last(withKey(found, 0)))
		d.release(mark)
		if _, isKnown := latest[key]; !isKnown {
			keys = append(keys, key)
		}
		latest[key] = i
	}
	d.BeginObject()
	for _, key := range keys {
		found, _ := d.gather(entry, values[latest[key]:][:1]) // it was read above
		d.Key(key)
		err := d.field(entry.Fields[1], withKey(found, 1))
		if err != nil {
			return jsonfield.In(key, err)
		}
		d.release(mark)
	}
	d.EndObject()
	return nil
}
