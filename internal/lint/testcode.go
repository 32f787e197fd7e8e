package lint

import (
	"slices"

	"example.com/mq/internal/lint/model"
)

// withholdTestFindings takes each reading's findings in a program's tests, which are not
// reported. A file that has any counts as skipped, so that it does not pass in silence.
func (p *Project) withholdTestFindings(found [][]*model.Finding) {
	for i, r := range p.readings {
		if len(found[i]) > 0 {
			first := found[i][0]
			p.skip(r.path, first.Errorf("%s is not reported in a test, which may expect a refusal", first.Rule))
		}
	}
}

func withoutTests(uses []model.ListedUse) []model.ListedUse {
	return slices.DeleteFunc(slices.Clone(uses), func(u model.ListedUse) bool { return u.Document.Test })
}
