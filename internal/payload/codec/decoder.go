package codec

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"example.com/mq/internal/payload/jsonvalue"
	"example.com/mq/pkg/client"
)

// A Decoder turns payloads into JSON. It is safe for concurrent use. It must see every
// message in order, since some formats have messages that explain later ones.
type Decoder struct {
	choice     Choice
	converters map[*format]converter
}

// Decoded is a payload as JSON. The zero value is a payload that auto has left alone.
type Decoded struct {
	// JSON is one compact value.
	JSON []byte
	// Format is what the payload was, such as "cbor" or "json+gzip".
	Format string
}

// NewDecoder reads the schema, if there is one.
func NewDecoder(choice Choice, schema Schema) (*Decoder, error) {
	converters, err := choice.open(schema)
	return &Decoder{choice: choice, converters: converters}, err
}

// NewAutoDecoder returns the decoder of --decode auto, with no schema.
func NewAutoDecoder() *Decoder {
	d, _ := NewDecoder(Choice{auto: true}, Schema{}) // only a schema can fail
	return d
}

// Decode returns an error that starts with "cannot decode", and does not name the topic.
func (d *Decoder) Decode(m *client.Message) (Decoded, error) {
	f := d.choice.format
	if d.choice.auto {
		if len(m.Payload) == 0 { // it clears a retained message, whatever the format
			return Decoded{}, nil
		}
		f = announced(m.Topic, m.Properties.ContentType)
	}
	content, wasGzip, err := d.unwrap(f, m.Payload)
	if err != nil {
		return Decoded{}, cannotDecode(gzipName, err)
	}
	if d.choice.auto {
		f = cmp.Or(f, withMagic(content))
	}

	name := Choice{format: f, gzip: wasGzip}.String()
	var text []byte
	switch {
	case f != nil:
		text, err = d.converters[f].decode(m.Topic, content)
	case wasGzip:
		text, err = jsonOrText(content)
	}
	if err != nil {
		return Decoded{}, cannotDecode(name, err)
	}
	return Decoded{JSON: text, Format: name}, nil
}

func cannotDecode(name string, err error) error {
	return fmt.Errorf("cannot decode the payload as %s: %w", name, err)
}

// unwrap takes gzip off a payload of format f, which may be nil.
func (d *Decoder) unwrap(f *format, payload []byte) (content []byte, wasGzip bool, err error) {
	if !d.choice.gzip && !isGzip(payload) {
		return payload, false, nil
	}
	content, err = decompress(payload)
	isDamaged := err != nil && !errors.Is(err, jsonvalue.ErrTooLarge)
	if isDamaged && !d.choice.gzip && f != nil && f.mayLookLikeGzip {
		return payload, false, nil
	}
	return content, true, err
}

// jsonOrText stands for what gzip holds when nothing names its format.
func jsonOrText(content []byte) ([]byte, error) {
	text, err := jsonvalue.Compact(content)
	if err == nil || errors.Is(err, jsonvalue.ErrTooDeep) {
		return text, err
	}
	if !utf8.Valid(content) {
		return nil, errors.New("it holds binary data; name the format of that, as in --decode cbor")
	}
	var w jsonvalue.Writer
	w.String(string(content))
	return w.Result()
}
