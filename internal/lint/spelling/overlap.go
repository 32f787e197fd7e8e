package spelling

import (
	"strings"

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
//
// A wildcard in a lookup visits every name that the index has at that level. So of each pair,
// the one whose first wildcard comes earlier is put in an index, and the other is looked up.
func eachOverlap(these, those []pattern, visit func(this, that pattern)) {
	if len(these) == 0 || len(those) == 0 {
		return
	}
	var earlierThese, earlierThose patternIndex
	wildThese, plainThese := byFirstWildcard(these)
	wildThose, plainThose := byFirstWildcard(those)
	for level := range wildThese {
		for _, that := range wildThose[level] {
			earlierThese.each(that, func(this pattern) { visit(this, that) })
			earlierThose.add(that)
		}
		for _, this := range wildThese[level] {
			earlierThose.each(this, func(that pattern) { visit(this, that) })
			earlierThese.add(this)
		}
	}
	byText := make(map[string][]pattern, len(plainThose))
	for _, that := range plainThose {
		earlierThese.each(that, func(this pattern) { visit(this, that) })
		byText[that.filter.Pattern()] = appendUpToLimit(byText[that.filter.Pattern()], that)
	}
	for _, this := range plainThese {
		earlierThose.each(this, func(that pattern) { visit(this, that) })
		for _, that := range byText[this.filter.Pattern()] {
			visit(this, that)
		}
	}
}

// byFirstWildcard sorts valid patterns by the level of their first wildcard.
func byFirstWildcard(patterns []pattern) (wild [maxLevels + 1][]pattern, plain []pattern) {
	for _, p := range patterns {
		text := p.filter.Pattern()
		if at := strings.IndexAny(text, match.SingleLevel+match.MultiLevel); at >= 0 {
			level := strings.Count(text[:at], "/")
			wild[level] = append(wild[level], p)
		} else if text != "" {
			plain = append(plain, p)
		}
	}
	return wild, plain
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
	if x.Len() == 0 {
		return
	}
	x.found = x.AppendOverlapping(x.found[:0], p.filter)
	for _, alike := range x.found {
		for _, other := range alike {
			visit(other)
		}
	}
}
