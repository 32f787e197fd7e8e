package rules

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/spelling"
	"example.com/mq/internal/text/words"
)

// This file has what is judged across all the files of a project.

// CheckProject adds the findings that take all the uses of a project to those of its documents, and
// takes out those that the project shows to be a convention. It leaves out the rules that are disabled.
func CheckProject(uses []model.ListedUse, findings []*model.Finding, disabled []string) []*model.Finding {
	findings = withoutConventions(uses, findings)
	for _, rule := range All {
		if rule.runOnProject == nil || slices.Contains(disabled, rule.ID) {
			continue
		}
		for _, f := range rule.runOnProject(uses) {
			f.Rule, f.Severity = rule.ID, rule.Severity
			findings = append(findings, f)
		}
	}
	return findings
}

var nearMiss = &Rule{
	ID:       "near-miss",
	Severity: model.Warning,
	Doc:      "Two topics that only just miss each other",
	Help: "Two topics differ only by letter case, a slash, a level or a typo, so messages that were meant for one " +
		"go to the other. Make the two places agree.",
	runOnProject: findNearMisses,
}

func findNearMisses(uses []model.ListedUse) (findings []*model.Finding) {
	usual := sync.OnceValue(func() *conventions { return conventionsOf(uses) })
	for _, miss := range spelling.Find(uses, func(text string) bool { return usual().explain(text) }) {
		text, other := model.ShowUnknowns(miss.Use.Topic), model.ShowUnknowns(miss.Other.Topic)
		place := fmt.Sprintf("%s:%d", miss.Other.File.Path, miss.Other.Line)
		format := "%.120q looks like another spelling of %.120q at %s; they differ by %s"
		switch {
		case miss.Orphans && miss.Use.Role == model.Publish:
			format = "nothing receives %.120q, and nothing feeds %.120q at %s; they differ by %s"
		case miss.Orphans:
			format = "nothing feeds %.120q, and nothing receives %.120q at %s; they differ by %s"
		}
		mended := model.ShowUnknowns(miss.Mended)
		f := miss.Use.Finding(firstDifference(miss.Use.Text, miss.Mended), format, text, other, place, strings.Join(words.Of(miss.Causes), " and "))
		f.Related = &miss.Other.Subject
		findings = append(findings, f.WithFix("write %.120q here, or correct the other", mended))
	}
	return findings
}

// firstDifference returns the start of the first level of text that mended does not have.
func firstDifference(text, mended string) (offset int) {
	for i := range min(len(text), len(mended)) {
		if text[i] != mended[i] {
			break
		}
		if text[i] == '/' && i+1 < len(text) {
			offset = i + 1
		}
	}
	return offset
}
