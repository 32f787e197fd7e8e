package lint

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// suppress drops the findings whose rule is turned off, by a flag or by a comment. It also
// drops the warnings about a text that has an error, even if that error is turned off.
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
		if f.Related != nil && comments.silences(f.Rule, f.Related.Place, f.Related) {
			return true
		}
		return slices.Contains(disabled, f.Rule) || comments.silences(f.Rule, f.Place, f.Subject)
	})
}

// A directive is a comment that turns rules off.
type directive struct {
	all   bool // it names no rule, and so is for every one
	rules []string
	alone bool // nothing else is on its line
}

func (d directive) covers(rule string) bool { return d.all || slices.Contains(d.rules, rule) }

// commentOpeners are those of every language that lint reads, with the longer of two that end alike first.
var commentOpeners = []string{"#", "///", "//", "{/*", "/**", "/*", "<!--", ";"}

func parseDirective(line string) directive {
	code, rest, found := strings.Cut(line, "mq-lint disable")
	if !found {
		return directive{}
	}
	code = strings.TrimSpace(code)
	at := slices.IndexFunc(commentOpeners, func(opener string) bool { return strings.HasSuffix(code, opener) })
	if at < 0 {
		return directive{}
	}
	alone := code == commentOpeners[at]
	list, hasList := strings.CutPrefix(rest, "=")
	if !hasList {
		// Words after it may be rules that lack their =, and must not turn off all the others too.
		rest, _, _ = strings.Cut(rest, " -- ") // a reason
		return directive{all: !strings.ContainsFunc(rest, unicode.IsLetter), alone: alone}
	}
	list = strings.NewReplacer(", ", ",", "*/", " ", "-->", " ", "\t", " ").Replace(list)
	list, _, _ = strings.Cut(list, " ")
	return directive{rules: strings.Split(list, ","), alone: alone}
}

// directives caches the directive of each line, since one long line can have many findings.
type directives map[textfile.Place]directive

func (all directives) at(file *textfile.File, line int) directive {
	place := textfile.Place{File: file, Line: line}
	d, known := all[place]
	if !known {
		d = parseDirective(place.Source())
		all[place] = d
	}
	return d
}

// silences reports whether a directive turns a rule off at a place in a subject. It can be on that
// line or the first one of the subject's statement, or alone on the line before either.
func (all directives) silences(rule string, place textfile.Place, subject *model.Subject) bool {
	for _, line := range []int{place.Line, int(subject.Statement)} {
		before := all.at(place.File, line-1)
		if all.at(place.File, line).covers(rule) || before.alone && before.covers(rule) {
			return true
		}
	}
	return false
}
