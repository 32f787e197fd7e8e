package codec

import (
	"errors"
	"fmt"

	"example.com/mq/internal/payload/jsonvalue"
)

// An Encoder turns JSON into payloads. It is safe for concurrent use.
type Encoder struct {
	choice     Choice
	converters map[*format]converter
}

// Encoded is a payload, with the content type that lets --decode auto read it. That may be empty.
type Encoded struct {
	Payload     []byte
	ContentType string
}

// NewEncoder reads the schema, and fails if the format needs one that is not given.
func NewEncoder(choice Choice, schema Schema) (*Encoder, error) {
	converters, err := choice.open(schema)
	if err != nil {
		return nil, err
	}
	if f := choice.format; f != nil && converters[f].encode == nil {
		return nil, needsSchema(f)
	}
	return &Encoder{choice: choice, converters: converters}, nil
}

func needsSchema(f *format) error {
	return fmt.Errorf("encoding %s needs a schema; give one with --schema", f.name)
}

// Encode converts the JSON in text. With gzip alone, text may be anything. The topic and
// the content type are those of the message, by which auto chooses.
func (e *Encoder) Encode(topic, contentType string, text []byte) (Encoded, error) {
	f := e.choice.format
	if e.choice.auto {
		f = announced(topic, contentType)
		if f == nil {
			return Encoded{}, errors.New("--encode auto finds no format in the topic or the content type; name one, as in --encode cbor")
		}
	}
	encoded := Encoded{Payload: text}
	if f != nil {
		var err error
		encoded, err = e.encodeAs(f, topic, text)
		if err != nil {
			return Encoded{}, err
		}
	}
	if len(encoded.Payload) > jsonvalue.MaxSize { // no mq could decode it
		return Encoded{}, fmt.Errorf("cannot encode the message: %w", jsonvalue.ErrTooLarge)
	}
	if e.choice.gzip {
		encoded.Payload = compress(encoded.Payload)
	}
	return encoded, nil
}

func (e *Encoder) encodeAs(f *format, topic string, text []byte) (Encoded, error) {
	encode := e.converters[f].encode
	if encode == nil {
		return Encoded{}, needsSchema(f)
	}
	payload, err := encode(topic, text)
	if err != nil {
		return Encoded{}, fmt.Errorf("cannot encode the message as %s: %w", f.name, err)
	}
	encoded := Encoded{Payload: payload}
	if len(f.contentTypes) > 0 {
		encoded.ContentType = f.contentTypes[0]
	}
	return encoded, nil
}

// TakesJSON is false for gzip alone, which takes any bytes.
func (e *Encoder) TakesJSON() bool { return e.choice.auto || e.choice.format != nil }

// Check returns the error that every message with this topic and content type would get, if there is one.
func (e *Encoder) Check(topic, contentType string) error {
	if f := announced(topic, contentType); !e.choice.auto || f != nil && e.converters[f].encode != nil {
		return nil
	}
	_, err := e.Encode(topic, contentType, nil)
	return err
}
