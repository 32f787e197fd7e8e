package acl

import (
	"slices"
	"strings"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/pkg/match"
)

// A Policy is what one client may do in one direction.
//
// The first of these that has a topic decides: the user's denials, the user's
// grants, the patterns' denials, the patterns' grants. Anything else is denied.
type Policy struct {
	tiers  *tiers
	access Access
	// examined counts the rules that Blocks and Allows have looked at.
	examined int
}

// Policy returns the policy for a user whose client id is not known. A distinguished
// name stands for a certificate. Invalid rules are left out.
func (l *List) Policy(syntax match.Rules, user string, access Access) *Policy {
	client := Client{Name: user}
	if artemis.IsDistinguished(user) {
		client = Client{Subject: user}
	}
	key, name := l.identify(client)
	patterns, _ := identity{name: name}.fillPatterns(syntax, l.patterns)
	t := &tiers{}
	t.add(ownTier, tableOf(syntax, l.byUser[key]))
	t.add(patternTier, patterns)
	return &Policy{tiers: t, access: access}
}

// overlapping returns the rules of a tier that have a topic in common with f.
func (p *Policy) overlapping(tier int, f match.Filter) (denials, grants []match.Filter) {
	for _, t := range p.tiers[tier] {
		for _, e := range t.AppendOverlapping(nil, f) {
			p.examined++
			if e.effect&denied != 0 {
				denials = append(denials, e.filter)
			} else if e.effect&effect(p.access) != 0 {
				grants = append(grants, e.filter)
			}
		}
	}
	return denials, grants
}

// Blocks returns a topic of f that the policy denies, if there is one.
func (p *Policy) Blocks(f match.Filter) (topic string, found bool) {
	denials, ownGrants := p.overlapping(ownTier, f)
	if len(denials) > 0 {
		return match.Common(f, sorted(denials)[0])
	}
	denials, grants := p.overlapping(patternTier, f)
	// A pattern's denial holds only for the topics that the user's own rules do not grant.
	for _, denial := range sorted(denials) {
		both, _ := match.Intersect(f, denial)
		_, outranking := p.overlapping(ownTier, both)
		if topic, found := match.Uncovered(both, outranking...); found {
			return topic, true
		}
	}
	return match.Uncovered(f, append(ownGrants, grants...)...)
}

// Allows reports whether the policy lets any topic of f through.
func (p *Policy) Allows(f match.Filter) bool {
	for tier := range p.tiers {
		_, grants := p.overlapping(tier, f)
		for _, grant := range grants {
			both, _ := match.Intersect(f, grant)
			var outranking []match.Filter
			for higher := range tier + 1 {
				denials, _ := p.overlapping(higher, both)
				outranking = append(outranking, denials...)
			}
			if _, found := match.Uncovered(both, outranking...); found {
				return true
			}
		}
	}
	return false
}

// sorted sorts filters in place, so that the choice of an example is the same on every run.
func sorted(filters []match.Filter) []match.Filter {
	slices.SortFunc(filters, func(a, b match.Filter) int { return strings.Compare(a.String(), b.String()) })
	return filters
}
