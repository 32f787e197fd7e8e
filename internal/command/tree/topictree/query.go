package topictree

import (
	"bytes"
	"context"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/mq/pkg/match"
)

// A Query is a topic filter if it has a wildcard and is valid. Any other text is looked for
// in topics and in last payloads, in any letter case. The zero value matches every topic.
type Query struct {
	filter match.Filter
	folded []byte
}

// NewQuery takes any text.
func NewQuery(text string) Query {
	if filter, err := match.Parse(text); err == nil && filter.HasWildcard() {
		return Query{filter: filter}
	}
	return Query{folded: appendFolded(nil, text)}
}

// IsFilter reports whether the query is a topic filter.
func (q Query) IsFilter() bool { return q.filter != match.Filter{} }

// GoesByPayload reports whether a topic can match the query only by its payload.
func (q Query) GoesByPayload(topic string) bool {
	return !q.IsFilter() && len(q.folded) > 0 && !q.IsIn(topic)
}

// IsIn reports whether the query is a text, and part of another.
func (q Query) IsIn(text string) bool {
	return len(q.folded) > 0 && (&matcher{Query: q}).isIn(text)
}

// appendFolded writes text in one letter case. It also undoes JSON's \u escapes, which
// some publishers use for all that is not ASCII.
func appendFolded(folded []byte, text string) []byte {
	for i := 0; i < len(text); {
		c := text[i]
		if c < utf8.RuneSelf && c != '\\' {
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			folded = append(folded, c)
			i++
			continue
		}
		r, size := nextRune(text[i:])
		folded = utf8.AppendRune(folded, unicode.ToLower(unicode.ToUpper(r))) // σ and ς have one capital
		i += size
	}
	return folded
}

func nextRune(text string) (r rune, size int) {
	const escapeSize = len(`\u0000`)
	if len(text) >= escapeSize && strings.HasPrefix(text, `\u`) {
		if code, err := strconv.ParseUint(text[2:escapeSize], 16, 16); err == nil {
			return rune(code), escapeSize
		}
	}
	return utf8.DecodeRuneInString(text)
}

// A relevance says how a topic matches, from not at all to best.
type relevance int

const (
	noMatch relevance = iota
	inPayload
	inTopic
	endsTopic
)

type matcher struct {
	Query
	scratch []byte
}

func (m *matcher) isIn(text string) bool {
	m.scratch = appendFolded(m.scratch[:0], text)
	return bytes.Contains(m.scratch, m.folded)
}

func (m *matcher) judge(t *Topic) relevance {
	switch {
	case m.IsFilter() && m.filter.Match(t.Name):
		return inTopic
	case m.IsFilter():
		return noMatch
	case m.isIn(t.Name):
		if bytes.HasSuffix(m.scratch, m.folded) {
			return endsTopic
		}
		return inTopic
	case m.isIn(t.Decoding.JSON), utf8.ValidString(t.Payload) && m.isIn(t.Payload): // a picture holds any short text by chance
		return inPayload
	}
	return noMatch
}

// Search returns those of some topics that a query matches, and the likeliest to be the one
// that is sought. It holds up no message, and gives up when ctx ends.
func (t *Tree) Search(ctx context.Context, among Names, q Query) (found Names, best string) {
	m := matcher{Query: q}
	highest := noMatch
	matched := make([]bool, 0, among.Len())
	for topic := range t.Each(among) {
		if ctx.Err() != nil {
			return Names{}, ""
		}
		r := m.judge(topic)
		matched = append(matched, r > noMatch)
		if r > highest {
			highest, best = r, topic.Name
		}
	}
	return among.only(matched), best
}
