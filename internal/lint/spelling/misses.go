package spelling

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/pkg/match"
)

// A Miss is two uses that were probably meant to agree.
type Miss struct {
	// Use is the one that is more likely to be wrong.
	Use, Other model.ListedUse
	Causes     []nearmiss.Cause
	// Mended is the text of Use as it would agree with Other.
	Mended string
	// Orphans is set when one is a topic that nothing receives, and the other a filter that nothing feeds.
	Orphans bool
}

// A pair is two spellings that are near each other.
type pair struct {
	spellings [2]*spelling
	*difference
	wrong int // the side that is more likely to be wrong
}

func (p pair) areOrphans() bool {
	a, b := p.spellings[0], p.spellings[1]
	return !a.hasPartner && !b.hasPartner && a.role != b.role && a.role != model.Allow && b.role != model.Allow
}

// Find returns the near misses among uses in the order of their places. A spelling is taken to be wrong in at most one.
// isConvention reports whether the empty level in a text is meant.
func Find(uses []model.ListedUse, isConvention func(text string) bool) (misses []Miss) {
	all := collect(uses)
	for _, s := range all {
		s.isConvention = slices.Contains(s.levels, "") && isConvention(s.first.Topic)
	}
	findPartners(all)
	words := newVocabulary(all)
	var pairs []pair
	eachCandidate(all, words, func(a, b *spelling) {
		p := pair{spellings: [2]*spelling{a, b}, difference: compare(a, b, words)}
		if p.difference != nil && p.isSuspect(words) {
			p.wrong = p.blame(words)
			pairs = append(pairs, p)
		}
	})
	slices.SortFunc(pairs, comparePairs)

	explained := map[*spelling]bool{}
	for _, p := range pairs {
		wrong, other := p.spellings[p.wrong], p.spellings[1-p.wrong]
		// A doubtful difference is no second explanation of why the other has no partner.
		if explained[wrong] || explained[other] && p.grade == doubtful {
			continue
		}
		use := wrong.first
		mended := strings.TrimSuffix(use.Topic, match.MustParse(use.Topic).Pattern()) + strings.Join(p.mended[p.wrong], "/")
		if hasAt(uses, use.Place, mended) {
			continue // one call takes both spellings
		}
		explained[wrong] = true
		explained[other] = explained[other] || p.areOrphans()
		misses = append(misses, Miss{use, other.first, p.causes, mended, p.areOrphans()})
	}
	return misses
}

// hasAt reports whether one of the uses at a place has some text.
func hasAt(uses []model.ListedUse, place textfile.Place, text string) bool {
	i, _ := slices.BinarySearchFunc(uses, place, func(u model.ListedUse, p textfile.Place) int { return model.ComparePlaces(u.Place, p) })
	for _, u := range uses[i:min(len(uses), i+maxCompared)] {
		if u.Place == place && u.Topic == text {
			return true
		}
	}
	return false
}

// comparePairs puts the surest pairs first, and is a total order so that each run reports the same ones.
func comparePairs(p, q pair) int {
	rank := func(p pair) int {
		if p.areOrphans() {
			return 0
		}
		return 1
	}
	compareSides := func(a, b *spelling) int {
		return cmp.Or(model.ComparePlaces(a.uses[0].Place, b.uses[0].Place), int(a.role)-int(b.role), slices.Compare(a.levels, b.levels))
	}
	return cmp.Or(int(q.grade-p.grade), rank(p)-rank(q), len(p.causes)-len(q.causes), q.shared-p.shared,
		compareSides(p.spellings[p.wrong], q.spellings[q.wrong]), compareSides(p.spellings[1-p.wrong], q.spellings[1-q.wrong]))
}

// isSuspect reports whether the rest of the project leaves room for the difference to be a slip.
func (p pair) isSuspect(words *vocabulary) bool {
	a, b := p.spellings[0], p.spellings[1]
	if a.isConfirmedAt(p.at[0]) && b.isConfirmedAt(p.at[1]) || areJudgedTogether(a.first, b.first) {
		return false
	}
	if p.skipsOverConvention(0) || p.skipsOverConvention(1) {
		return false
	}
	if p.grade == likely || p.isLoneTypo(0, words) || p.isLoneTypo(1, words) {
		return true
	}
	// The broker is the partner of what starts with $.
	if !p.areOrphans() || match.Reserved(a.levels[0]) || a.first.Document.Example || b.first.Document.Example {
		return false
	}
	return !p.meantInOneFile || !shareFile(a, b)
}

