package tree

import (
	"slices"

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
			kept = append(slices.DeleteFunc(kept, func(k match.Filter) bool { return covers(f, k) }), f)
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
		if i := slices.IndexFunc(groups, func(group []match.Filter) bool { return !slices.ContainsFunc(group, overlaps) }); i >= 0 {
			groups[i] = append(groups[i], f)
		} else {
			groups = append(groups, []match.Filter{f})
		}
	}
	return groups
}
