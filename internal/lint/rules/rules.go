// Package rules judges the topic uses that readers find.
//
// To add a rule, declare a [Rule] in the file for its subject, list it in [All], and give
// it an entry in docs/lint-rules.md. Its run function gets a checker, which has the
// document with each use parsed, and calls report for each mistake.
//
// Rules do not depend on each other or on their order. What several need, such as an
// index of the declared topics, is worked out once by the checker. Rules that compare
// uses find their candidates through an index, and never try every pair.
//
// A false alarm is worse than a miss: what cannot be known is never reported.
package rules

import (
	"slices"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/textfile"
)

// A Rule finds one kind of mistake.
type Rule struct {
	ID       string
	Severity model.Severity
	Doc      string // one line that names the mistake
	Help     string // what goes wrong, and what to do about it
	// A rule has one of these two. The first judges one document, and the second the uses of all.
	run          func(*checker)
	runOnProject func([]model.ListedUse) []*model.Finding
	// perIteration is set when each iteration of an unrolled loop can make a mistake of its own
	// at one place. Otherwise a place in a loop gets only the rule's first finding.
	perIteration bool
}

// All lists every rule, in the order of SARIF's table.
var All = []*Rule{
	invalidFilter,
	invalidTopic,
	shellExpansion,
	yamlComment,
	limit,
	unsupported,
	expectation,
	aclDenied,
	shareNoLocal,
	foreignWildcard,
	emptyLevel,
	whitespace,
	catchAll,
	reservedTopic,
	nearMiss,
	duplicate,
	redundant,
	overlap,
	deadFilter,
	unheardTopic,
	unevenDepth,
	sharePerInstance,
	shareSplit,
	shareRetained,
	shareQoS0,
	aclShare,
	aclShadowed,
	aclNoUsers,
	aclOpenPattern,
	aclPlaceholder,
	artemisRole,
	artemisAddress,
}

// IDs returns the id of every rule.
func IDs() []string {
	ids := make([]string, len(All))
	for i, rule := range All {
		ids[i] = rule.ID
	}
	return ids
}

// Check runs every rule on a document, for the broker like. With an error, which means
// that a plan's expectations could not all be tested, it still returns the other findings.
func Check(document *model.Document, like *dialect.Dialect) ([]*model.Finding, error) {
	c := newChecker(document, like)
	err := c.publishExpected()
	for _, rule := range All {
		if rule.run == nil {
			continue
		}
		c.rule = rule
		before := len(c.findings)
		rule.run(c)
		if !rule.perIteration {
			c.findings = append(c.findings[:before], withoutUnrolledRepeats(c.findings[before:])...)
		}
	}
	return c.findings, err
}

// withoutUnrolledRepeats drops those of one rule's findings that come from unrolling a
// loop, where an earlier finding is about the same word.
func withoutUnrolledRepeats(findings []*model.Finding) []*model.Finding {
	if !slices.ContainsFunc(findings, func(f *model.Finding) bool { return f.Subject.Unrolled }) {
		return findings
	}
	var kept []*model.Finding
	seen := map[textfile.Place]bool{}
	for _, f := range findings {
		if !f.Subject.Unrolled || !seen[f.Subject.Place] {
			kept = append(kept, f)
		}
		seen[f.Subject.Place] = true
	}
	return kept
}
