package lint

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/mq/internal/text/textfile"
)

// A Finding is one mistake. Users' text in its sentences is quoted.
type Finding struct {
	Rule *Rule
	textfile.Place
	Message string
	Fix     string
	Example string // a topic that proves it, if one does

	subject subject
	repeat  bool // it comes from one turn of a loop
}

// A subject is what a finding is about.
type subject struct {
	textfile.Value
	// statement is the first line of the shell command that holds it, or zero.
	statement int
}

// find makes a finding at a byte of the subject.
func (s subject) find(r *Rule, offset int, format string, args ...any) *Finding {
	return &Finding{Rule: r, Place: s.At(offset), Message: fmt.Sprintf(format, args...), subject: s}
}

func (f *Finding) fix(format string, args ...any) *Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

func (f *Finding) proof(topic string) *Finding {
	f.Example = topic
	return f
}

// tidy sorts the findings, and drops repeats, those that are turned off, and
// warnings about what has an error.
func tidy(findings []*Finding, disabled []string) []*Finding {
	wrong, comments := map[subject]bool{}, directives{}
	for _, f := range findings {
		wrong[f.subject] = wrong[f.subject] || f.Rule.Severity == Error
	}
	findings = slices.DeleteFunc(findings, func(f *Finding) bool {
		return f.Rule.Severity == Warning && wrong[f.subject] || slices.Contains(disabled, f.Rule.ID) || comments.silence(f)
	})
	order := func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.File.Path, b.File.Path), a.Line-b.Line, a.Offset-b.Offset, cmp.Compare(a.Rule.ID, b.Rule.ID), cmp.Compare(a.Message, b.Message))
	}
	slices.SortFunc(findings, order)
	return slices.CompactFunc(findings, func(a, b *Finding) bool { return order(a, b) == 0 })
}
