// Package lint finds mistakes in topic designs. It finds the files, has a reader turn each
// into topic uses, has the rules judge those, and sorts the findings.
//
//	model        what passes between the others: uses, documents and findings
//	reader/...   one package for each kind of file, listed in readers.go
//	rules        one value for each kind of mistake, listed in rules/rules.go
//	report       the formats for programs: JSON, SARIF and GitHub's
//	plan         the format of mq.yaml, which mq route reads too
//	placeholder  topics with a {name} in place of a level
package lint

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/rules"
	"example.com/mq/internal/mqtt/dialect"
)

// Options says what to check, and how.
type Options struct {
	Paths    []string // files and folders; "-" is Stdin
	Stdin    io.Reader
	Type     string           // one of Types, or "" to tell by name and content
	Like     *dialect.Dialect // nil for what a plan names, or else the specification
	Disabled []string         // the ids of rules
	Reader   reader.Options
}

// A Result is the outcome of a run.
type Result struct {
	Findings []*model.Finding
	Files    int     // how many were checked
	Errors   []error // what could not be read
}

// Count returns how many findings have a severity.
func (r *Result) Count(severity model.Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Run checks everything that it can read.
func Run(options Options) *Result {
	result := &Result{}
	options.eachInput(func(in input, err error) {
		if err != nil {
			result.Errors = append(result.Errors, err)
			return
		}
		findings, err := options.check(in)
		result.Findings = append(result.Findings, findings...)
		if err == nil {
			result.Files++
		} else if !in.inFolder || !errors.Is(err, reader.ErrOtherKind) {
			result.Errors = append(result.Errors, err)
		}
	})
	// A file that is named twice, or a YAML alias, gives the same finding more than once.
	// Such repeats can differ in their fix, and the stable sort keeps the first.
	slices.SortStableFunc(result.Findings, compareFindings)
	result.Findings = slices.CompactFunc(result.Findings, func(a, b *model.Finding) bool { return compareFindings(a, b) == 0 })
	return result
}

// check returns the findings in one file. With an error, they are those in the part that could be checked.
func (o *Options) check(in input) ([]*model.Finding, error) {
	var findings []*model.Finding
	documents, firstErr := in.reader.Read(in.file, o.Reader)
	for _, document := range documents {
		found, err := rules.Check(document, cmp.Or(o.Like, document.Like, dialect.Standard))
		findings = append(findings, found...)
		if firstErr == nil {
			firstErr = err
		}
	}
	return suppress(findings, o.Disabled), firstErr
}

func compareFindings(a, b *model.Finding) int {
	order := cmp.Or(strings.Compare(a.File.Path, b.File.Path), a.Line-b.Line, a.Offset-b.Offset)
	if order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.Rule, b.Rule), strings.Compare(a.Message, b.Message))
}
