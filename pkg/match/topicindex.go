package match

import (
	"iter"
	"slices"
	"strings"
)

// A TopicIndex maps topics to values, and finds the topics that a filter
// matches. It is the reverse of an [Index], and what a broker keeps retained
// messages in. Its topics must be valid: see [CheckTopic].
//
// The zero TopicIndex is empty and ready to use. Like a map, it allows
// concurrent readers only while nothing writes. It must not be copied after
// first use.
type TopicIndex[V any] struct {
	root         node[topicEntry[V]]
	size, levels int
	dotted       int // how many topics have a dot
}

type topicEntry[V any] struct {
	topic string
	value V
}

// Len returns the number of topics.
func (x *TopicIndex[V]) Len() int { return x.size }

// LevelCount returns the number of levels in the tree of topics, which its memory
// follows. The topics a/b and a/c make three.
func (x *TopicIndex[V]) LevelCount() int { return x.levels }

// Get returns the value that is stored for topic.
func (x *TopicIndex[V]) Get(topic string) (value V, found bool) {
	if n := x.root.find(topic); n != nil {
		return n.data.value, n.occupied
	}
	return value, false
}

// Set stores value for topic, in place of any earlier one.
func (x *TopicIndex[V]) Set(topic string, value V) {
	n, made := x.root.grow(topic)
	x.levels += made
	if !n.occupied {
		x.size++
		x.dotted += min(strings.Count(topic, dot), 1)
	}
	n.data, n.occupied = topicEntry[V]{topic, value}, true
}

// Delete removes topic, and reports whether it was there.
func (x *TopicIndex[V]) Delete(topic string) bool {
	n := x.root.find(topic)
	if n == nil || !n.occupied {
		return false
	}
	x.levels -= n.vacate()
	x.size--
	x.dotted -= min(strings.Count(topic, dot), 1)
	return true
}

// Matches yields each topic that f matches, with its value, in no fixed order.
// The index must not change during the loop.
func (x *TopicIndex[V]) Matches(f Filter) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		if f.dots == DotsAreText || x.dotted == 0 {
			yieldMatches(&x.root, f.pathLevels(), f.topicRules, yield)
			return
		}
		// The tree is split at slashes alone, so it can only narrow the search.
		yieldMatches(&x.root, f.enclosingLevels(), topicRules{wildcardsMatchReserved: true}, func(topic string, value V) bool {
			return !f.Match(topic) || yield(topic, value)
		})
	}
}

// enclosingLevels returns a pattern that, with dots as text, matches all that f does.
func (f Filter) enclosingLevels() []string {
	if f.dots == DotsAreSlashes {
		return []string{MultiLevel}
	}
	levels := f.Levels()
	if first := slices.IndexFunc(levels, startsWithWildcard); first >= 0 {
		return append(levels[:first], MultiLevel)
	}
	return levels
}

// All yields every topic, reserved ones too, with its value, in no fixed order.
// The index must not change during the loop.
func (x *TopicIndex[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		yieldMatches(&x.root, []string{MultiLevel}, topicRules{wildcardsMatchReserved: true}, yield)
	}
}

// yieldMatches visits what pattern matches below n, until yield returns false.
func yieldMatches[V any](n *node[topicEntry[V]], pattern []string, rules topicRules, yield func(string, V) bool) bool {
	open := isOpenAt(pattern, 0)
	if n.occupied && (open || len(pattern) == 0) && !yield(n.data.topic, n.data.value) {
		return false
	}
	if len(pattern) == 0 {
		return true
	}
	rest := pattern[1:]
	if !startsWithWildcard(pattern[0]) {
		child := n.literal(pattern[0])
		return child == nil || yieldMatches(child, rest, rules, yield)
	}
	if open {
		rest = pattern
	}
	for child := range n.eachLiteral {
		if n.parent == nil && rules.hides(child.level) {
			continue
		}
		if !yieldMatches(child, rest, rules, yield) {
			return false
		}
	}
	return true
}
