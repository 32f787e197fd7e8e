package view

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/docker/go-units"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// dump shows binary data in hex and as ASCII, with as many groups of four bytes on a line as fit.
func dump(data []byte, width int) string {
	const group, offsetWidth, byteWidth = 4, len("0000  "), len("00 .")
	perLine := max(1, min((width-offsetWidth-1)/byteWidth/group, 4)) * group
	var b strings.Builder
	for offset := 0; offset < len(data); offset += perLine {
		line := data[offset:min(offset+perLine, len(data))]
		fmt.Fprintf(&b, "%04x  %-*s ", offset, 3*perLine, fmt.Sprintf("% x", line))
		for _, c := range line {
			if c < ' ' || c > '~' {
				c = '.'
			}
			b.WriteByte(c)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// levelName makes visible what would not be: an empty level, and spaces at an edge.
func levelName(level string, width int) string {
	switch {
	case level == "":
		level = "(empty)"
	case strings.TrimSpace(level) != level:
		level = `"` + level + `"`
	}
	return screen.Shorten(level, width)
}

func isBinary(payload string) bool {
	return !utf8.ValidString(payload) || strings.IndexByte(payload, 0) >= 0
}

func notKept(t *topictree.Topic) string {
	return "(" + units.BytesSize(float64(t.Size)) + ", not kept)"
}

// preview returns the start of a payload of some size if that is text, and else describes it.
func preview(start string, size, width int) (text string, isText bool) {
	switch {
	case size == 0:
		return "(empty)", false
	case isBinary(start):
		return fmt.Sprintf("(%s) % .16x", ui.Count(size, "byte", "bytes"), start), false
	case size > len(start):
		start += "…"
	}
	return screen.Shorten(start, width), true
}

// hardWrap breaks text, which must be escaped already, into full lines.
func hardWrap(text string, width int) []string {
	return strings.Split(ansi.Hardwrap(text, max(width, 2), true), "\n")
}
