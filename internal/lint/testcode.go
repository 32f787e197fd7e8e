package lint

import (
	"slices"

	"example.com/mq/internal/lint/model"
)

// withholdTestFindings takes the findings of each reading, and drops those in a
// program's tests. A file that has any counts as skipped, so that it does not pass in silence.
func (p *Project) withholdTestFindings(found [][]*model.Finding) {
	for i, r := range p.readings {
		if len(found[i]) > 0 && slices.ContainsFunc(r.documents, func(d *model.Document) bool { return d.Test }) {
			first := found[i][0]
			p.skip(r.path, first.Errorf("%s is not reported in a test, which may expect a refusal", first.Rule))
			found[i] = nil
		}
	}
}

func withoutTests(uses []model.ListedUse) []model.ListedUse {
	return slices.DeleteFunc(slices.Clone(uses), func(u model.ListedUse) bool { return u.Document.Test })
}
