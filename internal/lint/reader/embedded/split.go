package embedded

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/mq/internal/text/textfile"
)

// Blanks are the usual separators of words.
const Blanks = " \t\r\n"

// A Quoting is how a program other than a POSIX shell splits a line into words.
type Quoting struct {
	Separators string
	Quotes     string
	// Stops end the line, outside quotes.
	Stops string
	// Special deals with an escape or a variable at the start of what r has left, and reports
	// whether there was one. It is given the quote that is open there, or zero.
	Special func(r *Rewriter, quote byte) bool
}

// Split returns the words of a line without their quotes. A quote that is never closed ends with the line.
func (q Quoting) Split(line textfile.Excerpt) (words []textfile.Excerpt) {
	r := NewRewriter(line)
	for {
		r.Drop(len(r.Rest()) - len(strings.TrimLeft(r.Rest(), q.Separators)))
		r.Take()
		if r.Rest() == "" || isAmong(r.Rest()[0], q.Stops) {
			return words
		}
		words = append(words, q.Word(r))
	}
}

// Word takes the word that the rest of r starts with.
func (q Quoting) Word(r *Rewriter) textfile.Excerpt {
	var quote byte
	for r.Rest() != "" {
		c := r.Rest()[0]
		switch {
		case quote == 0 && (isAmong(c, q.Separators) || isAmong(c, q.Stops)):
			return r.Take()
		case q.Special(r, quote):
		case quote == 0 && isAmong(c, q.Quotes):
			quote = c
			r.Drop(1)
		case quote != 0 && c == quote:
			quote = 0
			r.Drop(1)
		default:
			r.Keep(1)
		}
	}
	return r.Take()
}

func isAmong(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// Unescape deals with an escape character that makes the next one plain, and reports whether r is at one.
func Unescape(r *Rewriter, escape byte) bool {
	if r.Rest()[0] != escape {
		return false
	}
	r.Drop(1)
	r.Keep(1)
	return true
}

// UnescapeC deals with one of C's escapes, such as \n or \x41, and reports whether r is at one.
func UnescapeC(r *Rewriter) bool {
	rest := r.Rest()
	if len(rest) < 2 || rest[0] != '\\' {
		return false
	}
	if isAmong(rest[1], `"'`) {
		return Unescape(r, '\\')
	}
	value, _, tail, err := strconv.UnquoteChar(rest, 0)
	if err != nil || !utf8.ValidRune(value) {
		return false
	}
	r.Replace(len(rest)-len(tail), string(value))
	return true
}
