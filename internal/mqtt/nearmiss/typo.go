package nearmiss

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxSpelled bounds the length of a level that is checked for typos, since the cost is quadratic.
const maxSpelled = 64

// isTypo reports whether two levels differ by one misspelled word, or only in what
// separates their words. Numbers and short words tell siblings apart, as in sensor1 and
// sensor2, line-a and line-b, or get and set, so a difference there is no typo.
func isTypo(a, b string) bool {
	if max(len(a), len(b)) > maxSpelled || max(len(a)-len(b), len(b)-len(a)) > 2*utf8.UTFMax {
		return false
	}
	these, those := Words(a), Words(b)
	if len(these) != len(those) {
		return strings.Join(these, "") == strings.Join(those, "") && slices.Equal(numbers(a), numbers(b))
	}
	misspelled := 0
	for i, word := range these {
		if word == those[i] {
			continue
		}
		misspelled++
		if misspelled > 1 || !isMisspelling([]rune(word), []rune(those[i])) {
			return false
		}
	}
	return len(these) > 0
}

func numbers(level string) []string {
	return strings.FieldsFunc(level, func(r rune) bool { return !unicode.IsDigit(r) })
}

// Words splits a level at punctuation, around numbers and in camel case, and gives lower case.
func Words(level string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range level {
		if unicode.IsDigit(r) != unicode.IsDigit(last) || unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return isBlank(r) || unicode.IsPunct(r) || r == '$' })
}

// isMisspelling reports whether two words differ by two swapped letters, by one edit if they
// have four letters or more, or by two edits if they have eight or more.
func isMisspelling(a, b []rune) bool {
	if unicode.IsDigit(a[0]) || unicode.IsDigit(b[0]) {
		return false
	}
	length := max(len(a), len(b))
	return length >= 3 && isSwap(a, b) || levenshtein.ComputeDistance(string(a), string(b)) <= min(length/4, 2)
}

func isSwap(a, b []rune) bool {
	for i := 0; i+1 < len(a) && len(a) == len(b); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && slices.Equal(a[i+2:], b[i+2:])
		}
	}
	return false
}
