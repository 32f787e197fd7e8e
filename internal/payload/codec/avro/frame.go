package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
)

const (
	// A single object has a marker, and then its schema's fingerprint.
	singleObjectMarker, singleObjectHeader = "\xc3\x01", 10
	// Confluent's serializers write a zero, and then the id that the schema has in their registry.
	confluentHeader = 5
)

// Decode returns the JSON for a payload in any framing. A plain value can start as either short
// header does, so one counts only if it has the schema's fingerprint, or the payload is not a plain value.
func (s *Schema) Decode(payload []byte) ([]byte, error) {
	isMarked := len(payload) >= singleObjectHeader && bytes.HasPrefix(payload, []byte(singleObjectMarker))
	if isMarked && binary.LittleEndian.Uint64(payload[2:]) == s.fingerprint {
		return s.decodeFrom(payload, singleObjectHeader)
	}
	if IsContainer(payload) {
		return DecodeContainer(payload)
	}
	text, err := s.decodeFrom(payload, 0)
	switch {
	case err == nil || jsonvalue.IsPastLimit(err):
		return text, err
	case isMarked:
		return nil, fmt.Errorf("it is a single object of another schema: its fingerprint is %x, and that of --schema is %x",
			payload[2:singleObjectHeader], binary.LittleEndian.AppendUint64(nil, s.fingerprint))
	case len(payload) >= confluentHeader && payload[0] == 0:
		if text, err := s.decodeConfluent(payload); err == nil {
			return text, nil
		}
	}
	return nil, fmt.Errorf("%w; check that --schema is the one that it was written with", err)
}

func (s *Schema) decodeFrom(payload []byte, offset int) ([]byte, error) {
	d := decoder{Reader: packed.Reader{Data: payload, Offset: offset}, emptyLeft: maxEmpty + len(payload)}
	err := d.value(s.root)
	return d.Result(&d.w, err)
}

// decodeConfluent shows the id beside the value, since nothing here can tell that it is this schema's.
func (s *Schema) decodeConfluent(payload []byte) ([]byte, error) {
	d := decoder{Reader: packed.Reader{Data: payload, Offset: confluentHeader}, emptyLeft: maxEmpty + len(payload)}
	d.w.BeginObject()
	d.w.Key("schemaId")
	d.w.Uint(uint64(binary.BigEndian.Uint32(payload[1:])))
	d.w.Key("value")
	err := d.value(s.root)
	d.w.EndObject()
	return d.Result(&d.w, err)
}
