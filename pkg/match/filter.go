package match

import "strings"

// MaxLength is the most bytes that a topic or a filter can hold.
const MaxLength = 65535

// The wildcards, as [Filter.Levels] gives them.
const (
	SingleLevel = "+"
	MultiLevel  = "#"
)

const (
	exclusivePrefix = "$exclusive/"
	separator       = "/"
	wildcards       = SingleLevel + MultiLevel
	sharePrefix     = "$share/"
	queueGroup      = "$queue"
	queuePrefix     = queueGroup + separator
)

// A Filter is a valid topic filter. Filters are comparable, and equal when
// their text is and their [Rules] read it alike. The zero Filter matches nothing.
type Filter struct {
	text      string
	patternAt uint16
	filterKind
	topicRules
}

// filterKind groups two fields so that Filter has only four. The compiler keeps a struct of
// at most four fields in registers.
type filterKind struct {
	shared bool
	// skipsParent is set when a last level # needs at least one level to match.
	skipsParent bool
}

// Parse checks a filter. Its error is a [*SyntaxError].
func Parse(filter string) (Filter, error) { return Rules{}.Parse(filter) }

// MustParse is [Parse] for filters that are constants. It panics on an error.
func MustParse(filter string) Filter {
	f, err := Parse(filter)
	if err != nil {
		panic(err)
	}
	return f
}

// String returns the filter as it was written.
func (f Filter) String() string { return f.text }

// Pattern returns the filter without its $share/NAME/ or $queue/ prefix.
func (f Filter) Pattern() string { return f.text[f.patternAt:] }

// Shared reports whether the filter is a shared subscription.
func (f Filter) Shared() bool { return f.shared }

// Group returns NAME for $share/NAME/..., "$queue" for $queue/..., and "" for
// a filter that is not shared.
func (f Filter) Group() string {
	if !f.Shared() {
		return ""
	}
	return strings.TrimPrefix(f.text[:f.patternAt-1], sharePrefix)
}

// HasWildcard reports whether the filter has a + or # level.
func (f Filter) HasWildcard() bool { return strings.ContainsAny(f.text, wildcards) }

// Match reports whether the filter matches topic, which it takes to be valid:
// see [CheckTopic].
func (f Filter) Match(topic string) bool {
	pattern := f.Pattern()
	if topic == "" || f.hides(topic) && startsWithWildcard(pattern) {
		return false
	}
	if f.dots != DotsAreText {
		return f.matchPaths(topic)
	}
	// A wildcard byte in a valid pattern is a whole level, so there is no need
	// to split either string.
	at := 0
	for i := range len(pattern) {
		switch c := pattern[i]; {
		case c == '#':
			return true
		case c == '+':
			for at < len(topic) && topic[at] != '/' {
				at++
			}
		case at == len(topic):
			return pattern[i:] == separator+MultiLevel && !f.skipsParent
		case c != topic[at]:
			return false
		default:
			at++
		}
	}
	return at == len(topic)
}

// matchPaths is kept apart, so that the usual rules do not pay for its calls.
func (f Filter) matchPaths(topic string) bool {
	return Filter{text: f.path(), topicRules: topicRules{wildcardsMatchReserved: true}}.Match(f.dots.toPath(topic))
}

// Dots returns what a dot means under the filter's rules.
func (f Filter) Dots() Dots { return f.dots }

// Levels returns the parts of the pattern that slashes separate, or under
// [DotsAreSlashes] dots too. Joined with slashes, they mean the same as the pattern.
func (f Filter) Levels() []string {
	if f.text == "" {
		return nil
	}
	if f.dots == DotsAreSlashes {
		return f.dots.Split(f.Pattern())
	}
	return strings.Split(f.Pattern(), separator)
}

// path returns the pattern rewritten for the default rules. It matches the paths (see
// Dots.toPath) of the topics that f matches. The algebra and the indexes work on paths.
func (f Filter) path() string {
	path := f.dots.toPath(f.Pattern())
	if f.skipsParent {
		return strings.TrimSuffix(path, MultiLevel) + SingleLevel + separator + MultiLevel
	}
	return path
}

// under returns the filter with other rules for topics.
func (f Filter) under(rules topicRules) Filter {
	f.topicRules = rules
	return f
}

func (f Filter) pathLevels() []string { return Filter{text: f.path()}.Levels() }

// Reserved reports whether a topic or a pattern starts with $.
func Reserved(topic string) bool { return topic != "" && topic[0] == '$' }

func startsWithWildcard(pattern string) bool {
	return pattern != "" && (pattern[0] == '+' || pattern[0] == '#')
}

// cutLevel splits off the first level. Levels are short, so this beats strings.Cut.
func cutLevel(s string) (level, rest string, more bool) {
	for i := range len(s) {
		if s[i] == '/' {
			return s[:i], s[i+1:], true
		}
	}
	return s, "", false
}
