package markdown

import (
	"strings"

	"example.com/mq/internal/lint/reader/embedded"
)

// A scanner follows the quotes of shell text that need not be valid, one piece after another.
type scanner struct {
	// stops are characters that end the text outside quotes, as a comment does.
	stops string

	quote        byte // the one that is open, or zero
	isApostrophe bool // it stands between two letters

	delimiter string // of a here-document that the text has opened
}

// scan goes through a piece of text, and returns where its code ends.
func (s *scanner) scan(text string) (end int) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && s.quote != '\'':
			i++
		case s.quote != 0:
			if c == s.quote {
				s.quote = 0
			}
		case c == '"' || c == '\'':
			s.quote = c
			s.isApostrophe = i > 0 && i+1 < len(text) && embedded.IsName(text[i-1:i]) && embedded.IsName(text[i+1:i+2])
		case c == '#' && s.stops == "" && (i == 0 || text[i-1] == ' ' || text[i-1] == '\t'), strings.IndexByte(s.stops, c) >= 0:
			return i
		case strings.HasPrefix(text[i:], "<<<"):
			i += 2
		case strings.HasPrefix(text[i:], "<<"):
			s.openHereDocument(text[i+2:])
			i++
		}
	}
	return len(text)
}

func (s *scanner) openHereDocument(afterOperator string) {
	word := strings.TrimLeft(afterOperator, `- "'\`)
	name := embedded.NameAt(word)
	// <<name>> is a placeholder, and 1 << n is arithmetic.
	if name == strings.ToUpper(name) && !strings.HasPrefix(word[len(name):], ">>") {
		s.delimiter = name
	}
}
