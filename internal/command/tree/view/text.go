package view

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/docker/go-units"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
)

// fit cuts a line, which must be escaped already, to a width.
func fit(line string, width int) string {
	return ansi.Truncate(strings.TrimRight(line, " "), max(width, 0), "…")
}

// shortenLong is [ui.Shorten] for text that may be megabytes long.
func shortenLong(text string, width int) string {
	width = max(width, 0)
	if len(text) > 16*width {
		text = text[:16*width] + "…"
	}
	return ui.Shorten(text, width)
}

// shortenStart cuts text, which must be escaped already, at the left.
func shortenStart(text string, width int) string {
	if excess := ansi.StringWidth(text) - width; excess > 0 {
		return ansi.TruncateLeft(text, excess+1, "…")
	}
	return text
}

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
	return shortenLong(level, width)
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
	return shortenLong(start, width), true
}

func formatRate(perSecond float64) string {
	switch {
	case perSecond == 0:
		return ""
	case perSecond < 0.1:
		return "<0.1/s"
	case perSecond < 9.95:
		return fmt.Sprintf("%.1f/s", perSecond)
	case perSecond < 9999.5:
		return fmt.Sprintf("%.0f/s", perSecond)
	}
	return fmt.Sprintf("%.0fk/s", perSecond/1000)
}

// paragraph escapes a sentence, and breaks it into lines between its words.
func paragraph(o *ui.Output, style lipgloss.Style, text string, width int) (lines []string) {
	for line := range strings.SplitSeq(ansi.Wrap(ui.Escape(text), max(width, 2), ""), "\n") {
		lines = append(lines, o.Paint(style, line))
	}
	return lines
}

// hardWrap breaks text, which must be escaped already, into full lines.
func hardWrap(text string, width int) []string {
	return strings.Split(ansi.Hardwrap(text, max(width, 2), true), "\n")
}

// joinIfRoom adds text to the last of some lines, or else as a line of its own.
func joinIfRoom(lines []string, text string, width int) []string {
	last := len(lines) - 1
	joined := lines[last] + "  " + text
	if ansi.StringWidth(joined) > width {
		return append(lines, text)
	}
	return append(lines[:last], joined)
}

// resize cuts or pads lines to exactly n.
func resize(lines []string, n int) []string {
	return append(lines, make([]string, max(0, n-len(lines)))...)[:n]
}
