package lint

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/plan"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/match"
)

// This file finds the names that nearly match each other, for the rules of coverage.go.

// A side is the subscriptions or the topics of a design, by their place in it.
type side struct {
	exact, folded match.Index[[]int]
	wrong         match.Index[struct{}] // where the names with errors may have been meant to be
}

func (v *coverage) add(s *side, i int, n *name) {
	if !n.usable() {
		s.wrong.Set(v.underRules(branchOf(n.Text)), struct{}{})
		return
	}
	addPlace(&s.exact, n.filter, i)
	addPlace(&s.folded, nearmiss.Fold(n.filter), i)
}

func addPlace(index *match.Index[[]int], f match.Filter, place int) {
	others, _ := index.Get(f)
	index.Set(f, append(others, place))
}

func (s *side) mayMean(f match.Filter) bool { return len(s.wrong.AppendOverlapping(nil, f)) > 0 }

// branchOf returns a filter for all that is under the plain levels that a name starts with.
func branchOf(text string) match.Filter {
	if end := strings.IndexAny(text, "+#{"); end >= 0 {
		text = text[:end]
	}
	f, err := match.Parse(text[:strings.LastIndexByte(text, '/')+1] + match.MultiLevel)
	if err != nil {
		return match.MustParse(match.MultiLevel)
	}
	return f
}

func lookUp(index *match.Index[[]int], f match.Filter) []int {
	return slices.Sorted(slices.Values(slices.Concat(index.AppendOverlapping(nil, f)...)))
}

// nearMiss gives the placeholders the values that the filter asks for, so that
// the reason is about the real difference.
func nearMiss(s *subscription, p *publication) (example, reason string) {
	levels, wanted := strings.Split(p.Text, "/"), s.filter.Levels()
	for i, level := range levels {
		if plan.HasPlaceholder(level) {
			if levels[i] = "x"; len(levels) == len(wanted) && match.CheckTopic(wanted[i]) == nil {
				levels[i] = wanted[i]
			}
		}
	}
	example = strings.Join(levels, "/")
	return example, s.filter.Explain(example).Reason
}
