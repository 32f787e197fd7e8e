package outline

import (
	"iter"
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
)

// A Span is the tokens of a file from From up to To. Its brackets are balanced.
type Span struct {
	*File
	From, To int
}

// Span returns a span of the file.
func (f *File) Span(from, to int) Span { return Span{f, from, max(from, to)} }

// Inside returns what stands between a bracket and its mate. Either half may be given.
func (f *File) Inside(bracket int) Span {
	mate := f.Mate(bracket)
	return f.Span(min(bracket, mate)+1, max(bracket, mate))
}

// Len returns the number of tokens.
func (s Span) Len() int { return s.To - s.From }

// IsEmpty reports whether there are no tokens.
func (s Span) IsEmpty() bool { return s.To == s.From }

// First returns the text of the first token, or "".
func (s Span) First() string {
	if s.IsEmpty() {
		return ""
	}
	return s.Text(s.From)
}

// Last returns the text of the last token, or "".
func (s Span) Last() string {
	if s.IsEmpty() {
		return ""
	}
	return s.Text(s.To - 1)
}

// Contains reports whether a token is in the span.
func (s Span) Contains(i int) bool { return s.From <= i && i < s.To }

// Before returns the part before token i.
func (s Span) Before(i int) Span { return s.Span(s.From, i) }

// After returns the part after token i.
func (s Span) After(i int) Span { return s.Span(min(i+1, s.To), s.To) }

// IsBracketed reports whether the span is one pair of brackets and what is between them.
func (s Span) IsBracketed() bool { return s.Len() >= 2 && s.Mate(s.From) == s.To-1 }

// Outermost yields the index of each token that is in no bracket of the span. A pair counts as its open half.
func (s Span) Outermost() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := s.From; i < s.To && yield(i); {
			i = max(i, s.Mate(i)) + 1
		}
	}
}

// Find returns the index of the first outermost token that is one of texts, or -1.
func (s Span) Find(texts ...string) int {
	for i := range s.Outermost() {
		if slices.Contains(texts, s.Text(i)) {
			return i
		}
	}
	return -1
}

// Cut returns the parts around what Find finds, or else the span and an empty one.
func (s Span) Cut(texts ...string) (before, after Span) {
	if i := s.Find(texts...); i >= 0 {
		return s.Before(i), s.After(i)
	}
	return s, s.Span(s.To, s.To)
}

// Split returns the parts between the outermost separators, less the empty ones.
func (s Span) Split(separator string) (parts []Span) {
	for !s.IsEmpty() {
		part, rest := s.Cut(separator)
		if !part.IsEmpty() {
			parts = append(parts, part)
		}
		s = rest
	}
	return parts
}

// Words returns the first few words that are in no bracket, with those of their type arguments.
func (s Span) Words() (words []string) {
	const most = 24
	for i := range s.Outermost() {
		if i > s.From+8*most || len(words) >= most {
			break
		}
		if s.Kind(i) == lex.Word {
			words = append(append(words, s.Text(i)), s.TypeArguments[i]...)
		}
	}
	return words
}

// LastWord returns the last word that is in no bracket, or "".
func (s Span) LastWord() string {
	for i := s.To - 1; i >= s.From; i = min(i, s.Mate(i)) - 1 {
		if s.Kind(i) == lex.Word {
			return s.Text(i)
		}
	}
	return ""
}

// Dotted returns a span that is only names and dots as one text, or else "".
func (s Span) Dotted() string {
	const longest = 15
	if s.Len()%2 == 0 || s.Len() > longest {
		return ""
	}
	if s.Len() == 1 && s.Kind(s.From) == lex.Word {
		return s.First()
	}
	var path strings.Builder
	for i := s.From; i < s.To; i++ {
		if isName := (i-s.From)%2 == 0; isName && s.Kind(i) != lex.Word || !isName && s.Text(i) != "." {
			return ""
		}
		path.WriteString(s.Text(i))
	}
	return path.String()
}

// Literal returns what the span holds if it is one string.
func (s Span) Literal() (text string, isLiteral bool) {
	if s.Len() != 1 || s.Kind(s.From) != lex.String {
		return "", false
	}
	return s.Tokens[s.From].Value(), true
}
