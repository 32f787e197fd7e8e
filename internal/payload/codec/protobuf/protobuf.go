// Package protobuf turns Protobuf messages into their standard JSON and back. It does without
// Google's runtime, which would slow down every start of mq, and its tests compare the two.
package protobuf

import (
	"cmp"

	"example.com/mq/internal/payload/codec/protobuf/schema"
	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

// A Codec converts the messages of one type. It is safe for concurrent use.
type Codec struct {
	types   *schema.Set
	message *schema.Message
}

// New chooses a type by [schema.Set.Choose].
func New(types *schema.Set, typeName string) (*Codec, error) {
	message, err := types.Choose(typeName)
	if err != nil {
		return nil, err
	}
	return &Codec{types, message}, nil
}

// Decode returns a message as compact JSON. Like other decoders, it passes over a field whose
// number the schema lacks. Unlike them, it refuses what shows a payload to be of another
// type: a field with the wrong wire type, or no known field at all.
func (c *Codec) Decode(payload []byte) ([]byte, error) {
	d := decoder{types: c.types, payload: wire.Open(payload)}
	found, err := d.gatherWhole(c.message, d.payload)
	if err == nil {
		err = d.message(c.message, found)
	}
	err = cmp.Or(d.payload.Err(), err)
	if err != nil {
		return nil, err
	}
	return d.Result()
}

// Encode is the reverse of Decode. It writes fields in the order of their numbers.
func (c *Codec) Encode(text []byte) ([]byte, error) {
	value, err := jsonvalue.Parse(text)
	if err != nil {
		return nil, err
	}
	e := encoder{types: c.types}
	err = e.message(c.message, value)
	if err != nil {
		return nil, err
	}
	return e.Result(), nil
}
