// Package placeholder handles topics and filters that have a {name} in place of a
// level, as plans and AsyncAPI documents write them.
package placeholder

import (
	"strings"

	"example.com/mq/pkg/match"
)

// In reports whether text has a {name} in it.
func In(text string) bool {
	_, rest, found := strings.Cut(text, "{")
	return found && strings.Contains(rest, "}")
}

// Widen returns the filter for all that a topic or filter with placeholders can
// stand for. It is exact when each placeholder is a whole level.
func Widen(rules match.Rules, text string) (f match.Filter, exact bool, err error) {
	f, err = rules.Parse(text)
	if err != nil || !In(f.Pattern()) {
		return f, true, err
	}
	// Filter.Levels is of no use here: it may also split at a dot, which a placeholder can hold.
	levels := strings.Split(f.Pattern(), "/")
	exact = true
	for i, level := range levels {
		if In(level) {
			exact = exact && isWholeLevel(level)
			levels[i] = match.SingleLevel
		}
	}
	groupPrefix := strings.TrimSuffix(text, f.Pattern())
	f, err = rules.Parse(groupPrefix + strings.Join(levels, "/"))
	return f, exact, err
}

func isWholeLevel(level string) bool {
	return strings.LastIndexByte(level, '{') == 0 && strings.IndexByte(level, '}') == len(level)-1
}

// Narrow fills in those placeholders of a topic that f needs a value for. The
// result is the topic as it is when f cannot match it.
func Narrow(topic string, f match.Filter) string {
	levels, wanted := strings.Split(topic, "/"), f.Levels()
	for i := range min(len(levels), len(wanted)) {
		if In(levels[i]) && wanted[i] != match.SingleLevel && wanted[i] != match.MultiLevel {
			levels[i] = wanted[i]
		}
	}
	if narrowed := strings.Join(levels, "/"); f.Match(narrowed) {
		return narrowed
	}
	return topic
}

// Replace returns text with the result of replace in place of each {name}.
func Replace(text string, replace func(name string) string) string {
	var b strings.Builder
	for In(text) {
		before, rest, _ := strings.Cut(text, "{")
		name, after, _ := strings.Cut(rest, "}")
		b.WriteString(before + replace(name))
		text = after
	}
	return b.String() + text
}
