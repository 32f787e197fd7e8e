package artemis

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"unicode/utf16"

	"example.com/mq/pkg/match"
)

// This file is about the match attribute of a security setting. Artemis compiles each
// as a Java regular expression (Match.java), after it has replaced ., *, # and $ in it.
// It uses the expression if there is a wildcard, and otherwise compares the text.

// operators are the characters of a topic that a regular expression reads, and Artemis leaves alone.
const operators = `|()[]{}?^`

// maxNesting is how deep the parentheses of a topic without a wildcard may go.
const maxNesting = 8

// quoter turns a level into an expression that matches its word in an address. Artemis itself
// escapes the dot. A star is written by its code, since even an escaped one would be a wildcard.
var quoter = sync.OnceValue(func() *strings.Replacer {
	pairs := []string{escape, `\\\\`, delimiter, `\\.`, oneWord, `\\\x2a`}
	for _, operator := range operators {
		pairs = append(pairs, string(operator), escape+string(operator))
	}
	return strings.NewReplacer(pairs...)
})

// matchOf returns the match attribute for the addresses of a filter's topics.
func matchOf(f match.Filter) string {
	if !f.HasWildcard() {
		return Address(f)
	}
	return joinWords(f, quoter())
}

// These match the uses of operators that Java is sure to compile, if a class's ranges are in order.
var (
	plainClass = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\[(?:[[:alnum:]]-[[:alnum:]]|[^\[\]\\^&*$:-])+\]`)
	})
	innermostGroupOrRepeat = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\([^()\[{?]*\)|[[:alnum:]](\?|\{\d{1,9}\})`)
	})
)

// unloadable returns an operator that may keep a filter's setting from loading, or "".
// That can only happen without a wildcard: the text is then compared as it is, so it cannot be escaped.
func unloadable(f match.Filter) string {
	if f.HasWildcard() {
		return ""
	}
	// Take out each use of an operator that is sure to compile, and see what is left.
	rest := plainClass().ReplaceAllStringFunc(f.Pattern(), func(class string) string {
		_, err := regexp.Compile(class)
		if err != nil {
			return class
		}
		return "-"
	})
	for range maxNesting {
		rest = innermostGroupOrRepeat().ReplaceAllString(rest, "-")
	}
	return firstOf(rest, `()[{?`)
}

func firstOf(text, characters string) string {
	at := strings.IndexAny(text, characters)
	if at < 0 {
		return ""
	}
	return text[at : at+1]
}

// Operator returns the first character of a filter that its setting has to escape, or "".
func Operator(f match.Filter) string {
	if !f.HasWildcard() {
		return ""
	}
	return firstOf(f.Pattern(), operators)
}

// comparePrecedence orders two settings that match one address, as Artemis's
// HierarchicalObjectRepository does. The lesser is used. Of two equal ones, either may be.
func comparePrecedence(a, b match.Filter) int {
	kindA, kindB := kindOf(a), kindOf(b)
	switch {
	case kindA != kindB:
		return cmp.Compare(kindA, kindB)
	case kindA == openEnded:
		return cmp.Compare(javaLength(matchOf(b)), javaLength(matchOf(a)))
	}
	levelsA, levelsB := rules.Dots.Split(a.Pattern()), rules.Dots.Split(b.Pattern())
	for i := range min(len(levelsA), len(levelsB)) {
		switch wildA, wildB := levelsA[i] == match.SingleLevel, levelsB[i] == match.SingleLevel; {
		case wildB && !wildA:
			return -1
		case wildA && !wildB:
			return +1
		}
	}
	return 0
}

// A settingKind is a filter's widest wildcard. An earlier kind takes precedence.
type settingKind int

const (
	exact settingKind = iota
	fixedDepth
	openEnded
)

func kindOf(f match.Filter) settingKind {
	switch {
	case strings.HasSuffix(f.Pattern(), match.MultiLevel):
		return openEnded
	case f.HasWildcard():
		return fixedDepth
	}
	return exact
}

// javaLength counts as Java's String.length does.
func javaLength(text string) int { return len(utf16.Encode([]rune(text))) }
