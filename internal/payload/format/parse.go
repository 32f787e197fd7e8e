// Package format writes messages as mosquitto_sub does: plainly, or by the
// format string of -F.
package format

import (
	"fmt"
	"strconv"
	"strings"
)

// maxWidth bounds a field's width and precision, so that a typo cannot fill the disk.
const maxWidth = 1 << 20

// A Template is a parsed format string. A field writes at most twice its width and
// precision, 16 bytes for each byte of the message, and 1 KiB.
type Template []field

type fieldKind byte

const (
	literal fieldKind = iota
	conversion
	timeCode
)

// A field is literal text, a % conversion or an @ time code.
type field struct {
	kind      fieldKind
	text      string
	verb      byte
	left      bool // aligned to the left
	zeros     bool // padded with zeros
	width     int
	precision int  // negative when there is none
	separator byte // between groups of hex digits
}

const (
	verbs         = "%ACDdEFfIjJlmPpqRrStUxX"
	hexSeparators = "!\"#$&'()*+,-./:;<=>?@[\\]^_`{|}~ "
)

var escapes = [256]string{'\\': `\`, '0': "\x00", 'a': "\a", 'e': "\x1b", 'n': "\n", 'r': "\r", 't': "\t", 'v': "\v"}

// Parse parses the argument of -F.
func Parse(format string) (Template, error) {
	template := Template{}
	for rest := format; rest != ""; {
		f, size, problem := parseField(rest)
		if problem != "" {
			return nil, fmt.Errorf("at offset %d, %s", len(format)-len(rest), problem)
		}
		template = append(template, f)
		rest = rest[size:]
	}
	return template, nil
}

// parseField returns the field that s starts with and its length, or what is wrong with it.
func parseField(s string) (f field, size int, problem string) {
	switch special := strings.IndexAny(s, `%@\`); {
	case special < 0:
		return field{text: s}, len(s), ""
	case special > 0:
		return field{text: s[:special]}, special, ""
	case len(s) == 1:
		return f, 0, fmt.Sprintf("%s has nothing after it; write %[1]s%[1]s for the character itself", s)
	case s[0] == '%':
		return parseConversion(s)
	case s[:2] == "@@":
		return field{text: "@"}, 2, ""
	case s[0] == '@':
		return field{kind: timeCode, verb: s[1], text: "%" + s[1:2]}, 2, ""
	case escapes[s[1]] == "":
		return f, 0, fmt.Sprintf(`%q is not one of the escapes \\ \0 \a \e \n \r \t \v`, s[:2])
	}
	return field{text: escapes[s[1]]}, 2, ""
}

// parseConversion parses %[-][0][WIDTH][.PRECISION][SEPARATOR]VERB.
func parseConversion(s string) (f field, size int, problem string) {
	f = field{kind: conversion, precision: -1, separator: ' '}
	rest := s[1:]
	rest, f.left = strings.CutPrefix(rest, "-")
	rest, f.zeros = strings.CutPrefix(rest, "0")
	f.width, rest = cutNumber(rest)
	if digits, found := strings.CutPrefix(rest, "."); found {
		f.precision, rest = cutNumber(digits)
	}
	if rest != "" && strings.IndexByte(hexSeparators, rest[0]) >= 0 {
		f.separator = rest[0]
		rest = rest[1:]
	}
	size = len(s) - len(rest) + 1
	switch {
	case rest == "":
		return f, 0, fmt.Sprintf("%q is not complete", s)
	case strings.IndexByte(verbs, rest[0]) < 0:
		return f, 0, fmt.Sprintf("%q is not a field; the letters are %s", s[:size], verbs[1:])
	case max(f.width, f.precision) > maxWidth:
		return f, 0, fmt.Sprintf("%.40q is wider than the limit of %d", s[:size], maxWidth)
	}
	f.verb = rest[0]
	return f, size, ""
}

func cutNumber(s string) (n int, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	n, _ = strconv.Atoi(s[:len(s)-len(rest)]) // with no digits this gives 0, and with too many the largest int
	return n, rest
}
