package lint

import (
	"fmt"
	"strings"

	"example.com/mq/internal/lint/model"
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

	before, after := sourceAround(f)
	line, caret := o.PointAt(before, after, style)
	number := fmt.Sprintf("%5d", f.Line)
	gutter := ui.Pad("", len(number))
	fmt.Fprintf(&b, "%s %s\n%s %s\n", o.Paint(ui.Faint, number+" |"), line, o.Paint(ui.Faint, gutter+" |"), caret)
	if f.Example != "" {
		fmt.Fprintf(&b, "%s %s\n", o.Paint(ui.Faint, gutter+" = example:"), o.Paint(ui.Accent, ui.Shorten(f.Example, 200)))
	}
	if f.Fix != "" {
		fmt.Fprintf(&b, "%s %s\n", o.Paint(ui.Faint, gutter+" = fix:"), o.Paint(ui.Good, ui.Escape(f.Fix)))
	}
	return b.String() + "\n"
}

// sourceAround returns the finding's line on either side of its place, with spaces for tabs.
func sourceAround(f *model.Finding) (before, after string) {
	const widest = 2000 // more bytes than any screen shows on either side of a caret
	source, at := f.Source(), len(f.Before())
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
