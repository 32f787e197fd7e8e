// Package partial compares topics and filters that are known only in part. Their
// placeholders and unknowns are all marks, as in a [model.ListedUse].
package partial

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// Levels returns the levels of a text, without its $share/NAME/. It is false if the text is not a valid filter.
func Levels(text string) ([]string, bool) {
	f, err := match.Parse(text)
	return strings.Split(f.Pattern(), "/"), err == nil
}

// Widen returns the filter that has a + for each level with unknowns, and no group. It is zero if the text is not valid.
func Widen(text string) match.Filter {
	levels, _ := Levels(text)
	return widenLevels(levels)
}

func widenLevels(levels []string) match.Filter {
	var text strings.Builder
	for i, level := range levels {
		if i > 0 {
			text.WriteByte('/')
		}
		if model.HasUnknown(level) {
			level = match.SingleLevel
		}
		text.WriteString(level)
	}
	f, _ := match.Rules{NoShare: true, NoQueue: true}.Parse(text.String())
	return f
}

// IsWildcard reports whether a level is + or #.
func IsWildcard(level string) bool { return level == match.SingleLevel || level == match.MultiLevel }

// Fits reports whether a level with unknowns can turn out as a plain one.
func Fits(level, plain string) bool {
	parts := strings.Split(model.FillUnknowns(level, "/"), "/")
	last := len(parts) - 1
	if last == 0 {
		return level == plain
	}
	rest, found := strings.CutPrefix(plain, parts[0])
	for _, part := range parts[1:last] {
		if found {
			_, rest, found = strings.Cut(rest, part)
		}
	}
	return found && strings.HasSuffix(rest, parts[last])
}

// StartsUnknown reports whether a level starts with an unknown.
func StartsUnknown(level string) bool { return strings.HasPrefix(model.FillUnknowns(level, "/"), "/") }

// EndsUnknown reports whether a level ends with an unknown.
func EndsUnknown(level string) bool { return strings.HasSuffix(model.FillUnknowns(level, "/"), "/") }

// Overlaps reports whether a text may have a topic in common with f. An unknown stays within its
// level, except at the start of the text, where it is usually a prefix of several. A policy's * crosses levels anywhere.
func Overlaps(text string, f match.Filter) bool {
	levels, valid := Levels(text)
	if !valid {
		return false
	}
	at := slices.IndexFunc(levels, func(level string) bool { return strings.ContainsRune(level, model.AnyText) })
	if at < 0 && StartsUnknown(levels[0]) {
		at = 0
	}
	if overlapsLevelByLevel(levels, f) {
		return true
	}
	if at < 0 {
		return false
	}
	// The level is cut in two at its first unknown, and ever more unknown levels go between the halves.
	unknown := string(model.Unknown)
	before, after, _ := strings.Cut(model.FillUnknowns(levels[at], unknown), unknown)
	for added := range len(f.Levels()) {
		between := slices.Repeat([]string{unknown}, added)
		if overlapsLevelByLevel(slices.Concat(levels[:at], []string{before + unknown}, between, []string{unknown + after}, levels[at+1:]), f) {
			return true
		}
	}
	return false
}

// overlapsLevelByLevel gives each level with unknowns the value that f asks for, and leaves the rest to the matcher.
func overlapsLevelByLevel(levels []string, f match.Filter) bool {
	narrowed, wanted := slices.Clone(levels), f.Levels()
	for i, level := range levels {
		switch {
		case !model.HasUnknown(level):
		case i >= len(wanted) || IsWildcard(wanted[i]):
			narrowed[i] = model.FillUnknowns(level, "x")
		case Fits(level, wanted[i]):
			narrowed[i] = wanted[i]
		default:
			return false
		}
	}
	_, found := match.Common(widenLevels(narrowed), f)
	return found
}
