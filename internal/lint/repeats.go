package lint

import (
	"slices"

	"example.com/mq/internal/lint/model"
)

// withoutIncludedRepeats takes the findings of each reading, and returns them all in one list. A file
// that several others include, each with its own values, has its mistake reported for only one of them.
func withoutIncludedRepeats(found [][]*model.Finding) (kept []*model.Finding) {
	type mistake struct {
		rule, path   string
		line, offset int
	}
	mistakeOf := func(f *model.Finding) mistake { return mistake{f.Rule, f.File.Path, f.Line, f.Offset} }
	reporter := map[mistake]int{}
	for i, findings := range slices.Backward(found) {
		for _, f := range findings {
			if f.Subject.Unrolled {
				reporter[mistakeOf(f)] = i
			}
		}
	}
	// A mistake that is there whatever the values is reported without them.
	for i, findings := range found {
		for _, f := range findings {
			if _, isRepeated := reporter[mistakeOf(f)]; isRepeated && !f.Subject.Unrolled {
				reporter[mistakeOf(f)] = i
			}
		}
	}
	for i, findings := range found {
		for _, f := range findings {
			if !f.Subject.Unrolled || reporter[mistakeOf(f)] == i {
				kept = append(kept, f)
			}
		}
	}
	return kept
}
