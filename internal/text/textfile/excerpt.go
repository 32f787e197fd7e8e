package textfile

import (
	"sort"
	"strings"
)

// An Excerpt is text that was taken from a file and perhaps changed, such as the command in
// a Dockerfile's line. It knows the place in the file that each of its bytes came from.
type Excerpt struct {
	File  *File
	Text  string
	spans []span
}

// A span is the part of an excerpt from start up to the next span.
type span struct {
	start  int  // in the excerpt
	offset int  // in the file
	copied bool // the file has the same bytes there; otherwise they all stand for what is at offset
}

// Whole returns all of the file as an excerpt.
func (f *File) Whole() Excerpt { return Excerpt{f, f.Text, []span{{copied: true}}} }

// PlaceOf returns the place in the file of a byte of the excerpt.
func (e Excerpt) PlaceOf(offset int) Place { return e.File.PlaceOf(e.fileOffset(offset)) }

func (e Excerpt) fileOffset(offset int) int {
	if len(e.spans) == 0 {
		return 0
	}
	s := e.spans[e.spanOf(offset)]
	if s.copied {
		return min(s.offset+offset-s.start, len(e.File.Text))
	}
	return s.offset
}

func (e Excerpt) spanOf(offset int) int {
	return max(sort.Search(len(e.spans), func(i int) bool { return e.spans[i].start > offset })-1, 0)
}

// Slice returns the excerpt of Text[start:end].
func (e Excerpt) Slice(start, end int) Excerpt {
	part := Excerpt{File: e.File, Text: e.Text[start:end]}
	if len(e.spans) == 0 {
		return part
	}
	first := e.spanOf(start)
	part.spans = []span{{offset: e.fileOffset(start), copied: e.spans[first].copied}}
	for _, s := range e.spans[first+1:] {
		if s.start >= end {
			break
		}
		s.start -= start
		part.spans = append(part.spans, s)
	}
	return part
}

// An ExcerptBuilder joins parts of one file, and text that stands in for others, into an excerpt.
type ExcerptBuilder struct {
	file  *File
	text  strings.Builder
	spans []span
}

// Copy appends an excerpt.
func (b *ExcerptBuilder) Copy(e Excerpt) {
	b.file = e.File
	for _, s := range e.spans {
		s.start += b.text.Len()
		b.spans = append(b.spans, s)
	}
	b.text.WriteString(e.Text)
}

// Put appends text that stands for what is at a place, as a value does for its variable.
func (b *ExcerptBuilder) Put(text string, at Place) {
	b.file = at.File
	b.spans = append(b.spans, span{start: b.text.Len(), offset: at.Index()})
	b.text.WriteString(text)
}

// Excerpt returns what has been appended.
func (b *ExcerptBuilder) Excerpt() Excerpt { return Excerpt{b.file, b.text.String(), b.spans} }

// Excerpt traces a value that a parser has taken out of its quotes, escapes and indentation
// back to the file. Each visible ASCII character is taken to be the next such one in the file.
func (v Value) Excerpt() Excerpt {
	const lookahead = 512 // more than any indentation or escape
	source, next := v.File.Text, v.Index()
	e := Excerpt{File: v.File, Text: v.Text, spans: []span{{offset: next, copied: true}}}
	for i := range len(v.Text) {
		c, rest := v.Text[i], source[next:min(next+lookahead, len(source))]
		skip := strings.IndexByte(rest, c)
		switch {
		case skip == 0:
			next++
		case skip > 0 && c > ' ' && c <= '~':
			e.spans = append(e.spans, span{start: i, offset: next + skip, copied: true})
			next += skip + 1
		default:
			e.spans = append(e.spans, span{start: i + 1, offset: next, copied: true})
		}
	}
	return e
}
