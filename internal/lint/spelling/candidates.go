package spelling

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/mqtt/nearmiss"
)

// fold removes from a plain level its letter case, its blanks and what parts its words.
func fold(level string) string {
	if !isPlain(level) {
		return level
	}
	folded := strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == '.' || r == ' ' || !unicode.IsPrint(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, level)
	if folded == "" && strings.TrimSpace(level) != "" {
		return level // a level such as - is a name, and not an empty one
	}
	return folded
}

// foldedPattern is the same for all the texts that differ only in what fold removes, and in empty levels.
func foldedPattern(s *spelling, levels []string) pattern {
	folded := make([]string, 0, len(levels))
	for _, level := range levels {
		if f := fold(level); f != "" {
			folded = append(folded, f)
		}
	}
	return newPattern(s, folded)
}

// maxCompared bounds how many of a group each spelling is compared with, so that the pairs stay in proportion to the
// spellings. A slip differs from most of the group in the same way, so any few of them will show it.
const maxCompared = 64

// eachCandidate visits the pairs of spellings that may be near each other, some more than once.
func eachCandidate(all []*spelling, words *vocabulary, visit func(a, b *spelling)) {
	visitSpellings := func(these, those []pattern) {
		for _, this := range these {
			for _, that := range those[:min(len(those), maxCompared)] {
				if this.spelling != that.spelling {
					visit(this.spelling, that.spelling)
				}
			}
		}
	}
	folded := make([]pattern, len(all))
	var respelled []pattern
	var orphans, reshaped [model.Publish + 1][]pattern
	for i, s := range all {
		folded[i] = foldedPattern(s, s.levels)
		if !s.isConfirmedAt(1<<len(s.levels) - 1) {
			respelled = append(respelled, folded[i])
			respelled = appendRespelled(respelled, s, words)
		}
		if !s.hasPartner && s.role != model.Allow {
			orphans[s.role] = append(orphans[s.role], folded[i])
		}
	}
	eachOverlap(respelled, folded, visitSpellings)
	if len(orphans[model.Publish]) == 0 || len(orphans[model.Subscribe]) == 0 {
		return
	}
	for role, patterns := range orphans {
		for _, p := range patterns {
			reshaped[role] = appendReshaped(reshaped[role], p.spelling, words)
		}
	}
	eachOverlap(reshaped[model.Publish], orphans[model.Subscribe], visitSpellings)
	eachOverlap(reshaped[model.Subscribe], orphans[model.Publish], visitSpellings)
}

// appendRespelled appends the variants of s that have one word replaced by a similar one of the project.
func appendRespelled(variants []pattern, s *spelling, words *vocabulary) []pattern {
	for i, level := range s.levels {
		for _, other := range words.respellings(level) {
			variants = append(variants, foldedPattern(s, replaced(s.levels, i, i+1, other)))
		}
	}
	return variants
}

// appendReshaped appends the variants of s that lack one level, one slash or the number at the end of one level.
func appendReshaped(variants []pattern, s *spelling, words *vocabulary) []pattern {
	for i, level := range s.levels {
		variants = append(variants, foldedPattern(s, replaced(s.levels, i, i+1)))
		if i > 0 && isName(level) && isName(s.levels[i-1]) {
			variants = append(variants, foldedPattern(s, replaced(s.levels, i-1, i+1, s.levels[i-1]+level)))
		}
		// In the last level a number tells one of a device's channels from the first.
		if stem, isOnly := words.onlyNumbered(level); isOnly && i < len(s.levels)-1 {
			variants = append(variants, foldedPattern(s, replaced(s.levels, i, i+1, stem)))
		}
	}
	return variants
}

func replaced(levels []string, from, to int, with ...string) []string {
	return slices.Concat(levels[:from], with, levels[to:])
}

// A vocabulary is the plain levels of a project, and the words in them.
type vocabulary struct {
	uses      map[string]int      // how many uses have each level
	spellings map[string]int      // and how many spellings
	similar   map[string][]string // by word, those that may be typos of it
	variants  map[string][]string // by level, the results of respellings
	numbered  map[string]int      // by stem, how many folded levels are that stem and a number
}

const (
	maxWord    = 40 // bytes in a word that is checked for typos
	maxSimilar = 64 // words that are tried in place of one
)

func newVocabulary(all []*spelling) *vocabulary {
	v := &vocabulary{
		uses: map[string]int{}, spellings: map[string]int{}, numbered: map[string]int{},
		similar: map[string][]string{}, variants: map[string][]string{},
	}
	var levels []string
	for _, s := range all {
		for _, level := range s.levels {
			if v.uses[level] == 0 && isName(level) {
				levels = append(levels, level)
			}
			v.uses[level] += len(s.uses)
			v.spellings[level]++
		}
	}
	seenWords, seenNumbered := map[string]bool{}, map[string]bool{}
	byShortened := map[string][]string{}
	for _, level := range levels {
		if folded := fold(level); stemOf(folded) != folded && !seenNumbered[folded] {
			seenNumbered[folded] = true
			v.numbered[stemOf(folded)]++
		}
		for _, word := range nearmiss.Words(level) {
			if len(word) >= 3 && len(word) <= maxWord && !seenWords[word] && !unicode.IsDigit(rune(word[0])) {
				seenWords[word] = true
				v.addWord(word, byShortened)
			}
		}
	}
	for _, level := range levels {
		v.addVariants(level)
	}
	return v
}

// addWord finds the earlier words that are one edit away. Such words are equal once each has lost at most one letter.
func (v *vocabulary) addWord(word string, byShortened map[string][]string) {
	letters := []rune(word)
	for i := 0; i <= len(letters); i++ {
		shortened := string(letters[:i]) + string(letters[min(i+1, len(letters)):])
		others := byShortened[shortened]
		for _, other := range others {
			if other != word && !slices.Contains(v.similar[word], other) && gradeTypo(word, other) != meant {
				v.similar[word] = append(v.similar[word], other)
				v.similar[other] = append(v.similar[other], word)
			}
		}
		if len(others) < maxSimilar {
			byShortened[shortened] = append(others, word)
		}
	}
}

func (v *vocabulary) addVariants(level string) {
	if len(v.similar) == 0 {
		return
	}
	words := nearmiss.Words(level)
	for i, word := range words {
		for _, other := range v.similar[word] {
			if len(v.variants[level]) < maxSimilar {
				v.variants[level] = append(v.variants[level], strings.Join(replaced(words, i, i+1, other), ""))
			}
		}
	}
}

// respellings returns a level with each of its words in turn replaced by each similar one.
func (v *vocabulary) respellings(level string) []string { return v.variants[level] }

func stemOf(folded string) string { return strings.TrimRight(folded, "0123456789") }

// onlyNumbered returns a level without the number that it ends in, if the project has no other
// number after that stem. Where it has, the levels are a series, and the bare stem is one more of it.
func (v *vocabulary) onlyNumbered(level string) (stem string, isOnly bool) {
	folded := fold(level)
	stem = stemOf(folded)
	// Home Assistant, among others, names a second lamp lamp_2.
	isSecond := strings.HasSuffix(stemOf(level), "_") || strings.HasSuffix(stemOf(level), "-")
	return stem, isName(level) && !isSecond && stem != folded && len(stem) >= 3 && v.numbered[stem] == 1
}