// followsConvention reports whether a side differs from the other by an empty level that is meant.
func (p pair) followsConvention(side int) bool {
	return p.spellings[side].isConvention && p.at[side] != 0 && p.level(side) == ""
}

// skipsOverConvention reports whether a side's meant empty levels were left out to line it up with a filter that has a +.
// Such a level counts like any other, so that filter is simply for topics of another depth.
func (p pair) skipsOverConvention(side int) bool {
	return p.followsConvention(side) && p.at[side] != 1 && slices.Contains(p.spellings[1-side].levels, match.SingleLevel)
}

// areJudgedTogether reports whether two uses are left to the rules of their document. A plan has
// dead-filter, and one call, one client or one ACL that has two spellings takes both on purpose.
func areJudgedTogether(a, b model.ListedUse) bool {
	return a.Place == b.Place || a.Document == b.Document && (a.Document.Scope != model.Fragment || a.Client == b.Client)
}

// isLoneTypo reports whether one side has a strange word that no other spelling has, where
// the other side has a word that the project uses elsewhere too, or would be its partner.
func (p pair) isLoneTypo(side int, words *vocabulary) bool {
	if len(p.causes) != 1 || p.causes[0] != nearmiss.Typo || p.spellings[side].hasPartner {
		return false
	}
	own, other := p.level(side), p.level(1-side)
	isStrange := words.spellings[own] == 1 && !hasOnlyCommonWords(own)
	return isStrange && (words.spellings[other] > 1 || p.areOrphans())
}

// level returns the first level in which a side differs, or "" if the difference is one that it lacks.
func (p pair) level(side int) string {
	if p.at[side] == 0 {
		return ""
	}
	return p.spellings[side].levels[bits.TrailingZeros32(uint32(p.at[side]))]
}

func shareFile(a, b *spelling) bool {
	if len(a.uses) > len(b.uses) {
		a, b = b, a
	}
	return slices.ContainsFunc(a.uses, func(u model.ListedUse) bool {
		_, found := slices.BinarySearchFunc(b.uses, u.File.Path, func(v model.ListedUse, path string) int { return strings.Compare(v.File.Path, path) })
		return found
	})
}

// support is what speaks for one side of a pair, with the weightiest first.
type support struct {
	isConfirmed    bool
	isConvention   bool
	hasCommonWords bool
	usesOfLevel    int
	runs           bool // it is not only in an example
	uses           int
	isTopic        bool // a filter is the easier to change
}

func (s support) compare(t support) int {
	return cmp.Or(count(s.isConfirmed)-count(t.isConfirmed), count(s.isConvention)-count(t.isConvention),
		count(s.hasCommonWords)-count(t.hasCommonWords), s.usesOfLevel-t.usesOfLevel,
		count(s.runs)-count(t.runs), s.uses-t.uses, count(s.isTopic)-count(t.isTopic))
}

func (p pair) supportFor(side int, words *vocabulary) support {
	s := p.spellings[side]
	if slices.Contains(p.causes, oneLevel) {
		return support{isTopic: s.role == model.Publish} // either may be right
	}
	found := support{
		isConfirmed: s.isConfirmedAt(p.at[side]), isConvention: p.followsConvention(side), hasCommonWords: true,
		runs: !s.first.Document.Example, uses: len(s.uses), isTopic: s.role == model.Publish,
	}
	level := p.level(side)
	if p.at[side] != 0 {
		found.hasCommonWords = level != "" && strings.TrimSpace(level) == level && hasOnlyCommonWords(level)
	}
	if p.at[0] != 0 && p.at[1] != 0 {
		found.usesOfLevel = words.uses[level]
	}
	return found
}

// blame returns the side that has less in its favour, or else the later one.
func (p pair) blame(words *vocabulary) int {
	bySupport := p.supportFor(0, words).compare(p.supportFor(1, words))
	order := cmp.Or(bySupport, model.ComparePlaces(p.spellings[1].uses[0].Place, p.spellings[0].uses[0].Place))
	return count(order > 0)
}

func hasOnlyCommonWords(level string) bool {
	return !slices.ContainsFunc(nearmiss.Words(level), func(word string) bool { return !isCommon(word) })
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
