package spelling

import (
	"example.com/mq/internal/lint/partial"
	"example.com/mq/pkg/match"
)

// A pattern is a filter that was made from a spelling, in order to look it up among others.
type pattern struct {
	*spelling
	filter match.Filter // zero if the levels make no valid filter
}

// newPattern joins levels, with + for each one that has unknowns.
func newPattern(s *spelling, levels []string) pattern {
	// An unknown may start with $, and so may the last level of a reversed text.
	return pattern{s, partial.WidenLevels(match.Rules{WildcardsMatchReserved: true}, levels)}
}

// eachOverlap visits each pair of one of these and one of those that have a topic in common.
// A pattern with wildcards is never looked up among those without: that would visit most of them.
func eachOverlap(these, those []pattern, visit func(this, that pattern)) {
	if len(these) == 0 || len(those) == 0 {
		return
	}
	var wildThese, wildThose patternIndex
	plainThose := map[string][]pattern{}
	for _, this := range these {
		if this.filter.HasWildcard() {
			wildThese.add(this)
		}
	}
	for _, that := range those {
		if that.filter.HasWildcard() {
			wildThose.add(that)
			continue
		}
		text := that.filter.Pattern()
		plainThose[text] = appendUpToLimit(plainThose[text], that)
		wildThese.each(that, func(this pattern) { visit(this, that) })
	}
	delete(plainThose, "")
	for _, this := range these {
		for _, that := range plainThose[this.filter.Pattern()] {
			visit(this, that)
		}
		wildThose.each(this, func(that pattern) { visit(this, that) })
	}
}

// maxAlike bounds the patterns that are kept for one filter, so that the pairs stay in proportion to the patterns.
const maxAlike = 64

func appendUpToLimit(alike []pattern, p pattern) []pattern {
	if len(alike) == maxAlike {
		return alike
	}
	return append(alike, p)
}

type patternIndex struct {
	match.Index[[]pattern]
	found [][]pattern // reused from one lookup to the next
}

func (x *patternIndex) add(p pattern) {
	alike, _ := x.Get(p.filter)
	x.Set(p.filter, appendUpToLimit(alike, p))
}

func (x *patternIndex) each(p pattern, visit func(pattern)) {
	switch {
	case x.Len() == 0 || p.filter == match.Filter{}:
		return
	case p.filter.HasWildcard():
		x.found = x.AppendOverlapping(x.found[:0], p.filter)
	default:
		x.found = x.AppendMatches(x.found[:0], p.filter.Pattern())
	}
	for _, alike := range x.found {
		for _, other := range alike {
			visit(other)
		}
	}
}
