package ui

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ShownBinary is how much of a binary payload is dumped.
const ShownBinary = 256

// Payload shows a payload for people: JSON indented, text escaped, and binary data as a dump.
func (o *Output) Payload(payload []byte) string {
	var pretty bytes.Buffer
	switch trimmed := bytes.TrimSpace(payload); {
	case len(payload) == 0:
		return o.Paint(Faint, "(empty)")
	case !utf8.Valid(payload) || bytes.IndexByte(payload, 0) >= 0:
		return o.Paint(Faint, Count(len(payload), "byte", "bytes")+" of binary data") + "\n" + hex.Dump(payload[:min(len(payload), ShownBinary)])
	case isShallowJSON(trimmed) && json.Indent(&pretty, trimmed, "", "  ") == nil:
		return o.colorKeys(EscapeJSON(pretty.String()))
	}
	return EscapeBlock(string(payload))
}

// isShallowJSON rules out what is no object or array, and what has so many
// brackets in a row that its indentation would dwarf it.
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
