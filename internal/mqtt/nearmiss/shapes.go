package nearmiss

import (
	"slices"
	"strings"

	"example.com/mq/pkg/match"
)

// A shape is an arrangement of levels that the filter's author may have meant. Mistakes
// in the spelling of those levels are left to an alignment.
type shape struct {
	prefix string // $share/NAME/, or empty
	levels []level
	cause  Cause // empty for the filter as it is
}

type level struct{ text, folded string }

func foldLevels(texts []string) []level {
	levels := make([]level, len(texts))
	for i, text := range texts {
		levels[i] = level{text, foldLevel(text)}
	}
	return levels
}

func prefixOf(f match.Filter) string { return strings.TrimSuffix(f.String(), f.Pattern()) }

// shapesOf returns the shapes that f may have been meant to have, the likeliest first.
func shapesOf(f match.Filter) []shape {
	var shapes []shape
	add := func(cause Cause, variant match.Filter) {
		if variant != (match.Filter{}) {
			shapes = append(shapes, shape{prefixOf(f), foldLevels(variant.Levels()), cause})
		}
	}
	levels := f.Levels()
	last := len(levels) - 1
	add("", f)
	for _, variant := range foreignVariants(levels) {
		add(ForeignWildcard, variant)
	}
	if last == 0 && strings.Contains(levels[0], ".") {
		dotted := strings.Split(levels[0], ".")
		for _, variant := range append(foreignVariants(dotted), FromLevels(dotted)) {
			add(Dots, variant)
		}
	}
	if shared, found := restoreShare(f); found {
		shapes = append(shapes, shape{prefixOf(shared), foldLevels(shared.Levels()), SharePrefix})
	}
	// A shell expands the $SYS of an unquoted $SYS/... to nothing, and leaves a leading slash.
	if last > 0 && levels[0] == "" && !isWildcard(levels[1]) {
		add(Dollar, FromLevels(slices.Concat([]string{"$SYS"}, levels[1:])))
	}
	add(TooDeep, FromLevels(append(f.Levels(), match.MultiLevel)))
	for _, variant := range slices.Concat(UnevenVariants(f), DepthVariants(f), []match.Filter{FromLevels(levels[:last])}) {
		if varied := variant.Levels(); len(varied) > len(levels) {
			add(TooDeep, variant)
		} else if isCloseWhenShortened(levels, varied) {
			add(TooShallow, variant)
		}
	}
	return shapes
}

func isWildcard(level string) bool { return level == match.SingleLevel || level == match.MultiLevel }

// isCloseWhenShortened is false when a name was taken out and a wildcard moved into its
// place, since that would match every sibling of the name.
func isCloseWhenShortened(levels, shorter []string) bool {
	for i, level := range shorter {
		if level != levels[i] {
			return isWildcard(levels[i]) || !isWildcard(level)
		}
	}
	return len(shorter) > 0
}

// foreignVariants puts MQTT's wildcards in place of those of shells and other brokers.
func foreignVariants(levels []string) []match.Filter {
	varied := slices.Clone(levels)
	for i, level := range levels {
		if level == "*" || level == "**" || level == ">" {
			varied[i] = match.SingleLevel
		}
	}
	last := len(levels) - 1
	switch one := FromLevels(varied); {
	case slices.Equal(varied, levels):
		return nil
	case varied[last] == levels[last]:
		return []match.Filter{one}
	case levels[last] == "*":
		return []match.Filter{one, FromLevels(append(varied[:last], match.MultiLevel))}
	}
	return []match.Filter{FromLevels(append(varied[:last], match.MultiLevel))}
}

// restoreShare mends a $share that was misspelled, or that a shell took away.
func restoreShare(f match.Filter) (match.Filter, bool) {
	first, rest, _ := strings.Cut(f.String(), "/")
	misspelled := foldLevel(first) == "share" || match.Reserved(first) && isTypo(first, "share")
	if f.Shared() || first != "" && !misspelled {
		return match.Filter{}, false
	}
	shared, found := BeforeShell(FromLevels([]string{"", rest}))
	// Any /a/# could be $share/a/#, which would make every topic a near miss.
	return shared, found && (match.Reserved(first) || !isWildcard(shared.Levels()[0]))
}
