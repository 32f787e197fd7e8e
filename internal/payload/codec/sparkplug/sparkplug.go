// Package sparkplug turns the payloads of Sparkplug B into JSON and back. It follows the
// Sparkplug 3.0 specification, and Eclipse Tahu for compressed payloads.
package sparkplug

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

// A Decoder remembers the births that it decodes, to explain later messages.
// The zero value is ready, and it is safe for concurrent use.
type Decoder struct {
	births births
}

// Decode returns a payload as compact JSON.
func (d *Decoder) Decode(topic string, payload []byte) ([]byte, error) {
	if isState(topic) {
		return decodeState(payload)
	}
	var p printer
	switch from, messageType := parseTopic(topic); {
	case messageType == "BIRTH" && len(payload) > 0: // an empty one only clears a retained message
		return d.decodeBirth(from, payload)
	case messageType == "DATA" || messageType == "CMD":
		p.templates = scope{birth: d.births.find(source{node: from.node})}
		return p.payload(payload, scope{birth: d.births.find(from)})
	}
	return p.payload(payload, scope{})
}

func (d *Decoder) decodeBirth(from source, payload []byte) ([]byte, error) {
	checksum := crc32.ChecksumIEEE(payload)
	p := printer{learning: newBirth(from, checksum)}
	text, err := p.payload(payload, scope{birth: p.learning})
	if err != nil { // the last birth no longer holds, all the same
		p.learning = newBirth(from, checksum)
	}
	d.births.replace(p.learning)
	return text, err
}

func isOldState(text string) bool { return text == "ONLINE" || text == "OFFLINE" }

func decodeState(payload []byte) ([]byte, error) {
	if text := string(payload); isOldState(text) {
		return []byte(`"` + text + `"`), nil
	}
	return jsonvalue.Compact(payload)
}

// readPayload reads the outermost message, or the one inside it if it is compressed.
func readPayload(data []byte) (record, error) {
	r, err := readPlainPayload(data)
	if err != nil || r.text(payloadUUID) != "SPBV1.0_COMPRESSED" {
		return r, err
	}
	data, err = decompress(&r)
	if err != nil {
		return r, err
	}
	return readPlainPayload(data)
}

func readPlainPayload(data []byte) (record, error) {
	r, err := payloadLayout.read(wire.Open(data))
	isPresent := func(f wire.Field) bool { return f.Number != 0 }
	if err == nil && len(data) > 0 && !slices.ContainsFunc(r.fields[:], isPresent) {
		err = errors.New("it is not Sparkplug B: it has none of a payload's fields")
	}
	return r, err
}

// decompress returns the body. A metric may name the algorithm.
func decompress(outer *record) ([]byte, error) {
	algorithm := "DEFLATE"
	for _, f := range outer.each(payloadMetrics) {
		metric, err := metricLayout.read(f.Body)
		if err != nil {
			return nil, err
		}
		if metric.text(metricName) == "algorithm" {
			algorithm = metric.value.Body.Text()
		}
	}
	var (
		body    = bytes.NewReader(outer.fields[payloadBody].Body.Bytes())
		reader  io.Reader
		content []byte
		err     error
	)
	switch strings.ToUpper(algorithm) {
	case "DEFLATE": // in Tahu, that is with zlib's header
		reader, err = zlib.NewReader(body)
	case "GZIP":
		reader, err = gzip.NewReader(body)
	default:
		return nil, fmt.Errorf("it is compressed with %.60q, and mq knows only DEFLATE and GZIP", algorithm)
	}
	if err == nil {
		content, err = jsonvalue.ReadAll(reader, 0)
	}
	if err != nil && !jsonvalue.IsPastLimit(err) {
		return nil, fmt.Errorf("its compressed body is damaged: %w", err)
	}
	return content, err
}
