// Package spelling finds the topics of a project that only just miss each other.
//
// A spelling is one text in one role, with all the uses that have it. Its partners are the
// spellings of the opposite role that share a topic with it, and with none it is an orphan.
// A difference is what keeps two spellings apart. Some differences are slips wherever they
// are found, like letter case. Others, like a level or a plural, are as often meant, and count
// only between two orphans that would otherwise be partners.
//
// No step tries every pair: candidates.go finds the likely ones among variants that overlap,
// difference.go and typo.go judge each, and misses.go picks those to report.
package spelling

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/partial"
	"example.com/mq/pkg/match"
)

// Spellings past these limits are not compared, since each level makes variants of the whole text.
const (
	maxLevels = 32
	maxBytes  = 1024
)

// A levelSet has a bit for each level of a spelling.
type levelSet uint32

type spelling struct {
	role   model.Role // Allow stands for Deny too
	levels []string
	uses   []model.ListedUse
	// first is the use to report: the first that runs, or else the first in an example.
	first model.ListedUse

	isConvention bool // it has an empty level, which is meant
	hasPartner   bool
	// confirmed are the levels that some partner spells out too, and does not just take with a wildcard.
	confirmed levelSet
}

// isPlain reports whether a level stands only for itself.
func isPlain(level string) bool { return !partial.IsWildcard(level) && !model.HasUnknown(level) }

func isName(level string) bool { return level != "" && isPlain(level) }

// collect returns the spellings in the order of their first uses. One with no name
// in it is left out: # is the partner of everything, and so says nothing about any.
func collect(uses []model.ListedUse) (all []*spelling) {
	type key struct {
		role model.Role
		text string
	}
	byKey := make(map[key]*spelling, len(uses))
	for _, u := range uses {
		levels, valid := partial.Levels(u.Topic)
		if !valid || len(levels) > maxLevels || len(u.Topic) > maxBytes || !slices.ContainsFunc(levels, isName) {
			continue
		}
		if last := len(levels) - 1; levels[last] == string(model.AnyText) {
			levels[last] = match.MultiLevel
		}
		k := key{u.Role, model.FillUnknowns(strings.Join(levels, "/"), string(model.Unknown))}
		if k.role == model.Deny {
			k.role = model.Allow
		}
		s := byKey[k]
		if s == nil {
			s = &spelling{role: k.role, levels: levels, first: u}
			byKey[k] = s
			all = append(all, s)
		}
		s.uses = append(s.uses, u)
		if s.first.Document.Example && !u.Document.Example {
			s.first = u
		}
	}
	return all
}

// findPartners errs on the side of finding one: an unknown at either end of a text may be several levels.
func findPartners(all []*spelling) {
	var forwards, backwards [model.Allow + 1][]pattern
	anyStartsUnknown := slices.ContainsFunc(all, func(s *spelling) bool { return partial.StartsUnknown(s.levels[0]) })
	for _, s := range all {
		forwards[s.role] = append(forwards[s.role], openEnded(s, s.levels, partial.EndsUnknown))
		if anyStartsUnknown && !slices.Contains(s.levels, match.MultiLevel) {
			reversed := slices.Clone(s.levels)
			slices.Reverse(reversed)
			backwards[s.role] = append(backwards[s.role], openEnded(s, reversed, partial.StartsUnknown))
		}
	}
	for _, patterns := range [][model.Allow + 1][]pattern{forwards, backwards} {
		eachOverlap(patterns[model.Publish], patterns[model.Subscribe], func(topics, filters []pattern) {
			addPartners(topics, filters)
			addPartners(filters, topics)
		})
	}
	// An access rule is borne out by any use, but makes no use less of an orphan.
	eachOverlap(forwards[model.Allow], slices.Concat(forwards[model.Publish], forwards[model.Subscribe]), addPartners)
}

// addPartners takes a group of overlapping patterns. Its partners all spell out the same levels of them, so one stands for the rest.
func addPartners(patterns, partners []pattern) {
	receiving := slices.IndexFunc(partners, func(p pattern) bool { return !p.isWatching() })
	for _, p := range patterns {
		p.hasPartner = p.hasPartner || receiving >= 0
		p.confirmBy(partners[0].spelling)
	}
}

// isWatching reports whether a guide tells its readers to watch a whole branch, which does not mean that any program receives from it.
func (s *spelling) isWatching() bool {
	return s.first.Document.Example && s.levels[len(s.levels)-1] == match.MultiLevel
}

// openEnded returns the pattern of some levels. If isOpen holds for the last, any levels may follow it.
func openEnded(s *spelling, levels []string, isOpen func(level string) bool) pattern {
	if isOpen(levels[len(levels)-1]) {
		levels = append(slices.Clone(levels), match.MultiLevel)
	}
	return newPattern(s, levels)
}

func (s *spelling) confirmBy(partner *spelling) {
	// An unknown prefix may be longer on one side, so after one the levels line up from the end.
	shift := 0
	if partial.StartsUnknown(s.levels[0]) || partial.StartsUnknown(partner.levels[0]) {
		shift = len(partner.levels) - len(s.levels)
	}
	for i, level := range s.levels {
		for _, j := range []int{i, i + shift} {
			if j >= 0 && j < len(partner.levels) && partner.levels[j] == level {
				s.confirmed |= 1 << i
			}
		}
	}
}

// isConfirmedAt reports whether the project bears out how the spelling has some of its levels.
func (s *spelling) isConfirmedAt(levels levelSet) bool {
	return s.hasPartner && levels&^s.confirmed == 0
}
