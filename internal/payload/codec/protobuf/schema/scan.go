package schema

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	numberToken
	stringToken
	symbolToken
)

type token struct {
	kind tokenKind
	// text is as it is written, with a string's quotes.
	text   string
	offset int
}

// A scanner reads the tokens of a .proto. After its first failure it is at the end of the text.
type scanner struct {
	file *file
	token
	err error
}

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = s.file.errorf(s.offset, format, args...)
	}
	s.token = token{offset: len(s.file.text.Text)}
}

func (s *scanner) failExpecting(wanted string) {
	if s.kind == endToken {
		s.fail("expected %s, but the file ends", wanted)
		return
	}
	s.fail("expected %s, not %.40q", wanted, s.text)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' }

func wordLength(text string) (length int) {
	for length < len(text) && (isLetter(text[length]) || isDigit(text[length])) {
		length++
	}
	return length
}

// IsWord reports whether text can be the name of a field or a type.
func IsWord(text string) bool {
	return text != "" && isLetter(text[0]) && wordLength(text) == len(text)
}

// next moves on, and returns the token that was current.
func (s *scanner) next() token {
	last := s.token
	rest := skipSpace(s.file.text.Text[s.offset+len(s.text):])
	s.token = token{offset: len(s.file.text.Text) - len(rest)}
	if rest == "" {
		return last
	}
	var length int
	switch c := rest[0]; {
	case isLetter(c):
		s.kind, length = wordToken, wordLength(rest)
	case isDigit(c) || c == '.' && len(rest) > 1 && isDigit(rest[1]):
		s.kind, length = numberToken, numberLength(rest)
	case c == '"' || c == '\'':
		s.kind, length = stringToken, stringLength(rest)
	default:
		s.kind = symbolToken
		_, length = utf8.DecodeRuneInString(rest)
	}
	s.text = rest[:length]
	switch {
	case length == 0:
		s.fail("this string does not end on its line")
	case strings.HasPrefix(rest, "/*"):
		s.fail("this comment does not end")
	}
	return last
}

// skipSpace stops at a comment that does not end.
func skipSpace(text string) string {
	for {
		text = strings.TrimLeft(text, " \t\r\n\v\f")
		switch {
		case strings.HasPrefix(text, "//"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*") && strings.Contains(text[2:], "*/"):
			_, text, _ = strings.Cut(text[2:], "*/")
		default:
			return text
		}
	}
}

func numberLength(text string) int {
	for i := 1; i < len(text); i++ {
		c := text[i]
		isExponentSign := (c == '+' || c == '-') && (text[i-1] == 'e' || text[i-1] == 'E')
		if !isLetter(c) && !isDigit(c) && c != '.' && !isExponentSign {
			return i
		}
	}
	return len(text)
}

// stringLength returns 0 for a string that does not end.
func stringLength(text string) int {
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		switch text[i] {
		case text[0]:
			return i + 1
		case '\\':
			i++
		}
	}
	return 0
}

// peek returns the text of the token after the current one.
func (s *scanner) peek() string {
	ahead := *s
	ahead.next()
	return ahead.text
}

// accept moves past a word or a symbol, if it is there.
func (s *scanner) accept(text string) bool {
	found := s.text == text
	if found {
		s.next()
	}
	return found
}

func (s *scanner) expect(text string) {
	if !s.accept(text) {
		s.failExpecting(strconv.Quote(text))
	}
}

func (s *scanner) word(wanted string) string {
	if s.kind != wordToken {
		s.failExpecting(wanted)
	}
	return s.next().text
}

// dottedName reads words with dots between them, and perhaps one before.
func (s *scanner) dottedName(wanted string) string {
	var name strings.Builder
	if s.accept(".") {
		name.WriteByte('.')
	}
	name.WriteString(s.word(wanted))
	for s.accept(".") {
		name.WriteByte('.')
		name.WriteString(s.word(wanted))
	}
	return name.String()
}

// integer reads a number of 32 bits in decimal, octal or hexadecimal.
func (s *scanner) integer() int32 {
	sign := ""
	if s.accept("-") {
		sign = "-"
	}
	n, err := strconv.ParseInt(sign+s.text, 0, 32)
	if err != nil {
		s.failExpecting("a whole number of 32 bits")
	}
	s.next()
	return int32(n)
}

// quoted reads strings that follow each other, as one.
func (s *scanner) quoted() string {
	if s.kind != stringToken {
		s.failExpecting("a string in quotes")
	}
	var value []byte
	for ; s.kind == stringToken; s.next() {
		for rest := s.text[1 : len(s.text)-1]; rest != ""; {
			if strings.HasPrefix(rest, `\'`) || strings.HasPrefix(rest, `\"`) {
				rest = rest[1:]
			}
			c, isRune, tail, err := strconv.UnquoteChar(rest, 0)
			switch {
			case err != nil:
				s.fail("mq cannot read an escape in this string; write the character itself")
			case isRune:
				value = utf8.AppendRune(value, c)
			default:
				value = append(value, byte(c))
			}
			rest = tail
		}
	}
	return string(value)
}
