package ui

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ShownBinary is how many bytes of a binary payload are dumped.
const ShownBinary = 256

// Payload shows a payload for people: JSON indented, text escaped, and binary data as a dump.
func (o *Output) Payload(payload []byte) string {
	if len(payload) == 0 {
		return o.Paint(Faint, "(empty)")
	}
	if !utf8.Valid(payload) || bytes.IndexByte(payload, 0) >= 0 {
		heading := o.Paint(Faint, Count(len(payload), "byte", "bytes")+" of binary data")
		return heading + "\n" + hex.Dump(payload[:min(len(payload), ShownBinary)])
	}
	if trimmed := bytes.TrimSpace(payload); isShallowJSON(trimmed) {
		var pretty bytes.Buffer
		if err := json.Indent(&pretty, trimmed, "", "  "); err == nil {
			return o.colorKeys(EscapeJSON(pretty.String()))
		}
	}
	return EscapeBlock(string(payload))
}

// isShallowJSON reports whether text starts like an object or an array, and is not
// nested so deeply that its indentation would dwarf it.
func isShallowJSON(text []byte) bool {
	const deepest = 32
	depth := 0
	for _, c := range text {
		switch c {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth > deepest {
			return false
		}
	}
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

func (o *Output) colorKeys(indented string) string {
	var b strings.Builder
	for line := range strings.Lines(indented) {
		text := strings.TrimLeft(line, " ")
		if key, err := strconv.QuotedPrefix(text); err == nil && strings.HasPrefix(text[len(key):], ":") {
			line = line[:len(line)-len(text)] + o.Paint(Good, key) + text[len(key):]
		}
		b.WriteString(line)
	}
	return b.String()
}
