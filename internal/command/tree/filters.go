package tree

import (
	"slices"
	"strings"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/consume"
	"example.com/mq/pkg/match"
)

// withoutCovered drops each filter that adds nothing to another.
func withoutCovered(filters []match.Filter) (kept []match.Filter) {
	covers := func(wide, narrow match.Filter) bool {
		_, found := match.Uncovered(narrow, wide)
		return !found
	}
	for _, f := range filters {
		if !slices.ContainsFunc(kept, func(k match.Filter) bool { return covers(k, f) }) {
			kept = slices.DeleteFunc(kept, func(k match.Filter) bool { return covers(f, k) })
			kept = append(kept, f)
		}
	}
	return kept
}

// disjointGroups gives filters that overlap a connection each. On one, a broker
// may send a message once or once for each filter, and nothing tells the copies apart.
func disjointGroups(filters []match.Filter) (groups [][]match.Filter) {
	for _, f := range filters {
		overlaps := func(other match.Filter) bool {
			_, found := match.Common(f, other)
			return found
		}
		i := slices.IndexFunc(groups, func(group []match.Filter) bool { return !slices.ContainsFunc(group, overlaps) })
		if i >= 0 {
			groups[i] = append(groups[i], f)
		} else {
			groups = append(groups, []match.Filter{f})
		}
	}
	return groups
}

// skipOtherGroups has a message counted once, however many connections it comes on.
// Of all the filters that match its topic, the first must be in this connection's group.
func skipOtherGroups(group, all []match.Filter) consume.MessageFilter {
	var positions match.Index[int]
	for i, f := range all {
		positions.Set(f, i)
	}
	var matches []int
	return func(m consume.Message) consume.Decision {
		matches = positions.AppendMatches(matches[:0], m.Topic)
		if len(matches) > 0 && !slices.Contains(group, all[slices.Min(matches)]) {
			return consume.Skip
		}
		return consume.Keep
	}
}

// narrowed returns filters for the part of a scope that the given ones match. The scope's
// own filter could be wider than the broker allows this user.
func narrowed(filters []match.Filter, scope topictree.Scope) (narrow []match.Filter) {
	whole := scope.Path
	if scope.Branch {
		whole += "/" + match.MultiLevel
	}
	ofScope, err := match.Parse(whole)
	if err != nil || ofScope.Shared() {
		return nil
	}
	depth := strings.Count(scope.Path, "/") + 1
	for _, f := range filters {
		if _, overlaps := match.Common(f, ofScope); !overlaps {
			continue
		}
		levels := strings.Split(f.String(), "/")
		if !scope.Branch || slices.Contains(levels[:min(depth, len(levels))], match.MultiLevel) {
			return []match.Filter{ofScope}
		}
		if part, err := match.Parse(strings.Join(append([]string{scope.Path}, levels[depth:]...), "/")); err == nil {
			narrow = append(narrow, part)
		}
	}
	return withoutCovered(narrow)
}
