// Package nearmiss decides which topics a filter only just misses, for mq lint and
// mq sub --why. Lint looks a filter's folded form and variants up in an index of
// declared topics, and a [Finder] tries them on one topic at a time.
package nearmiss

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mq/pkg/match"
)

// Fold removes from a filter what typing mistakes change: case, spaces, empty levels and the $.
func Fold(f match.Filter) match.Filter {
	var levels []string
	for _, level := range f.Levels() {
		if folded := foldLevel(level); folded != "" {
			levels = append(levels, folded)
		}
	}
	return FromLevels(levels)
}

func foldLevel(level string) string {
	return strings.Map(func(r rune) rune {
		if r == '$' || isBlank(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, level)
}

func isBlank(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }

// FromLevels joins levels into a filter. If that is not valid it returns the zero filter, which matches nothing.
func FromLevels(levels []string) match.Filter {
	f, _ := match.Rules{NoQueue: true}.Parse(strings.Join(levels, "/"))
	return f
}

// maxVaried bounds the depth of a filter whose variants are tried, as each costs its length.
const maxVaried = 32

// UnevenVariants returns f with one more, or one fewer, of a + that it has.
func UnevenVariants(f match.Filter) (variants []match.Filter) {
	levels := f.Levels()
	for i, level := range levels {
		if level == match.SingleLevel && len(levels) <= maxVaried && (i == 0 || levels[i-1] != level) {
			longer := FromLevels(slices.Insert(f.Levels(), i, level))
			shorter := FromLevels(slices.Delete(f.Levels(), i, i+1))
			variants = append(variants, longer, shorter)
		}
	}
	return variants
}

// DepthVariants returns f with any one level added or taken out.
func DepthVariants(f match.Filter) (variants []match.Filter) {
	depth := len(f.Levels())
	for i := 0; i <= depth && depth <= maxVaried; i++ {
		variants = append(variants, FromLevels(slices.Insert(f.Levels(), i, match.SingleLevel)))
		if i < depth && depth > 2 {
			variants = append(variants, FromLevels(slices.Delete(f.Levels(), i, i+1)))
		}
	}
	return variants
}
