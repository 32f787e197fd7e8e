package lint

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// suppress drops those of one file's findings whose rule is turned off, by a flag or by a comment.
// It also drops the warnings about a text that has an error, even if that error is turned off.
func suppress(findings []*model.Finding, disabled []string) []*model.Finding {
	hasError := map[textfile.Value]bool{}
	for _, f := range findings {
		if f.Severity == model.Error {
			hasError[f.Subject.Value] = true
		}
	}
	comments := directives{}
	return slices.DeleteFunc(findings, func(f *model.Finding) bool {
		if f.Severity == model.Warning && hasError[f.Subject.Value] {
			return true
		}
		return slices.Contains(disabled, f.Rule) || comments.silences(f)
	})
}

// A directive is a comment that turns rules off.
type directive struct {
	rules []string
	alone bool // nothing else is on its line
}

func parseDirective(line string) directive {
	code, list, found := strings.Cut(line, "mq-lint disable=")
	code, isComment := strings.CutSuffix(strings.TrimSpace(code), "#")
	if !found || !isComment {
		return directive{}
	}
	list, _, _ = strings.Cut(strings.ReplaceAll(list, ", ", ","), " ")
	return directive{rules: strings.Split(list, ","), alone: code == ""}
}

// directives caches one file's directives by line, since one long line can have many findings.
type directives map[int]directive

func (all directives) at(file *textfile.File, line int) directive {
	d, known := all[line]
	if !known {
		d = parseDirective(textfile.Place{File: file, Line: line}.Source())
		all[line] = d
	}
	return d
}

// silences reports whether a directive turns a finding off. It can be on the finding's
// line, or alone on the line before that one or before the finding's statement.
func (all directives) silences(f *model.Finding) bool {
	if slices.Contains(all.at(f.File, f.Line).rules, f.Rule) {
		return true
	}
	for _, line := range []int{f.Line - 1, int(f.Subject.Statement) - 1} {
		if d := all.at(f.File, line); d.alone && slices.Contains(d.rules, f.Rule) {
			return true
		}
	}
	return false
}
