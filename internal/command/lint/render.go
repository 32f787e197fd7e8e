// Package lint is mq lint: it runs the checks of internal/lint, and prints what they find.
package lint

import (
	"fmt"
	"strings"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/ui"
)

// RenderFinding reads like a compiler's message: the place and the cause, the source
// line with a caret, and the fix. The first line is the same for people and programs.
func RenderFinding(o *ui.Output, f *lint.Finding) string {
	style := ui.Warning.Bold(true)
	if f.Rule.Severity == lint.Error {
		style = ui.Error
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s %s %s\n", o.Paint(ui.Strong, fmt.Sprintf("%s:%d:%d:", ui.Escape(f.File.Path), f.Line, f.Column())),
		o.Paint(style, string(f.Rule.Severity)+":"), ui.Escape(f.Message), o.Paint(ui.Faint, "["+f.Rule.ID+"]"))

	before := f.Before()
	line, caret := o.PointAt(untabbed(before[max(0, len(before)-widest):]), untabbed(f.Source()[len(before):min(len(f.Source()), len(before)+widest)]), style)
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

// widest is more bytes than any screen shows on either side of a caret.
const widest = 2000

func untabbed(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

// RenderSummary counts what a run found.
func RenderSummary(o *ui.Output, r *lint.Result) {
	what := "no findings"
	if len(r.Findings) > 0 {
		what = ui.Count(r.Count(lint.Error), "error", "errors") + " and " + ui.Count(r.Count(lint.Warning), "warning", "warnings")
	}
	o.Status("%s in %s", what, ui.Count(r.Files, "file", "files"))
}
