package rules

import (
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/match"
)

// counterparts finds the declared topics for a filter, and the filters for a declared topic.
type counterparts struct {
	publications []*use
	topics       useIndex // positions are in the checker's publications
	filters      useIndex // positions are in the checker's subscriptions
	// matches is kept by filter, since many clients may have the same one.
	matches map[match.Filter]topicMatches
}

// topicMatches sums up the declared topics that a filter matches.
type topicMatches struct {
	found         bool
	firstRetained *use
}

func newCounterparts(like *dialect.Dialect, publications, subscriptions []*use) *counterparts {
	cp := &counterparts{publications: publications, matches: map[match.Filter]topicMatches{}}
	cp.topics.addAll(like, publications)
	cp.filters.addAll(like, subscriptions)
	return cp
}

func (cp *counterparts) matchesOf(f match.Filter) topicMatches {
	if m, known := cp.matches[f]; known {
		return m
	}
	var m topicMatches
	for _, i := range cp.topics.exact.overlapping(f) {
		m.found = true
		if p := cp.publications[i]; p.Retain {
			m.firstRetained = p
			break
		}
	}
	cp.matches[f] = m
	return m
}

// comparedSubscriptions yields the subscriptions that can be compared with the declared
// topics, each with its client. It yields none if the checker has no counterparts.
func (c *checker) comparedSubscriptions(yield func(*client, *use) bool) {
	if c.counterparts == nil {
		return
	}
	for _, cl := range c.clients {
		for _, s := range cl.subscriptions {
			if !s.hasFilter() {
				continue
			}
			if more := yield(cl, s); !more {
				return
			}
		}
	}
}

// A useIndex finds uses by their filters.
type useIndex struct {
	exact  positionIndex
	folded positionIndex // by nearmiss.Fold, for the uses that nearly match
	// invalid has the branch of each use that could not be parsed, which may have been meant for anywhere in it.
	invalid match.Index[struct{}]
}

func (x *useIndex) addAll(like *dialect.Dialect, uses []*use) {
	for i, u := range uses {
		if u.hasFilter() {
			x.exact.add(u.filter, i)
			x.folded.add(nearmiss.Fold(u.filter), i)
		} else {
			x.invalid.Set(reparse(like, branchOf(u.Text)), struct{}{})
		}
	}
}

// hasInvalidNear reports whether a use that could not be parsed may have been meant to match f.
func (x *useIndex) hasInvalidNear(f match.Filter) bool { return overlapsAny(&x.invalid, f) }

func overlapsAny[T any](index *match.Index[T], f match.Filter) bool {
	return len(index.AppendOverlapping(nil, f)) > 0
}

// branchOf returns a filter for all that is under the plain levels that a text starts with.
func branchOf(text string) match.Filter {
	if end := strings.IndexAny(text, "+#{"); end >= 0 {
		text = text[:end]
	}
	f, err := match.Parse(text[:strings.LastIndexByte(text, '/')+1] + match.MultiLevel)
	if err != nil {
		return match.MustParse(match.MultiLevel)
	}
	return f
}

// reparse makes a filter that lint has derived read topics as the chosen broker does.
func reparse(like *dialect.Dialect, f match.Filter) match.Filter {
	rules := match.Rules{
		NoQueue:                true,
		NoShare:                like.Rules.NoShare,
		WildcardsMatchReserved: like.Rules.WildcardsMatchReserved,
		Dots:                   like.Rules.Dots,
	}
	reparsed, _ := rules.Parse(f.Pattern())
	return reparsed
}

// A positionIndex maps filters to positions in a list of uses.
type positionIndex struct{ match.Index[[]int] }

func (x *positionIndex) add(f match.Filter, position int) {
	others, _ := x.Get(f)
	x.Set(f, append(others, position))
}

// overlapping returns, in order, the positions of the uses that have a topic in common with f.
func (x *positionIndex) overlapping(f match.Filter) []int {
	positions := slices.Concat(x.AppendOverlapping(nil, f)...)
	slices.Sort(positions)
	return positions
}
