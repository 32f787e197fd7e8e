package spelling

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// A pattern is a filter that was made from a spelling, in order to look it up among others.
type pattern struct {
	*spelling
	filter []string // its levels
}

// newPattern takes each level that has unknowns as a +.
func newPattern(s *spelling, levels []string) pattern {
	if slices.ContainsFunc(levels, model.HasUnknown) {
		levels = slices.Clone(levels)
		for i, level := range levels {
			if model.HasUnknown(level) {
				levels[i] = match.SingleLevel
			}
		}
	}
	return pattern{s, levels}
}

// eachOverlap visits groups in which each of these has a topic in common with each of those. Every
// such pair is in exactly one group. An unknown may start with $, so wildcards match that too.
//
// A [match.Index] would give the pairs one by one, and a/+/N with a/M/+ make too many for that.
// A test holds the groups to the matcher's verdicts.
func eachOverlap(these, those []pattern, visit func(these, those []pattern)) {
	overlapFrom(0, slices.Clone(these), slices.Clone(those), func(these, those []pattern) {
		if len(these) > 0 && len(those) > 0 {
			visit(these, those)
		}
	})
}

// overlapFrom takes patterns that overlap in the levels before one. It reorders them.
func overlapFrom(level int, these, those []pattern, visit func(these, those []pattern)) {
	if len(these) == 0 || len(those) == 0 {
		return
	}
	a, b := sortByLevel(these, level), sortByLevel(those, level)
	visit(a.of(multiLevel, name), b.of(multiLevel, multiLevel))
	visit(a.of(multiLevel, multiLevel), b.of(ended, name))
	visit(a.of(ended, ended), b.of(ended, ended))

	// Each step reorders what it is given, so the narrower ones come first.
	theseNamed, thoseNamed := a.of(name, name), b.of(name, name)
	for len(theseNamed) > 0 && len(thoseNamed) > 0 {
		first := max(theseNamed[0].filter[level], thoseNamed[0].filter[level])
		var theseAlike, thoseAlike []pattern
		theseAlike, theseNamed = cutName(theseNamed, level, first)
		thoseAlike, thoseNamed = cutName(thoseNamed, level, first)
		overlapFrom(level+1, theseAlike, thoseAlike, visit)
	}
	overlapFrom(level+1, a.of(name, name), b.of(singleLevel, singleLevel), visit)
	overlapFrom(level+1, a.of(singleLevel, singleLevel), b.of(singleLevel, name), visit)
}

// A levelKind is what a pattern has at some level.
type levelKind int

const (
	multiLevel levelKind = iota
	ended
	singleLevel
	name
)

func (p pattern) kindAt(level int) levelKind {
	switch {
	case level == len(p.filter):
		return ended
	case p.filter[level] == match.MultiLevel:
		return multiLevel
	case p.filter[level] == match.SingleLevel:
		return singleLevel
	}
	return name
}

// sortedPatterns are in the order of their kinds at one level, and then of their names.
type sortedPatterns struct {
	all    []pattern
	starts [name + 2]int
}

func sortByLevel(patterns []pattern, level int) sortedPatterns {
	slices.SortFunc(patterns, func(p, q pattern) int {
		pKind, qKind := p.kindAt(level), q.kindAt(level)
		if pKind == name && qKind == name {
			return strings.Compare(p.filter[level], q.filter[level])
		}
		return cmp.Compare(pKind, qKind)
	})
	sorted := sortedPatterns{all: patterns}
	for kind := range sorted.starts {
		sorted.starts[kind] = sort.Search(len(patterns), func(i int) bool { return patterns[i].kindAt(level) >= levelKind(kind) })
	}
	return sorted
}

// of returns the patterns of a range of kinds.
func (s *sortedPatterns) of(first, last levelKind) []pattern {
	return s.all[s.starts[first]:s.starts[last+1]]
}

// cutName returns the patterns that have a name at a level, and those that come after them.
func cutName(sorted []pattern, level int, wanted string) (alike, rest []pattern) {
	start := 0
	for start < len(sorted) && sorted[start].filter[level] < wanted {
		start++
	}
	end := start
	for end < len(sorted) && sorted[end].filter[level] == wanted {
		end++
	}
	return sorted[start:end], sorted[end:]
}
