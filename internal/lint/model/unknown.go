package model

import (
	"strings"
	"unicode"
)

// These marks stand in a text for what is only known at run time. They are Unicode
// noncharacters, which no real topic holds. A name may follow a mark; see [Named].
const (
	Unknown = '\ufdd0'
	// UnknownPerInstance differs between the copies of a program, like a host name or a process id.
	UnknownPerInstance = '\ufdd1'
	// The next three stand for $share, $queue and $SYS where they were taken for variables.
	UnsetShare = '\ufdd2'
	UnsetQueue = '\ufdd3'
	UnsetSys   = '\ufdd4'
	// AnyText is the * of a policy, which stands for every text, slashes included.
	AnyText = '\ufdd5'
)

// A mark's name stands between these two.
const nameStart, nameEnd = "\ufde0", "\ufde1"

const longestName = 40

func isMark(r rune) bool { return r >= Unknown && r <= AnyText }

// Named returns a mark with the name that people know it by, such as that of a variable. The
// name keeps only letters, digits and _, so that it passes unchanged through whatever splits text.
func Named(mark rune, name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	if len(words) == 0 {
		return string(mark)
	}
	joined := []rune(strings.Join(words, "_"))
	return string(mark) + nameStart + string(joined[:min(len(joined), longestName)]) + nameEnd
}

// NamedUnknown is [Named] for the mark [Unknown].
func NamedUnknown(name string) string { return Named(Unknown, name) }

// HasUnknown reports whether a part of text is only known at run time.
func HasUnknown(text string) bool { return strings.ContainsFunc(text, isMark) }

// ReplaceUnknowns returns text with the result of replace in place of each mark and its name.
func ReplaceUnknowns(text string, replace func(mark rune, name string) string) string {
	if !HasUnknown(text) {
		return text
	}
	var b strings.Builder
	for {
		at := strings.IndexFunc(text, isMark)
		if at < 0 {
			return b.String() + text
		}
		const markSize = len(string(Unknown))
		mark, name, rest := []rune(text[at : at+markSize])[0], "", text[at+markSize:]
		if named, found := strings.CutPrefix(rest, nameStart); found {
			name, rest, _ = strings.Cut(named, nameEnd)
		}
		b.WriteString(text[:at])
		b.WriteString(replace(mark, name))
		text = rest
	}
}

// FillUnknowns returns text with value in place of each unknown.
func FillUnknowns(text, value string) string {
	return ReplaceUnknowns(text, func(rune, string) string { return value })
}

// ShowUnknowns returns text for people, with {name} in place of each unknown.
func ShowUnknowns(text string) string {
	return ReplaceUnknowns(text, func(mark rune, name string) string {
		switch {
		case mark == AnyText:
			return "*"
		case name != "":
			return "{" + name + "}"
		case mark == UnsetShare:
			return "{share}"
		case mark == UnsetQueue:
			return "{queue}"
		case mark == UnsetSys:
			return "{SYS}"
		}
		return "{unknown}"
	})
}

// IsUnresolved reports whether text has unknowns, and no known part but slashes.
func IsUnresolved(text string) bool {
	return HasUnknown(text) && strings.Trim(FillUnknowns(text, ""), "/") == "" && !strings.ContainsRune(text, AnyText)
}
