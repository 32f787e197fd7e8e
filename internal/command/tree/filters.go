package tree

import (
	"slices"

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
