package screen

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/ui"
)

// Fit cuts a line, which must be escaped already, to a width.
func Fit(line string, width int) string {
	return ansi.Truncate(strings.TrimRight(line, " "), max(width, 0), "…")
}

// Shorten is [ui.Shorten] for text that may be megabytes long.
func Shorten(text string, width int) string {
	width = max(width, 0)
	if len(text) > 16*width {
		text = text[:16*width] + "…"
	}
	return ui.Shorten(text, width)
}

// ShortenStart cuts text, which must be escaped already, at the left.
func ShortenStart(text string, width int) string {
	if excess := ansi.StringWidth(text) - width; excess > 0 {
		return ansi.TruncateLeft(text, excess+1, "…")
	}
	return text
}

// ShortenMiddle escapes a name and cuts out its middle, since names often differ only at their ends.
func ShortenMiddle(name string, width int) string {
	if kept := 16 * width; len(name) > 2*kept {
		name = name[:kept] + "…" + name[len(name)-kept:]
	}
	name = ui.Escape(name)
	whole := ansi.StringWidth(name)
	if whole <= width {
		return name
	}
	end := ansi.TruncateLeft(name, whole-width/2+1, "")
	return ansi.Truncate(name, width-ansi.StringWidth(end), "…") + end
}

// Wrap escapes a sentence, and breaks it into lines between its words.
func Wrap(text string, width int) []string {
	return strings.Split(ansi.Wrap(ui.Escape(text), max(width, 2), ""), "\n")
}

// Paragraph is [Wrap] in a style.
func Paragraph(o *ui.Output, style lipgloss.Style, text string, width int) (lines []string) {
	for _, line := range Wrap(text, width) {
		lines = append(lines, o.Paint(style, line))
	}
	return lines
}

// JoinIfRoom adds text to the last of some lines, or else as a line of its own.
func JoinIfRoom(lines []string, text string, width int) []string {
	last := len(lines) - 1
	joined := lines[last] + "  " + text
	if ansi.StringWidth(joined) > width {
		return append(lines, text)
	}
	return append(lines[:last], joined)
}

// Resize cuts or pads lines to exactly n.
func Resize(lines []string, n int) []string {
	return append(lines, make([]string, max(0, n-len(lines)))...)[:n]
}

// Frame cuts or pads lines, which must be escaped already, to fill a window.
func Frame(lines []string, width, height int) string {
	lines = Resize(lines, height)
	for i, line := range lines {
		lines[i] = Fit(line, width)
	}
	return strings.Join(lines, "\n")
}

// A Pen holds a style's escape codes, since lipgloss takes too long over a million rows.
// The zero value changes nothing.
type Pen struct{ before, after string }

// NewPen returns the pen that paints as o would in a style.
func NewPen(o *ui.Output, style lipgloss.Style) Pen {
	before, after, _ := strings.Cut(o.Paint(style, "x"), "x")
	return Pen{before, after}
}

// Paint styles one line of text that is already escaped.
func (p Pen) Paint(text string) string {
	if text == "" {
		return ""
	}
	return p.before + text + p.after
}
