package source

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
)

// isGuarded reports whether the code looks for a wildcard on its way to the site, and so may keep a filter from being published.
func (w *walk) isGuarded(path []step) bool {
	return followsWildcardTest(w.site.topics[0].File, w.site.topics[0].From) ||
		slices.ContainsFunc(path, func(s step) bool { return followsWildcardTest(s.call.File, s.call.At) })
}

func followsWildcardTest(f *outline.File, at int) bool {
	const farthest = 200
	function := f.ScopeAt(at).Nearest(outline.Function, outline.Root)
	for i := max(function.From, at-farthest, 0); i < at; i++ {
		if isWildcardTest(f, i) {
			return true
		}
	}
	return false
}

// isWildcardTest reports whether a token is a wildcard that is searched for, or a name that stands for such a search.
func isWildcardTest(f *outline.File, i int) bool {
	switch t := f.Tokens[i]; {
	case t.Kind == lex.Word && f.Source[t.Offset] == '/':
		pattern, _, _ := strings.Cut(f.Source[t.Offset+1:], "/")
		return strings.Contains(pattern, "#")
	case t.Kind == lex.Word:
		name := strings.ToLower(t.Text)
		return f.Text(i+1) == "(" && (strings.Contains(name, "wildcard") || strings.Contains(name, "valid") && strings.Contains(name, "topic"))
	case t.Kind != lex.String || !strings.ContainsAny(t.Value(), "+#") || strings.Trim(t.Value(), `+#/[]\|`) != "":
		return false
	}
	operators := []string{"in", "not", "==", "!=", "===", "!=="}
	if slices.Contains(operators, f.Text(i-1)) || slices.Contains(operators, f.Text(i+1)) {
		return true
	}
	before := strings.ToLower(strings.ReplaceAll(f.Text(f.Parent(i)-1), "_", ""))
	return before == "in" || hasAny(before, "includes", "contains", "index", "find", "endswith", "strchr", "strstr", "strpbrk", "search", "match", "count")
}
