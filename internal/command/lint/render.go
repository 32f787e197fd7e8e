package lint

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/ui"
)

// renderFinding writes a finding like a compiler's message: the place and the cause, the
// source line with a caret, and the fix. The first line is the same for people and programs.
func renderFinding(o *ui.Output, f *model.Finding) string {
	style := ui.Warning.Bold(true)
	if f.Severity == model.Error {
		style = ui.Error
	}
	var b strings.Builder
	place := o.Paint(ui.Strong, fmt.Sprintf("%s:%d:%d:", ui.Escape(f.File.Path), f.Line, f.Column()))
	severity := o.Paint(style, string(f.Severity)+":")
	fmt.Fprintf(&b, "%s %s %s %s\n", place, severity, ui.Escape(f.Message), o.Paint(ui.Faint, "["+f.Rule+"]"))

	gutter := writeSource(o, &b, f.Place, style)
	if other := f.Related; other != nil {
		place := fmt.Sprintf("%s:%d:%d", ui.Escape(other.File.Path), other.Line, other.Column())
		fmt.Fprintf(&b, "%s %s\n", o.Paint(ui.Faint, gutter+" = other:"), o.Paint(ui.Strong, place))
		gutter = writeSource(o, &b, other.At(0), ui.Accent)
	}
	if f.Example != "" {
		fmt.Fprintf(&b, "%s %s\n", o.Paint(ui.Faint, gutter+" = example:"), o.Paint(ui.Accent, ui.Shorten(f.Example, 200)))
	}
	if f.Fix != "" {
		fmt.Fprintf(&b, "%s %s\n", o.Paint(ui.Faint, gutter+" = fix:"), o.Paint(ui.Good, ui.Escape(f.Fix)))
	}
	return b.String() + "\n"
}

// writeSource writes the line of a place with a caret under it, and returns the blanks that are as wide as its number.
func writeSource(o *ui.Output, b *strings.Builder, at textfile.Place, style lipgloss.Style) (gutter string) {
	before, after := sourceAround(at)
	line, caret := o.PointAt(before, after, style)
	number := fmt.Sprintf("%5d", at.Line)
	gutter = ui.Pad("", len(number))
	fmt.Fprintf(b, "%s %s\n%s %s\n", o.Paint(ui.Faint, number+" |"), line, o.Paint(ui.Faint, gutter+" |"), caret)
	return gutter
}

// sourceAround returns the line on either side of a place, with spaces for tabs.
func sourceAround(place textfile.Place) (before, after string) {
	const widest = 2000 // more bytes than any screen shows on either side of a caret
	source, at := place.Source(), len(place.Before())
	before = source[max(0, at-widest):at]
	after = source[at:min(len(source), at+widest)]
	return expandTabs(before), expandTabs(after)
}

func expandTabs(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

func countFindings(findings []*model.Finding) string {
	if len(findings) == 0 {
		return "no findings"
	}
	return ui.Count(count(findings, model.Error), "error", "errors") + " and " + ui.Count(count(findings, model.Warning), "warning", "warnings")
}
