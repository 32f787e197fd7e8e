// Package lex cuts source code into tokens. Rule tables for chroma's engine tell code from comments
// and strings, and the code is then split into words and symbols whose brackets are always balanced.
package lex

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/chroma/v2"
)

// A Kind is a class of tokens.
type Kind byte

// The kinds.
const (
	Symbol Kind = iota
	Word
	Number
	String
	Open
	Close
)

// A string with code in it is a pair of brackets. Between them are strings, and a pair for each hole.
const (
	TemplateStart = `$"`
	TemplateEnd   = `$$`
	HoleStart     = "${"
)

// A Token is a word, a literal or a symbol. All ways to reach a member, such as -> and ?., are spelt as a dot.
type Token struct {
	// Text starts with a double quote for a string, so that none equals a word or a symbol.
	Text   string
	Offset int32
	// Mate is the index of a bracket's other half, and Parent that of the open bracket around the token, or -1.
	Mate, Parent int32
	Kind         Kind
	StartsLine   bool
}

// Value returns what a string holds.
func (t Token) Value() string { return t.Text[1:] }

// Code is the tokens of a text.
type Code struct {
	Tokens []Token
	// TypeArguments has the words between angle brackets, by the index of the token before them. They are not among Tokens.
	TypeArguments map[int][]string
}

// An Error is the place at which a text stops being code.
type Error struct {
	Offset int
	Reason string
}

func (e *Error) Error() string { return e.Reason }

// Scan returns the tokens of a text. An error is an [*Error].
func Scan(grammar Grammar, text string) (Code, error) {
	s := &scanner{grammar: grammar, tokens: make([]Token, 0, len(text)/6), startsLine: true}
	var err error
	if grammar == Page {
		err = s.scanPage(text)
	} else {
		err = s.scanScript(grammar, text, 0)
	}
	if err != nil {
		return Code{}, err
	}
	return balance(s.tokens, grammar)
}

// pieces yields what a grammar's rules make of a text, as parts of that text.
func pieces(grammar Grammar, text string) iter.Seq2[int, chroma.Token] {
	return func(yield func(int, chroma.Token) bool) {
		next, err := lexers.Get()[grammar].Tokenise(&chroma.TokeniseOptions{State: "root"}, validUTF8(text)+"\n")
		if err != nil {
			panic(fmt.Sprintf("a rule table does not compile: %v", err))
		}
		for offset, p := 0, next(); p != chroma.EOF; p = next() {
			end := min(offset+len(p.Value), len(text))
			if !yield(offset, chroma.Token{Type: p.Type, Value: text[offset:end]}) {
				return
			}
			offset = end
		}
	}
}

// validUTF8 replaces each invalid byte with one byte. chroma would make it three, and move every later offset.
func validUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	valid := []byte(text)
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			valid[i] = '?'
		}
	}
	return string(valid)
}

type scanner struct {
	grammar    Grammar
	tokens     []Token
	startsLine bool // the next token is the first on its line
	inDefine   bool // the end of the line ends a statement
}

func (s *scanner) scanPage(text string) error {
	for offset, p := range pieces(Page, text) {
		kept := len(s.tokens)
		switch p.Type {
		case script:
			if err := s.scanScript(JSX, p.Value, offset); err != nil {
				return err
			}
		case handler:
			// An attribute may hold a template's own syntax, which says nothing against the page's scripts.
			if s.scan(JavaScript, p.Value[1:len(p.Value)-1], offset+1) != nil {
				s.tokens = s.tokens[:kept]
			}
		case unclosed:
			return &Error{offset, "a script element is not closed"}
		default:
			continue
		}
		s.add(Symbol, ";", offset+len(p.Value))
	}
	return nil
}

// scanScript is scan with a second try for JSX, since an angle bracket may also start a type.
func (s *scanner) scanScript(grammar Grammar, text string, base int) error {
	if grammar != JSX {
		return s.scan(grammar, text, base)
	}
	kept := len(s.tokens)
	if (strings.Contains(text, "</") || strings.Contains(text, "/>")) && s.scan(JSX, text, base) == nil {
		return nil
	}
	s.tokens = s.tokens[:kept]
	return s.scan(JavaScript, text, base)
}

func (s *scanner) scan(grammar Grammar, text string, base int) error {
	for offset, p := range pieces(grammar, text) {
		if err := s.addPiece(p, base+offset); err != nil {
			return &Error{base + offset, err.Error()}
		}
	}
	return nil
}

var errUnclosed = errors.New("a string or a comment is not closed")

func (s *scanner) addPiece(p chroma.Token, offset int) error {
	switch p.Type {
	case code:
		s.split(p.Value, offset)
	case comment:
		s.startsLine = s.startsLine || strings.Contains(p.Value, "\n")
	case directive:
		s.addDirective(p.Value, offset)
	case quoted:
		s.add(String, unquote(p.Value, s.grammar), s.dropPrefix(offset))
	case raw:
		content, isClosed := rawContent(p.Value, s.grammar)
		if !isClosed {
			return errUnclosed
		}
		s.add(String, `"`+content, s.dropPrefix(offset))
	case pattern:
		s.add(Word, "_", offset)
	case templateStart:
		s.add(Open, TemplateStart, s.dropPrefix(offset))
	case templateText:
		s.add(String, `"`+unescape(p.Value, s.grammar), offset)
	case doubled:
		s.add(String, `"`+p.Value[1:], offset)
	case holeStart:
		s.add(Open, HoleStart, offset)
	case holeName:
		s.add(Open, HoleStart, offset)
		s.add(Word, p.Value[1:], offset+1)
		s.add(Close, "}", offset+len(p.Value))
	case templateEnd:
		s.add(Close, TemplateEnd, offset)
	default:
		return errUnclosed
	}
	return nil
}

func (s *scanner) add(kind Kind, text string, offset int) {
	s.tokens = append(s.tokens, Token{Text: text, Offset: int32(offset), Kind: kind, StartsLine: s.startsLine})
	s.startsLine = false
}

// addDirective makes a statement of its own of a #define or an #include.
func (s *scanner) addDirective(text string, offset int) {
	s.add(Symbol, ";", offset)
	s.inDefine = true
	if strings.HasSuffix(text, "define") {
		s.add(Symbol, "#define", offset)
		return
	}
	s.add(Symbol, "#include", offset)
	if _, name, found := strings.Cut(text, "<"); found {
		s.add(String, `"`+strings.TrimSuffix(name, ">"), offset)
	}
}

// dropPrefix removes the letters that belong to the string at offset, as in f"", and returns where the string starts.
func (s *scanner) dropPrefix(offset int) int {
	if len(s.tokens) == 0 {
		return offset
	}
	last := s.tokens[len(s.tokens)-1]
	if last.Kind != Word || int(last.Offset)+len(last.Text) != offset || len(last.Text) > 3 || strings.Trim(last.Text, "bBcfFLrRuU8") != "" {
		return offset
	}
	s.tokens, s.startsLine = s.tokens[:len(s.tokens)-1], last.StartsLine
	return int(last.Offset)
}
