package embedded

import (
	"iter"
	"strings"
	"unicode"

	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/text/textfile"
)

// A Rewriter goes through an excerpt from its start, and makes another of it.
type Rewriter struct {
	source textfile.Excerpt
	at     int // the bytes before this one have been dealt with
	kept   int // the bytes from this one up to at are yet to be copied
	out    *textfile.ExcerptBuilder
}

// NewRewriter returns a rewriter at the start of source.
func NewRewriter(source textfile.Excerpt) *Rewriter { return &Rewriter{source: source} }

// Rest returns the text that has not been dealt with.
func (r *Rewriter) Rest() string { return r.source.Text[r.at:] }

// Ahead returns the excerpt of Rest()[start:end].
func (r *Rewriter) Ahead(start, end int) textfile.Excerpt {
	return r.source.Slice(r.at+start, r.at+end)
}

// Place returns where the rest starts.
func (r *Rewriter) Place() textfile.Place { return r.source.PlaceOf(r.at) }

// Keep passes on the next n bytes as they are.
func (r *Rewriter) Keep(n int) { r.at = min(r.at+n, len(r.source.Text)) }

// KeepUntil keeps the text before the next of some characters, and reports whether there is one.
func (r *Rewriter) KeepUntil(characters string) bool {
	next := strings.IndexAny(r.Rest(), characters)
	if next < 0 {
		r.at = len(r.source.Text)
		return false
	}
	r.at += next
	return true
}

// Drop leaves out the next n bytes.
func (r *Rewriter) Drop(n int) {
	if r.out == nil {
		r.out = &textfile.ExcerptBuilder{}
		// This gives a place to a result that stays empty.
		r.out.Put("", r.source.PlaceOf(r.kept))
	}
	if r.kept < r.at {
		r.out.Copy(r.source.Slice(r.kept, r.at))
	}
	r.Keep(n)
	r.kept = r.at
}

// Replace puts text in place of the next n bytes.
func (r *Rewriter) Replace(n int, text string) {
	place := r.Place()
	r.Drop(n)
	r.out.Put(text, place)
}

// Insert puts an excerpt of the same file in place of the next n bytes.
func (r *Rewriter) Insert(n int, e textfile.Excerpt) {
	r.Drop(n)
	if e.Text != "" {
		r.out.Copy(e)
	}
}

// Take returns what has been made since the last call.
func (r *Rewriter) Take() textfile.Excerpt {
	r.Drop(0)
	made := r.out.Excerpt()
	r.out = nil
	return made
}

// Literal returns an excerpt of text that stands for what is at a place.
func Literal(text string, at textfile.Place) textfile.Excerpt {
	var b textfile.ExcerptBuilder
	b.Put(text, at)
	return b.Excerpt()
}

// From returns the excerpt of e.Text[start:].
func From(e textfile.Excerpt, start int) textfile.Excerpt { return e.Slice(start, len(e.Text)) }

// TrimLeft returns an excerpt without any of some characters at its start.
func TrimLeft(e textfile.Excerpt, characters string) textfile.Excerpt {
	return From(e, len(e.Text)-len(strings.TrimLeft(e.Text, characters)))
}

// TrimRight returns an excerpt without the white space at its end.
func TrimRight(e textfile.Excerpt) textfile.Excerpt {
	return e.Slice(0, len(strings.TrimRightFunc(e.Text, unicode.IsSpace)))
}

// Trim returns an excerpt without the white space around it.
func Trim(e textfile.Excerpt) textfile.Excerpt { return TrimRight(TrimLeft(e, " \t\n")) }

// CutWord returns the first word of an excerpt, and what follows the blanks after it.
func CutWord(e textfile.Excerpt) (word string, rest textfile.Excerpt) {
	e = TrimLeft(e, " \t")
	end := strings.IndexAny(e.Text, " \t")
	if end < 0 {
		end = len(e.Text)
	}
	return e.Text[:end], TrimLeft(From(e, end), " \t")
}

// Lines returns the lines of an excerpt without their ends.
func Lines(e textfile.Excerpt) iter.Seq[textfile.Excerpt] {
	return func(yield func(textfile.Excerpt) bool) {
		start := 0
		for line := range strings.SplitSeq(e.Text, "\n") {
			if !yield(e.Slice(start, start+len(line))) {
				return
			}
			start += len(line) + 1
		}
	}
}

// Join joins one or more excerpts of a file.
func Join(parts []textfile.Excerpt, separator string) textfile.Excerpt {
	if len(parts) == 1 {
		return parts[0]
	}
	var b textfile.ExcerptBuilder
	for i, part := range parts {
		if i > 0 {
			b.Put(separator, parts[i-1].PlaceOf(len(parts[i-1].Text)))
		}
		b.Copy(part)
	}
	return b.Excerpt()
}

// ReplaceAll returns an excerpt with each old replaced.
func ReplaceAll(e textfile.Excerpt, old, replacement string) textfile.Excerpt {
	if !strings.Contains(e.Text, old) {
		return e
	}
	r := NewRewriter(e)
	for {
		before, _, found := strings.Cut(r.Rest(), old)
		r.Keep(len(before))
		if !found {
			return r.Take()
		}
		r.Replace(len(old), replacement)
	}
}

// ReplaceTags returns an excerpt with the result of value in place of each tag of a template.
func ReplaceTags(e textfile.Excerpt, opening, closing string, value func(expression string) string) textfile.Excerpt {
	if !strings.Contains(e.Text, opening) {
		return e
	}
	r := NewRewriter(e)
	for {
		before, after, _ := strings.Cut(r.Rest(), opening)
		expression, _, isClosed := strings.Cut(after, closing)
		if !isClosed {
			r.Keep(len(r.Rest()))
			return r.Take()
		}
		r.Keep(len(before))
		r.Replace(len(opening)+len(expression)+len(closing), value(strings.TrimSpace(expression)))
	}
}

// WithoutTemplateTags returns an excerpt with an unknown for each {{ tag }}, which Ansible or Helm fills in.
func WithoutTemplateTags(e textfile.Excerpt) textfile.Excerpt {
	return ReplaceTags(e, "{{", "}}", shell.UnknownForTag)
}
