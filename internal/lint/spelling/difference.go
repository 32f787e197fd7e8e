package spelling

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/partial"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/match"
)

// The causes that only a comparison of two written texts can find.
const (
	separators   nearmiss.Cause = "what parts the words"
	plural       nearmiss.Cause = "a plural"
	number       nearmiss.Cause = "a number"
	oneLevel     nearmiss.Cause = "one level"
	missingSlash nearmiss.Cause = "a slash"
)

// A difference is what keeps two spellings apart. Each of its pairs has the first spelling's part first.
type difference struct {
	causes []nearmiss.Cause
	grade  grade
	at     [2]levelSet
	// mended is each spelling as it would be if it gave way to the other.
	mended [2][]string
	// meantInOneFile is set for a difference that a file with both spellings has on purpose.
	meantInOneFile bool

	shared int // how many names the two have in common
}

func (d *difference) add(cause nearmiss.Cause, g grade) {
	if !slices.Contains(d.causes, cause) {
		d.causes = append(d.causes, cause)
	}
	d.grade = min(d.grade, g)
}

// compare returns the difference between two spellings, or nil if they are not near each other.
func compare(a, b *spelling, words *vocabulary) *difference {
	if d := align(a.levels, b.levels, words); d != nil {
		if len(d.causes) == 0 || !d.hasCommonGround(a, b) || d.isTasmotaCommand(a) {
			return nil
		}
		// Two words alone, such as the first levels of two products, can be alike by chance.
		if d.shared == 0 && slices.Contains(d.causes, nearmiss.Typo) {
			d.grade = doubtful
		}
		return d
	}
	if a.role == b.role || len(a.levels) < len(b.levels) {
		return nil // the longer of two is the one whose variants are looked up, so it also comes first
	}
	for i := range a.levels {
		if d := compareWithoutSlash(a, b, i, words); d != nil {
			return d
		}
	}
	return compareWithoutLevel(a, b, words)
}

// hasCommonGround reports whether two spellings agree in more than wildcards, which agree with anything.
func (d *difference) hasCommonGround(a, b *spelling) bool {
	sameShape := slices.EqualFunc(a.levels, b.levels, func(x, y string) bool { return isPlain(x) == isPlain(y) })
	return d.shared > 0 || d.at[0]&d.at[1]&1 != 0 || sameShape && d.grade == likely
}

// isTasmotaCommand reports whether the difference is the letter case of what follows cmnd/DEVICE/, which Tasmota ignores.
func (d *difference) isTasmotaCommand(a *spelling) bool {
	last := len(a.levels) - 1
	return d.at[0] == 1<<last && slices.Equal(d.causes, []nearmiss.Cause{nearmiss.LetterCase}) && slices.Contains(a.levels[:last], "cmnd")
}

// align lines two texts up level by level. It returns nil if they differ by more than empty levels and respellings.
func align(a, b []string, words *vocabulary) *difference {
	d := &difference{grade: likely}
	texts := [2][]string{a, b}
	var next [2]int
	for next[0] < len(a) || next[1] < len(b) {
		var levels [2]string
		var has [2]bool
		for side, text := range texts {
			has[side] = next[side] < len(text)
			if has[side] {
				levels[side] = text[next[side]]
			}
		}
		if levels[0] == match.MultiLevel || levels[1] == match.MultiLevel {
			d.mended = [2][]string{append(d.mended[0], a[next[0]:]...), append(d.mended[1], b[next[1]:]...)}
			return d
		}
		if side, found := extraEmptyLevel(texts, next); found {
			d.add(slashCause(texts[side], next[side]), likely)
			d.at[side] |= 1 << next[side]
			d.mended[1-side] = append(d.mended[1-side], "")
			next[side]++
			continue
		}
		if !has[0] || !has[1] {
			return nil
		}
		isNear := d.compareLevels(levels, next, words)
		if !isNear {
			return nil
		}
		next[0]++
		next[1]++
	}
	return d
}

// extraEmptyLevel returns the side whose next level is an empty one that the other side lacks.
func extraEmptyLevel(texts [2][]string, next [2]int) (side int, found bool) {
	for side := range texts {
		own, other := texts[side][next[side]:], texts[1-side][next[1-side]:]
		if len(own) == 0 || own[0] != "" {
			continue
		}
		// A + or an unknown takes an empty level if the depths then agree, and an unknown prefix may start with the slash.
		takesIt := len(other) > 0 && (other[0] == "" || !isPlain(other[0]) && len(other) == len(own) || next[side] == 0 && partial.StartsUnknown(other[0]))
		if !takesIt {
			return side, true
		}
	}
	return 0, false
}

func slashCause(levels []string, at int) nearmiss.Cause {
	switch at {
	case 0:
		return nearmiss.LeadingSlash
	case len(levels) - 1:
		return nearmiss.TrailingSlash
	}
	return nearmiss.DoubleSlash
}

// compareLevels records how two levels differ, and reports whether they are still near each other.
func (d *difference) compareLevels(levels [2]string, at [2]int, words *vocabulary) bool {
	a, b := levels[0], levels[1]
	if a == b || !isPlain(a) || !isPlain(b) {
		if a == b && isName(a) {
			d.shared++
		}
		d.mended = [2][]string{append(d.mended[0], a), append(d.mended[1], b)}
		return mayBeEqual(a, b)
	}
	cause, g := gradeLevels(a, b, words)
	isRespelling := func(c nearmiss.Cause) bool { return c == nearmiss.Typo || c == plural || c == number }
	if g == meant || isRespelling(cause) && slices.ContainsFunc(d.causes, isRespelling) {
		return false
	}
	d.add(cause, g)
	d.meantInOneFile = d.meantInOneFile || cause == number
	d.at = [2]levelSet{d.at[0] | 1<<at[0], d.at[1] | 1<<at[1]}
	d.mended = [2][]string{append(d.mended[0], b), append(d.mended[1], a)}
	return true
}

// mayBeEqual takes two levels that are equal, or not both plain.
func mayBeEqual(a, b string) bool {
	switch {
	case a == b || partial.IsWildcard(a) || partial.IsWildcard(b):
		return true
	case isPlain(a):
		return partial.Fits(b, a)
	case isPlain(b):
		return partial.Fits(a, b)
	}
	return partial.Fits(a, model.FillUnknowns(b, "")) || partial.Fits(b, model.FillUnknowns(a, ""))
}

// gradeLevels names and grades the difference between two plain levels.
func gradeLevels(a, b string, words *vocabulary) (nearmiss.Cause, grade) {
	isBlank := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	notDigit := func(r rune) bool { return !unicode.IsDigit(r) }
	stemA, aIsNumbered := words.onlyNumbered(a)
	stemB, bIsNumbered := words.onlyNumbered(b)
	switch {
	case strings.EqualFold(a, b):
		return nearmiss.LetterCase, likely
	case strings.EqualFold(strings.TrimFunc(a, isBlank), strings.TrimFunc(b, isBlank)):
		return nearmiss.Spaces, likely
	case fold(a) == fold(b):
		// 1.10 and 11.0 are not one number.
		return separators, gradeIf(slices.Equal(strings.FieldsFunc(a, notDigit), strings.FieldsFunc(b, notDigit)), false)
	case aIsNumbered && stemA == fold(b) || bIsNumbered && stemB == fold(a):
		return number, doubtful
	}
	this, that, found := differingWords(a, b)
	switch {
	case !found:
		return "", meant
	case isPlural(this, that) || isPlural(that, this):
		return plural, gradeTypo(this, that)
	}
	return nearmiss.Typo, gradeTypo(this, that)
}
