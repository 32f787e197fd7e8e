package plan

import (
	"slices"
	"strings"

	"example.com/mq/pkg/match"
)

// HasPlaceholder reports whether text has a {name} in it.
func HasPlaceholder(text string) bool {
	_, rest, found := strings.Cut(text, "{")
	return found && strings.Contains(rest, "}")
}

// Widen returns the filter for all that a topic or filter with placeholders can
// stand for. It is exact when each placeholder is a whole level.
func Widen(rules match.Rules, text string) (f match.Filter, exact bool, err error) {
	if f, err = rules.Parse(text); err != nil || !HasPlaceholder(f.Pattern()) {
		return f, true, err
	}
	levels := strings.Split(f.Pattern(), "/") // Levels may also split at a dot, which a placeholder can hold
	exact = true
	for i, level := range levels {
		if HasPlaceholder(level) {
			exact = exact && strings.LastIndexByte(level, '{') == 0 && strings.IndexByte(level, '}') == len(level)-1
			levels[i] = match.SingleLevel
		}
	}
	f, err = rules.Parse(strings.TrimSuffix(text, f.Pattern()) + strings.Join(levels, "/"))
	return f, exact, err
}

// narrow fills in those placeholders of a topic that f needs a value for. The
// result is the topic as it is when f cannot match it.
func narrow(topic string, f match.Filter) string {
	levels, wanted := strings.Split(topic, "/"), f.Levels()
	for i := range min(len(levels), len(wanted)) {
		if HasPlaceholder(levels[i]) && !slices.Contains([]string{match.SingleLevel, match.MultiLevel}, wanted[i]) {
			levels[i] = wanted[i]
		}
	}
	if narrowed := strings.Join(levels, "/"); f.Match(narrowed) {
		return narrowed
	}
	return topic
}
