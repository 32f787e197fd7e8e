package topictree

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"example.com/mq/internal/payload/record"
)

// A line is read by users' scripts, so its fields may be added to but never changed.
type line struct {
	Topic          string  `json:"topic"`
	Count          int64   `json:"count"`
	Bytes          int64   `json:"bytes"`
	Retained       bool    `json:"retained"`
	Payload        *string `json:"payload,omitempty"`
	PayloadBase64  []byte  `json:"payload_base64,omitempty"`
	PayloadOmitted bool    `json:"payload_omitted,omitempty"`
	record.Decoding
	Superseded bool `json:"superseded,omitempty"`
}

// WriteJSON writes one object for each topic. Errors stay in w, which must keep
// them as a bufio.Writer does.
func (t *Tree) WriteJSON(w io.Writer) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for topic := range t.Topics() {
		l := line{
			Topic: topic.Name, Count: topic.Messages, Bytes: topic.Bytes, Retained: topic.Retained, PayloadOmitted: topic.Omitted,
			Decoding: record.Decoding{JSON: []byte(topic.Decoding.JSON), Error: topic.Decoding.Error}, Superseded: topic.Superseded,
		}
		if !topic.Omitted {
			if utf8.ValidString(topic.Payload) {
				l.Payload = &topic.Payload
			} else {
				l.PayloadBase64 = []byte(topic.Payload)
			}
		}
		_ = encoder.Encode(l)
	}
}

// WritePlain writes each topic, its count, "retained" or "live", and its last
// payload, with tabs between them. A payload that could not be decoded is left empty.
func (t *Tree) WritePlain(w *bufio.Writer) {
	for topic := range t.Topics() {
		mark := "live"
		if topic.Retained {
			mark = "retained"
		}
		content := topic.Content()
		if topic.Decoding.Error != "" {
			content = ""
		}
		fmt.Fprintf(w, "%s\t%d\t%s\t%s\n", topic.Name, topic.Messages, mark, content)
	}
}
