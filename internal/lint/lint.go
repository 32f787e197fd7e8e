// Package lint finds mistakes in topic designs. It finds the files, has a reader turn each
// into topic uses, has the rules judge those, and sorts the findings.
//
//	model        what passes between the others: uses, documents and findings
//	reader/...   one package for each kind of file, listed in readers.go
//	rules        one value for each kind of mistake, listed in rules/rules.go
//	spelling     the search for topics that only just miss each other
//	baseline     the findings that a project has put up with
//	report       the formats for programs: JSON, SARIF and GitHub's
//	plan         the format of mq.yaml, which mq route reads too
//	parallel     the loop that spreads files over the processors
//	partial      topics that are known only in part
//	placeholder  topics with a {name} in place of a level
package lint

import (
	"cmp"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/parallel"
	"example.com/mq/internal/lint/rules"
	"example.com/mq/internal/mqtt/dialect"
)

// Options says how to judge a project.
type Options struct {
	// Like is the broker whatever a plan names, and DefaultLike the one where none is named. Either may be nil.
	Like, DefaultLike *dialect.Dialect
	Disabled          []string // the ids of rules
}

// Check returns the findings in a project, in the order of their places. A plan whose
// expectations cannot all be tested is added to the project's Errors.
func Check(p *Project, options Options) []*model.Finding {
	found := make([][]*model.Finding, len(p.readings))
	inTests := make([][]*model.Finding, len(p.readings))
	faults := make([]error, len(p.readings))
	parallel.For(len(p.readings), func(i int) {
		for _, document := range p.readings[i].documents {
			findings, err := rules.Check(document, cmp.Or(options.Like, document.Like, options.DefaultLike, dialect.Standard))
			if document.Test {
				inTests[i] = append(inTests[i], findings...)
			} else {
				found[i] = append(found[i], findings...)
			}
			faults[i] = cmp.Or(faults[i], err)
		}
	})
	for i, fault := range faults {
		if fault != nil && p.readings[i].err == nil {
			p.Errors = append(p.Errors, fault)
			p.skip(p.readings[i].path, fault)
		}
	}
	p.withholdTestFindings(inTests)
	findings := rules.CheckProject(withoutTests(p.Uses), withoutIncludedRepeats(found), options.Disabled)
	findings = suppress(findings, options.Disabled)
	// A file that is named twice or included, or a YAML alias, gives the same finding more than
	// once. Such repeats can differ in their fix, and the stable sort keeps the first.
	slices.SortStableFunc(findings, compareFindings)
	return slices.CompactFunc(findings, func(a, b *model.Finding) bool { return compareFindings(a, b) == 0 })
}

func compareFindings(a, b *model.Finding) int {
	return cmp.Or(model.ComparePlaces(a.Place, b.Place), strings.Compare(a.Rule, b.Rule), strings.Compare(a.Message, b.Message))
}
