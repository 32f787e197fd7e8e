package spelling

import (
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/nearmiss"
)

// A grade says how likely a difference is to be a slip.
type grade int

const (
	meant grade = iota
	// doubtful is as often meant, unless it keeps a topic that nothing receives from a filter that nothing feeds.
	doubtful
	likely
)

func gradeIf(isLikely, isDoubtful bool) grade {
	switch {
	case isLikely:
		return likely
	case isDoubtful:
		return doubtful
	}
	return meant
}

// differingWords returns the one word in which two levels differ. It is false if there are more.
func differingWords(a, b string) (this, that string, found bool) {
	these, those := nearmiss.Words(a), nearmiss.Words(b)
	if len(these) != len(those) {
		return "", "", false
	}
	for i, word := range these {
		if word != those[i] {
			return word, those[i], slices.Equal(these[i+1:], those[i+1:])
		}
	}
	return "", "", false
}

func isPlural(short, long string) bool { return long == short+"s" || long == short+"es" }

// gradeTypo grades two different words in lower case. It is stricter than the test of mq sub
// --why, which only explains a silence: here the siblings of a whole project are candidates.
func gradeTypo(a, b string) grade {
	if len(a) > len(b) {
		a, b = b, a
	}
	short, long := []rune(a), []rune(b)
	switch {
	case strings.ContainsAny(a+b, "0123456789") || strings.Trim(a+b, "abcdef") == "":
		return meant // numbers, and the letters of a hexadecimal one
	case isPlural(a, b):
		return gradeIf(false, len(short) >= 3)
	case isCommon(a) && isCommon(b) || areOpposites(a, b) || areOpposites(b, a):
		return meant
	}
	at := 0
	for at < min(len(short), len(long)) && short[at] == long[at] {
		at++
	}
	switch {
	case len(short)+1 == len(long) && slices.Equal(short[at:], long[at+1:]):
		return gradeExtraLetter(short, long, at)
	case len(short) != len(long):
		return meant
	case slices.Equal(short[at+1:], long[at+1:]):
		return gradeOtherLetter(short, long, at)
	case short[at] == long[at+1] && short[at+1] == long[at] && slices.Equal(short[at+2:], long[at+2:]):
		return gradeIf(len(long) >= 5 || len(long) == 4 && eitherIsCommon(short, long), eitherIsCommon(short, long) || len(long) == 4)
	}
	return meant
}

func eitherIsCommon(a, b []rune) bool { return isCommon(string(a)) || isCommon(string(b)) }

func gradeExtraLetter(short, long []rune, at int) grade {
	length := len(long)
	switch {
	case at > 0 && long[at] == long[at-1]:
		return gradeIf(length >= 5, length == 4)
	case at > 0 && at < length-1:
		return gradeIf(length >= 6 || length == 5 && eitherIsCommon(short, long), length >= 4)
	}
	// A letter before or after a word is often a label, as in tempc, relayb and xaccel.
	if isCommon(string(long)) {
		return gradeIf(length >= 6, length >= 4)
	}
	return gradeIf(false, length >= 7 && !isCommon(string(short)))
}

func gradeOtherLetter(a, b []rune, at int) grade {
	length, common := len(a), eitherIsCommon(a, b)
	if at == 0 || at == length-1 {
		isLabel := areOfOneSeries(a[at], b[at]) || isCommon(string(a[:at])+string(a[at+1:]))
		return gradeIf(false, length >= 6 && common || !isLabel && (length >= 6 || length >= 4 && common))
	}
	return gradeIf(length >= 7 && common, length >= 6 || length >= 4 && common)
}

// areOfOneSeries reports whether two letters often label siblings: axes, phases, sides, units, colours and the like.
func areOfOneSeries(a, b rune) bool {
	return slices.ContainsFunc([]string{"abcdefgh", "xyz", "uvw", "rst", "pqs", "lmr", "lh", "tb", "cfk", "nsew", "rgbw", "io", "aeo"}, func(series string) bool {
		return strings.ContainsRune(series, a) && strings.ContainsRune(series, b)
	})
}

// areOpposites reports whether two words differ only in a part that names a direction, as tempset and tempget do.
func areOpposites(a, b string) bool {
	for _, pair := range [][2]string{{"set", "get"}, {"rx", "tx"}, {"req", "res"}, {"req", "rep"}, {"pub", "sub"}} {
		if strings.Replace(a, pair[0], pair[1], 1) == b {
			return true
		}
	}
	return false
}
