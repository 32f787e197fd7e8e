package match

import (
	"slices"
	"strconv"
	"strings"
)

// A Relation says how the topics that one filter matches stand to another's.
type Relation string

// The relations of a filter A to a filter B.
const (
	Equal    Relation = "equal"    // they match the same topics
	Subset   Relation = "subset"   // B matches all of A's topics, and more
	Superset Relation = "superset" // A matches all of B's topics, and more
	Overlap  Relation = "overlap"  // they share topics, and each has its own
	Disjoint Relation = "disjoint" // they share none
)

// A Comparison is a relation and the topics that prove it. A field is empty
// when there is no such topic.
type Comparison struct {
	Relation Relation
	Both     string // a topic that both filters match
	OnlyA    string // a topic that only A matches
	OnlyB    string // a topic that only B matches
}

// Compare relates the pattern of a to the pattern of b. Like [Common] and
// [Uncovered], it reasons about topics of any length, ignoring [MaxLength].
func Compare(a, b Filter) Comparison {
	both, haveCommon := Common(a, b)
	onlyA, aHasMore := Uncovered(a, b)
	onlyB, bHasMore := Uncovered(b, a)
	c := Comparison{Both: both, OnlyA: onlyA, OnlyB: onlyB}
	switch {
	case !haveCommon:
		c.Relation = Disjoint
	case aHasMore && bHasMore:
		c.Relation = Overlap
	case aHasMore:
		c.Relation = Superset
	case bHasMore:
		c.Relation = Subset
	default:
		c.Relation = Equal
	}
	return c
}

// exampleLevel stands where an example topic may hold anything.
const exampleLevel = "x"

// Common returns a topic that both filters match, if there is one.
func Common(a, b Filter) (topic string, found bool) {
	// A common topic is at least as deep as each filter's fixed levels, and holds
	// their literals. That leaves one candidate, or one level more when the
	// candidate is the empty string, which is no topic.
	a, b = underSameRules(a, b)
	levels, _ := overlay(a, b)
	for i, level := range levels {
		if level == SingleLevel {
			levels[i] = exampleLevel
		}
	}
	if isEmptyTopic(levels) {
		levels = append(levels, exampleLevel)
	}
	topic = a.dots.Join(levels)
	if !a.Match(topic) || !b.Match(topic) {
		return "", false
	}
	return topic, true
}

// Intersect returns a plain filter for exactly the topics that both match, if there are any.
func Intersect(a, b Filter) (both Filter, found bool) {
	if _, haveCommon := Common(a, b); !haveCommon {
		return Filter{}, false
	}
	a, b = underSameRules(a, b)
	levels, open := overlay(a, b)
	if open {
		levels = append(levels, MultiLevel)
	}
	return Filter{text: a.dots.Join(levels), topicRules: a.topicRules}, true
}

func underSameRules(a, b Filter) (Filter, Filter) {
	rules := a.mergeRules(b.topicRules)
	return a.under(rules), b.under(rules)
}

// overlay lays the fixed levels of two filters over each other, with literals on
// top, and reports whether both go on with #.
func overlay(a, b Filter) (levels []string, open bool) {
	levels, openA := a.fixedLevels()
	levelsB, openB := b.fixedLevels()
	for i, level := range levelsB {
		if i == len(levels) {
			levels = append(levels, level)
		} else if level != SingleLevel {
			levels[i] = level
		}
	}
	return levels, openA && openB
}

// Uncovered returns a topic that f matches and none of the others do. When
// there is none, the others cover f, though perhaps only together: a/# is
// covered by a and a/+/#.
func Uncovered(f Filter, others ...Filter) (topic string, found bool) {
	// Under each wildcard of f, the hardest topic to cover has a level that no
	// other filter names. So there is one candidate for each depth, and the
	// search walks down it, keeping the other filters that still match.
	for _, other := range others {
		f.topicRules = f.mergeRules(other.topicRules)
	}
	covering := make([][]string, len(others))
	for i, other := range others {
		covering[i] = other.under(f.topicRules).pathLevels()
	}
	fixed, open := f.fixedLevels()
	if len(fixed) == 0 && !open {
		return "", false
	}
	var levels []string
	for depth := 0; ; depth++ {
		if depth >= len(fixed) && !isEmptyTopic(levels) {
			if !slices.ContainsFunc(covering, func(r []string) bool { return len(r) == depth || isOpenAt(r, depth) }) {
				return f.dots.Join(levels), true
			}
			if !open {
				return "", false
			}
		}
		var level string
		if depth < len(fixed) && fixed[depth] != SingleLevel {
			level = fixed[depth]
		} else {
			level = unnamedLevel(covering, depth)
		}
		levels = append(levels, level)
		covering = slices.DeleteFunc(covering, func(r []string) bool { return !f.admits(r, depth, level) })
		if slices.ContainsFunc(covering, func(r []string) bool { return isOpenAt(r, depth) }) {
			return "", false
		}
	}
}

// fixedLevels returns the pattern's levels before any #, and whether it has one.
func (f Filter) fixedLevels() (levels []string, open bool) {
	levels = f.pathLevels()
	if last := len(levels) - 1; last >= 0 && levels[last] == MultiLevel {
		return levels[:last], true
	}
	return levels, false
}

func isEmptyTopic(levels []string) bool {
	return len(levels) == 0 || len(levels) == 1 && levels[0] == ""
}

func isOpenAt(pattern []string, depth int) bool {
	return depth < len(pattern) && pattern[depth] == MultiLevel
}

// admits reports whether the pattern lets level through at this depth.
func (r topicRules) admits(pattern []string, depth int, level string) bool {
	if depth >= len(pattern) {
		return false
	}
	if startsWithWildcard(pattern[depth]) {
		return depth > 0 || !r.hides(level)
	}
	return pattern[depth] == level
}

// unnamedLevel returns a level that no pattern has at this depth.
func unnamedLevel(patterns [][]string, depth int) string {
	named := map[string]bool{}
	for _, pattern := range patterns {
		if depth < len(pattern) && strings.HasPrefix(pattern[depth], exampleLevel) {
			named[pattern[depth]] = true
		}
	}
	level := exampleLevel
	for n := 2; named[level]; n++ {
		level = exampleLevel + strconv.Itoa(n)
	}
	return level
}
