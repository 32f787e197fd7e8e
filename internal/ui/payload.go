package ui

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/mq/pkg/client"
)

// shownBinary is how much of a binary payload is dumped.
const shownBinary = 256

// Message is the format of mq sub for people: a line with the time, topic, QoS
// and retain flag, and the payload beside or below it. Payloads never pass
// through lipgloss, which would rewrite their tabs.
func (o *Output) Message(w *bufio.Writer, d *client.Delivery) {
	w.WriteString(o.paint(faint, time.Now().Format("15:04:05.000")) + "  " + o.paint(wildcard.Bold(true), Escape(d.Topic)) +
		"  " + o.paint(faint, fmt.Sprint("QoS ", d.QoS)))
	if d.Retain {
		w.WriteString("  " + o.paint(caution, "retained"))
	}
	body := o.payload(d.Payload)
	if strings.Contains(body, "\n") {
		body = "\n    " + strings.ReplaceAll(strings.TrimSuffix(body, "\n"), "\n", "\n    ")
	} else {
		body = "  " + body
	}
	w.WriteString(body + "\n")
}

func (o *Output) payload(payload []byte) string {
	var pretty bytes.Buffer
	switch trimmed := bytes.TrimSpace(payload); {
	case len(payload) == 0:
		return o.paint(faint, "(empty)")
	case !utf8.Valid(payload) || bytes.IndexByte(payload, 0) >= 0:
		return o.paint(faint, count(len(payload), "byte", "bytes")+" of binary data") + "\n" + hex.Dump(payload[:min(len(payload), shownBinary)])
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
			line = line[:len(line)-len(text)] + o.paint(good, key) + text[len(key):]
		}
		b.WriteString(line)
	}
	return b.String()
}
