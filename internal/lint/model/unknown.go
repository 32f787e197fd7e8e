package model

import "strings"

// These marks stand in a text for what is only known at run time. They are Unicode
// noncharacters, which no real topic holds.
const (
	Unknown = '\ufdd0'
	// UnknownPerInstance differs between the copies of a program, like a host name or a process id.
	UnknownPerInstance = '\ufdd1'
	// The rest stand for $share, $queue and $SYS where they were taken for variables.
	UnsetShare = '\ufdd2'
	UnsetQueue = '\ufdd3'
	UnsetSys   = '\ufdd4'
)

func isUnknown(r rune) bool { return r >= Unknown && r <= UnsetSys }

// HasUnknown reports whether a part of text is only known at run time.
func HasUnknown(text string) bool { return strings.ContainsFunc(text, isUnknown) }

// FillUnknowns returns text with value in place of each unknown.
func FillUnknowns(text, value string) string {
	var b strings.Builder
	for _, r := range text {
		if isUnknown(r) {
			b.WriteString(value)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
