package ui

import (
	"fmt"
	"strings"

	"example.com/mq/internal/lint"
)

// Finding reads like a compiler's message: the place and the cause, the source
// line with a caret, and the fix. The first line is the same for people and programs.
func (o *Output) Finding(f *lint.Finding) string {
	style := caution.Bold(true)
	if f.Rule.Severity == lint.Error {
		style = alarm
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s %s %s\n", o.paint(strong, fmt.Sprintf("%s:%d:%d:", Escape(f.File.Path), f.Line, f.Column())),
		o.paint(style, string(f.Rule.Severity)+":"), Escape(f.Message), o.paint(faint, "["+f.Rule.ID+"]"))

	before := f.Before()
	line, caret := o.pointAt(untabbed(before[max(0, len(before)-widest):]), untabbed(f.Source()[len(before):min(len(f.Source()), len(before)+widest)]), style)
	number := fmt.Sprintf("%5d", f.Line)
	gutter := pad("", len(number))
	fmt.Fprintf(&b, "%s %s\n%s %s\n", o.paint(faint, number+" |"), line, o.paint(faint, gutter+" |"), caret)
	if f.Example != "" {
		fmt.Fprintf(&b, "%s %s\n", o.paint(faint, gutter+" = example:"), o.paint(wildcard, shorten(f.Example, 200)))
	}
	if f.Fix != "" {
		fmt.Fprintf(&b, "%s %s\n", o.paint(faint, gutter+" = fix:"), o.paint(good, Escape(f.Fix)))
	}
	return b.String() + "\n"
}

// widest is more bytes than any screen shows on either side of a caret.
const widest = 2000

func untabbed(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

// LintSummary counts what a run found.
func (o *Output) LintSummary(r *lint.Result) {
	what := "no findings"
	if len(r.Findings) > 0 {
		what = count(r.Count(lint.Error), "error", "errors") + " and " + count(r.Count(lint.Warning), "warning", "warnings")
	}
	o.Status("%s in %s", what, count(r.Files, "file", "files"))
}
